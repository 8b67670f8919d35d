"""The base class of the judged metrics that grade one response, as opposed to a pair."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from scoreyard.core.errors import InputError, ItemError
from scoreyard.core.records import Item, Response, Score
from scoreyard.scoring.judging.asking import Judgment
from scoreyard.scoring.judging.base import EMPTY_ANSWER, Judged, record
from scoreyard.scoring.metric import Metric, MetricContext
from scoreyard.scoring.registry import build_metric
from scoreyard.scoring.services import Services


def _as_metric(options: object) -> object:
    if isinstance(options, str):
        options = {"type": options}
    return build_metric(options) if isinstance(options, Mapping) else options


class PointwiseJudged(Judged):
    """A judged metric that grades each response by itself, unless its `rule` passes it first."""

    auditable = True

    rule: Annotated[SerializeAsAny[Metric] | None, BeforeValidator(_as_metric)] = None
    """A cascade: what passes this metric gets the highest value, and the judge sees the rest."""

    def conclude(self, judgments: Sequence[Judgment]) -> tuple[float, str | None]:
        """Return the value and the label of the panel's judgments."""
        raise NotImplementedError

    def best_label(self) -> str | None:
        """Return the label of a response that passes the `rule`, if the metric has labels."""
        return None

    def audited_prompt(self, item: Item, response: Response) -> str:
        return self.template.render(item, response)

    def embedder_names(self) -> list[str]:
        return self.rule.embedder_names() if self.rule else []

    def bind(self, context: MetricContext) -> None:
        super().bind(context)
        if rule := self.rule:
            if (
                isinstance(rule, Judged)
                or rule.runs_code
                or rule.by_people
                or rule.reducer != "mean"
            ):
                raise InputError(f"`rule` takes a rule such as match or number, not {rule.type}.")
            rule.bind(context)

    def inspect(self, item: Item) -> None:
        super().inspect(item)
        self.template.last_turn_shown(item)
        if self.rule:
            self.rule.inspect(item)

    def finalize(self) -> None:
        super().finalize()
        if self.rule:
            self.rule.finalize()

    def definition(self) -> dict[str, Any]:
        definition = super().definition()
        if self.rule:
            definition["rule"] = {**self.rule.definition(), "threshold": self.rule.threshold}
        return definition

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        low, high = self.scale
        outputs = [*response.earlier, response.output]
        if not all(map(str.strip, outputs)):
            turn = min(self.template.last_turn_shown(item), len(outputs) - 1)
            if not outputs[turn].strip():
                return Score(low, steps={"note": EMPTY_ANSWER})
        if self.rule and await _passes(self.rule, item, response, services):
            return Score(high, self.best_label(), steps={"rule": "passed, so no judge was asked"})
        judgments = await self.ask_judges(services, self.template.render(item, response), outputs)
        score = record(judgments)
        if self.rule:
            score.steps = {"rule": "not passed", **score.steps}
        if score.error is None:
            value, score.label = self.conclude(list(judgments.values()))
            # Every verdict is in range, so this takes off nothing but a mean's rounding error.
            score.value = min(max(value, low), high)
        return score


async def _passes(rule: Metric, item: Item, response: Response, services: Services) -> bool:
    with suppress(ItemError):  # What the rule can't tell is left to the judge.
        value = (await rule.score(item, response, services)).value
        threshold = rule.scale[1] if rule.threshold is None else rule.threshold
        return value is not None and value >= threshold
    return False
