"""A judge gives each response a number."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import model_validator

from scoreyard.scoring.judging.asking import Judgment
from scoreyard.scoring.judging.base import JUDGE_OPTIONS
from scoreyard.scoring.judging.grading import PointwiseJudged
from scoreyard.scoring.judging.scales import NumberScale
from scoreyard.scoring.ranges import ValueRange, check_threshold


class JudgeScore(PointwiseJudged):
    """A judge gives each response a number within `range`."""

    default_rubric = "comprehensive"
    http_options = JUDGE_OPTIONS | {"range", "rule"}

    type: Literal["judge_score"] = "judge_score"
    range: ValueRange = (0.0, 5.0)

    @model_validator(mode="after")
    def _pass_at_three_fifths(self) -> Self:
        low, high = self.range
        if "threshold" not in self.model_fields_set:
            self.threshold = round(low + (high - low) * 3 / 5, 9)
        check_threshold(self.threshold, self.range)
        return self

    @property
    def scale(self) -> tuple[float, float]:
        return self.range

    def make_scale(self) -> NumberScale:
        return NumberScale(*self.range, self.language or "en")

    def conclude(self, judgments: Sequence[Judgment]) -> tuple[float, None]:
        return sum(judgment.mean for judgment in judgments) / len(judgments), None
