"""A judge compares each response with a baseline's, once in each order."""

import asyncio
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, Literal

from pydantic import Field

from scoreyard.core.errors import InputError, ItemError, suggest
from scoreyard.core.records import Item, Response, Score
from scoreyard.replies.reasoning import split_response
from scoreyard.scoring.judging.asking import Judgment
from scoreyard.scoring.judging.base import EMPTY_ANSWER, JUDGE_OPTIONS, Judged, record
from scoreyard.scoring.judging.claims import Verdict
from scoreyard.scoring.judging.scales import LabelScale
from scoreyard.scoring.metric import MetricContext
from scoreyard.scoring.services import Services
from scoreyard.spec.prompt_template import as_text

_WORTH_TO_FIRST: dict[Verdict, float] = {"A": 1.0, "B": 0.0, "C": 0.5}
_ALIASES = {"A": ["A>B", "A>>B"], "B": ["B>A", "B>>A"], "C": ["A=B", "tie", "draw", "平局", "平手"]}
_MEANINGS = {
    "en": "A if the first answer is better, B if the second is, or C for a tie",
    "zh": "A（第一个回答更好）、B（第二个回答更好）或 C（平局）",
}
_OUTCOMES = {1.0: "win", 0.5: "tie", 0.0: "loss"}
_PROBES = {"answer_a": "6092817435", "answer_b": "5347182906"}


class JudgePair(Judged):
    """A judge compares each response with a baseline's, in both orders: win, tie or loss."""

    default_rubric = "pairwise"
    pairwise = True
    http_options = JUDGE_OPTIONS | {"baseline", "baseline_is"}

    type: Literal["judge_pair"] = "judge_pair"
    threshold: float | None = Field(None, ge=0, le=1)
    baseline: str
    """The candidate to compare with, or a column that holds answers."""
    baseline_is: Literal["model", "column"] | None = None
    """By default a model if one has that name, and a column otherwise."""

    def baseline_name(self) -> str | None:
        return self.baseline if self.baseline_is == "model" else None

    def make_scale(self) -> LabelScale:
        language = self.language or "en"
        return LabelScale(["A", "B", "C"], language, _ALIASES, _MEANINGS[language])

    def bind(self, context: MetricContext) -> None:
        super().bind(context)
        is_model = self.baseline in context.models
        self.baseline_is = self.baseline_is or ("model" if is_model else "column")
        if self.baseline_is == "model" and not is_model:
            hint = suggest(self.baseline, context.models)
            raise InputError(
                "the baseline {baseline!r} is not a model. {hint}",
                code="baseline_not_a_model",
                baseline=self.baseline,
                hint=hint,
            )

    def inspect(self, item: Item) -> None:
        super().inspect(item)
        if self.baseline_is == "column" and self.baseline not in item.fields:
            hint = suggest(self.baseline, item.fields)
            raise InputError(
                "the baseline {baseline!r} is no model and no column. {hint}",
                code="unknown_baseline",
                baseline=self.baseline,
                hint=hint,
            )
        if self.baseline_is == "column" and not as_text(item.fields[self.baseline]).strip():
            raise InputError(
                "the baseline's column {baseline!r} is empty.",
                code="empty_baseline",
                baseline=self.baseline,
            )
        shown = self.template.check(item, _PROBES)
        if not all(probe in shown for probe in _PROBES.values()):
            raise InputError(
                "the judge's prompt must show both ${{answer_a}} and ${{answer_b}}.",
                code="judge_prompt_lacks_answers",
            )

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        if services.model == self.baseline_name():
            return Score(0.5, "baseline")
        if not response.output.strip():
            return Score(0.0, "loss", steps={"note": EMPTY_ANSWER})
        other = await self._baseline_response(item, services)
        texts = [*response.earlier, response.output, *other.earlier, other.output]
        first, second = await asyncio.gather(
            self.ask_judges(services, self._render(item, response, other), texts),
            self.ask_judges(services, self._render(item, other, response), texts),
        )
        score = record(
            {
                f"{name}, {order}" if len(self.judge) > 1 else order: judgments[name]
                for name in self.judge
                for order, judgments in (("candidate as A", first), ("candidate as B", second))
            }
        )
        if score.error is None:
            score.value, score.label = self._conclude([(first[j], second[j]) for j in self.judge])
        return score

    def figures(self, labels: Mapping[str, int], counts: Sequence[int]) -> dict[str, Any]:
        compared = sum(labels.get(label, 0) for label in (*_OUTCOMES.values(), "flipped"))
        return {"flip_rate": labels.get("flipped", 0) / compared} if compared else {}

    async def _baseline_response(self, item: Item, services: Services) -> Response:
        if self.baseline_is == "column":
            return split_response(as_text(item.fields[self.baseline]))
        if services.baseline is None:
            raise ItemError(f"the baseline {self.baseline!r} has given no response")
        return await services.baseline(self.baseline)

    def _render(self, item: Item, first: Response, second: Response) -> str:
        template = self.template
        answers = {"answer_a": _side(item, first), "answer_b": _side(item, second)}
        escaped = {name: template.escape(answer) for name, answer in answers.items()}
        # No response is passed, so that nothing but its place tells the two sides apart.
        return template.render(item, Response(), escaped)

    def _conclude(self, panel: list[tuple[Judgment, Judgment]]) -> tuple[float, str]:
        orders = [(_WORTH_TO_FIRST[a.verdict], 1 - _WORTH_TO_FIRST[b.verdict]) for a, b in panel]
        lean = fmean(first if first == second else 0.5 for first, second in orders)
        value = 0.5 if lean == 0.5 else float(lean > 0.5)
        flipped = value == 0.5 and any(first != second for first, second in orders)
        label = "flipped" if flipped else _OUTCOMES[value]
        if self.mode == "expected":
            value = fmean((_expected(a) + 1 - _expected(b)) / 2 for a, b in panel)
        return value, label


def _expected(judgment: Judgment) -> float:
    return sum(_WORTH_TO_FIRST[verdict] * share for verdict, share in judgment.shares.items())


def _side(item: Item, response: Response) -> str:
    """One model's part of the conversation, from its first answer on."""
    turns = zip(response.earlier, item.followups, strict=False)
    return "".join(f"{a}\n\nUser: {q}\n\nAssistant: " for a, q in turns) + response.output
