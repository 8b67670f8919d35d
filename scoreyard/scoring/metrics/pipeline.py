"""Python steps and judge steps in any order. The last step's result is the value."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from scoreyard.core.errors import ItemError
from scoreyard.core.records import Item, Response, Score
from scoreyard.scoring.judging.base import choose_judges
from scoreyard.scoring.judging.prompts import judge_prompt
from scoreyard.scoring.judging.scales import NumberScale
from scoreyard.scoring.judging.text import language_of
from scoreyard.scoring.metric import MetricContext
from scoreyard.scoring.services import Services
from scoreyard.scoring.user_code.function import NOT_DEFINING
from scoreyard.scoring.user_code.results import UserCodeMetric
from scoreyard.scoring.user_code.steps import JudgeStep, PipelineState, PythonStep

_TI_ONE_KEYS = {"filename": "file", "file_content": "code"}


def _from_ti_one(step: object) -> object:
    if not isinstance(step, Mapping) or "type" not in step:
        return step
    renamed = {_TI_ONE_KEYS.get(key, key): value for key, value in step.items()}
    return {**renamed, "type": str(step["type"]).lower().removesuffix("_model")}


Step = Annotated[PythonStep | JudgeStep, Field(discriminator="type"), BeforeValidator(_from_ti_one)]


class Pipeline(UserCodeMetric):
    """Runs Python steps and judge steps in order. The last step's result is the value."""

    type: Literal["pipeline"] = "pipeline"
    steps: list[Step] = Field(min_length=1)

    def judge_names(self) -> list[str]:
        named = (step.judge for step in self.steps if isinstance(step, JudgeStep))
        return list(dict.fromkeys(filter(None, named)))

    def bind(self, context: MetricContext) -> None:
        for step in self.steps:
            if isinstance(step, PythonStep):
                step.read(context.folder, step.type)
            else:
                (step.judge,) = choose_judges([step.judge] if step.judge else [], context)
                judge_prompt(step.prompt)  # Compiling it finds its syntax errors.
        if isinstance(last := self.steps[-1], JudgeStep):
            self._verdicts.check_mode(last.mode == "expected", last.instruction)

    def inspect(self, item: Item) -> None:
        earlier = PipelineState(item, Response(), []).earlier_steps()
        for place, step in enumerate(self.steps):
            if isinstance(step, PythonStep):
                step.check(item, earlier)
                return  # It may add to `data`, so what later steps will find can't be known yet.
            if place == 0:
                judge_prompt(step.prompt).last_turn_shown(item)

    def definition(self) -> dict[str, Any]:
        steps = [step.model_dump(mode="json", exclude=set(NOT_DEFINING)) for step in self.steps]
        return {**super().definition(), "steps": steps}

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        if empty := self.score_if_empty(response):
            return empty
        state = PipelineState(item, response, [*response.earlier, response.output])
        for number, step in enumerate(self.steps, 1):
            name = f"{number}. {step.type}"
            try:
                if isinstance(step, JudgeStep) and number == len(self.steps):
                    await step.conclude(state, services, name, self._verdicts)
                else:
                    await step.run(state, services, name)
            except ItemError as error:
                return Score(error=f"step {number}: {error}", steps=state.log)
        return self.to_score(state.result, state.log)

    @cached_property
    def _verdicts(self) -> NumberScale:
        prompts = [step.prompt for step in self.steps if isinstance(step, JudgeStep)]
        return NumberScale(*self.range, language_of(prompts[-1]))
