"""A judge gives each response a label, which passes or fails."""

from collections.abc import Sequence
from statistics import multimode
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from scoreyard.core.errors import InputError
from scoreyard.core.translation import Translatable
from scoreyard.scoring.judging.asking import Judgment
from scoreyard.scoring.judging.base import JUDGE_OPTIONS
from scoreyard.scoring.judging.grading import PointwiseJudged
from scoreyard.scoring.judging.rubrics import Rubric, load_rubric
from scoreyard.scoring.judging.scales import LabelScale
from scoreyard.scoring.judging.text import Language, tidy
from scoreyard.scoring.metric import MetricContext
from scoreyard.spec.base import OneOrMore, Section

Label = Annotated[
    str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)
]


class Labels(Section):
    """The labels to choose from, divided into those that pass and those that fail."""

    passing: OneOrMore[Label] = Field(alias="pass", min_length=1)
    failing: OneOrMore[Label] = Field([], alias="fail")
    """With a bundled rubric, by default the rest of its labels."""

    @property
    def names(self) -> list[str]:
        return [*self.passing, *self.failing]

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        spellings = [tidy(name) for name in self.names]
        if not all(spellings) or len(set(spellings)) < len(spellings):
            raise ValueError(
                Translatable(
                    "labels must not be blank, and must differ by more than case", code="bad_labels"
                )
            )
        return self


class JudgeLabel(PointwiseJudged):
    """A judge gives each response a label. A passing label is worth 1, and a failing one 0."""

    default_rubric = "standard_match"
    http_options = JUDGE_OPTIONS | {"aliases", "labels", "rule"}

    type: Literal["judge_label"] = "judge_label"
    threshold: float | None = Field(0.5, ge=0, le=1)
    labels: Labels | None = None
    aliases: dict[Label, OneOrMore[Label]] = {}
    """Other words that the judge may write for a label."""

    def bind(self, context: MetricContext) -> None:
        super().bind(context)
        if self.rubric:
            _fit(self.labels, load_rubric(self.rubric), "en")
        elif not (self.labels and self.labels.failing):
            raise InputError(
                "an own prompt needs `labels: {{pass: [...], fail: [...]}}`.",
                code="no_labels_for_prompt",
            )

    def apply_rubric(self, rubric: Rubric, language: Language) -> None:
        self.labels, meanings = _fit(self.labels, rubric, language)
        legend = []
        for label, place in meanings.items():
            words = [names[place] for names in rubric.labels.values()]
            self.aliases[label] = [*self.aliases.get(label, []), *words]
            if tidy(label) != tidy(word := rubric.labels[language][place]):
                legend.append(f"{label} = {word}")
        self.prompt = rubric.prompt[language] + (f"\n{'; '.join(legend)}\n" if legend else "")

    def finalize(self) -> None:
        super().finalize()
        if unknown := set(self.aliases) - set(self._labels.names):
            raise InputError(f"`aliases` names {min(unknown)!r}, which is not among the labels.")

    @property
    def _labels(self) -> Labels:
        assert self.labels, "the metric is finalized"
        return self.labels

    def make_scale(self) -> LabelScale:
        return LabelScale(self._labels.names, self.language or "en", self.aliases)

    def best_label(self) -> str:
        return self._labels.passing[0]

    def conclude(self, judgments: Sequence[Judgment]) -> tuple[float, str | None]:
        passing = self._labels.passing
        value = sum(judgment.shares.get(label, 0) for judgment in judgments for label in passing)
        if len(judgments) == 1:
            return float(value), str(judgments[0].verdict)
        commonest = multimode(str(judgment.verdict) for judgment in judgments)
        return value / len(judgments), commonest[0] if len(commonest) == 1 else None


def _fit(given: Labels | None, rubric: Rubric, language: Language) -> tuple[Labels, dict[str, int]]:
    """Return the labels to use, and for each the place of the rubric's label that it means."""
    own = rubric.labels[language]
    places = {
        tidy(name): place for names in rubric.labels.values() for place, name in enumerate(names)
    }
    passing, failing = (given.passing, given.failing) if given else (own[:1], [])
    if all(tidy(name) in places for name in [*passing, *failing]):
        meanings = {name: places[tidy(name)] for name in [*passing, *failing]}
        rest = {name: place for place, name in enumerate(own) if place not in meanings.values()}
        failing, meanings = [*failing, *rest], meanings | rest
    elif len(own) == 2 and len(passing) == len(failing) == 1:
        meanings = {passing[0]: 0, failing[0]: 1}
    else:
        raise InputError(
            f"this rubric's labels are {', '.join(own)}. Use those, or write your own `prompt`."
        )
    return Labels.model_validate({"pass": passing, "fail": failing}), meanings
