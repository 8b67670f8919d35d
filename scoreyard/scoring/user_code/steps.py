"""A pipeline's steps, and the state that they hand on to one another."""

from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec.structs import replace

from scoreyard.core.errors import ItemError
from scoreyard.core.records import Item, Response
from scoreyard.scoring.judging.asking import Mode, Question, ask, first_messages
from scoreyard.scoring.judging.prompts import judge_prompt
from scoreyard.scoring.judging.scales import Scale
from scoreyard.scoring.services import Services
from scoreyard.scoring.user_code.function import UserFunction, available_arguments
from scoreyard.spec.base import Section
from scoreyard.spec.prompt_template import as_text


@dataclass
class PipelineState:
    """What a pipeline's steps read and change while they score one response."""

    item: Item
    response: Response
    """As the steps so far have left it, like `item`."""
    candidates: list[str]
    """Every form that the candidate's answer has had."""
    edits: dict[str, Any] = field(default_factory=dict)
    """What the steps so far have set in `data`."""
    result: Any = None
    judgements: list[tuple[Any, Any, Any]] = field(default_factory=list)
    """Each judge step's request, response and judge."""
    log: dict[str, Any] = field(default_factory=dict)

    def earlier_steps(self) -> dict[str, Any]:
        """What came of the steps so far: each judge step in a list, and the last by itself."""
        names: dict[str, Any] = {"result": self.result}
        for place, name in enumerate(("judge_req", "judge_resp", "judge_model")):
            names[f"{name}s"] = [judgement[place] for judgement in self.judgements]
            names[name] = self.judgements[-1][place] if self.judgements else None
        return names

    def offered(self) -> dict[str, Any]:
        """Return the values that the next Python step can receive, by parameter name."""
        names = available_arguments(self.item, self.response)
        return {**names, "data": {**names["data"], **self.edits}, **self.earlier_steps()}


class PythonStep(UserFunction):
    """A pipeline step that calls a user's function, which may edit the answer or the row."""

    type: Literal["preprocess", "postprocess"]

    async def run(self, state: PipelineState, services: Services, name: str) -> None:
        """Call the function, and record its result and its edits in `state`."""
        offered = state.offered()
        state.result, data, resp = await self.call(services.pool, offered)
        state.log[f"{name} result"] = state.result
        answer = as_text(resp.get("content"))
        untouched = answer == state.response.output
        if untouched and self.type == "preprocess" and isinstance(state.result, str):
            answer = state.result
        if answer != state.response.output:
            state.log[f"{name} answer"] = answer
            state.response = replace(state.response, output=answer)
            state.candidates.append(answer)
        before = offered["data"]
        edits = {key: data[key] for key in data if key not in before or data[key] != before[key]}
        if edits:
            state.log[f"{name} data"] = edits
            state.edits |= edits
            state.item = _edited(state.item, edits)


def _edited(item: Item, edits: dict[str, Any]) -> Item:
    return replace(
        item,
        fields={**item.fields, **edits},
        prompt=as_text(edits.get("question", item.prompt)),
        references=[as_text(edits["gt"])] if "gt" in edits else item.references,
    )


class JudgeStep(Section):
    """A pipeline step that puts a prompt to a judge."""

    type: Literal["judge"]
    judge: str | None = None
    """May be left out if the spec has only one."""
    prompt: str
    system_prompt: str | None = None
    mode: Mode = "auto"
    """Like `instruction`, only for a last step, whose reply is read as `judge_score` reads it."""
    instruction: bool = True

    async def run(self, state: PipelineState, services: Services, name: str) -> None:
        """Hand the reply on as it is, for a later step to make sense of."""
        prompt = state.log[f"{name} prompt"] = self._render(state)
        messages = first_messages(prompt, self.system_prompt)
        reply = await services.judges[self.judge or ""].ask(messages)
        state.result = state.log[f"{name} reply"] = reply.output
        if reply.cut_off:
            raise ItemError("the judge's reply was cut off; raise its max_tokens")
        resp = {"content": reply.output, "reasoning_content": reply.reasoning}
        state.judgements.append(
            ({"messages": [each.to_openai() for each in messages]}, resp, {"name": self.judge})
        )

    async def conclude(
        self, state: PipelineState, services: Services, name: str, scale: Scale
    ) -> None:
        """Run as the last step, whose reply is parsed as a number on `scale`."""
        prompt = self._render(state)
        question = Question(
            prompt, state.candidates, scale, self.mode, self.instruction, self.system_prompt
        )
        judgment = await ask(services.judges[self.judge or ""], question)
        state.log.update({f"{name} {step}": value for step, value in judgment.steps.items()})
        if judgment.error:
            raise ItemError(judgment.error)
        state.result = judgment.mean

    def _render(self, state: PipelineState) -> str:
        template = judge_prompt(self.prompt)

        def escaped(values: dict[str, Any]) -> dict[str, Any]:
            """A step may have copied the candidate's text into anything that it set."""
            return {k: template.escape(v) if isinstance(v, str) else v for k, v in values.items()}

        edits = escaped(state.edits)
        extra = {"data": {**state.offered()["data"], **edits}, **escaped(state.earlier_steps())}
        return template.render(_edited(state.item, edits), state.response, extra)
