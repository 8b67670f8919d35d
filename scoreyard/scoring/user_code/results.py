"""What the metrics that run users' functions share: a range, and reading a result."""

from contextlib import suppress
from typing import Any, Self

from pydantic import model_validator

from scoreyard.core.records import Response, Score
from scoreyard.scoring.metric import Metric
from scoreyard.scoring.ranges import ValueRange, check_threshold


class UserCodeMetric(Metric):
    """A metric whose value comes from the user's own code."""

    needs_reference = False
    runs_code = True
    takes_objects = True

    range: ValueRange = (0.0, 1.0)
    """The lowest and the highest value. A value outside it is unscored."""

    @model_validator(mode="after")
    def _threshold_in_range(self) -> Self:
        check_threshold(self.threshold, self.range)
        return self

    @property
    def scale(self) -> tuple[float, float]:
        return self.range

    def score_if_empty(self, response: Response) -> Score | None:
        """Return the lowest score for an empty response, and None for any other."""
        if response.output.strip() or response.tool_calls:
            return None
        return Score(self.range[0], steps={"note": "the answer is empty, so nothing was run"})

    def to_score(self, result: Any, steps: dict[str, Any]) -> Score:
        """Make a score of a number, a bool, or a dict with `score` and perhaps `label`."""
        low, high = self.range
        value, label = result, None
        if isinstance(result, dict):
            value, label = result.get("score", result.get("value")), result.get("label")
        if isinstance(value, bool):
            value = high if value else low
        with suppress(TypeError, ValueError, OverflowError):
            if low <= (number := float(value)) <= high:
                return Score(number, None if label is None else str(label), steps=steps)
        wanted = f"a number from {low:g} to {high:g}"
        return Score(error=f"the result {value!r:.80} is not {wanted} (see `range`)", steps=steps)
