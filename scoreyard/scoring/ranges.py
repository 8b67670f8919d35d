"""The `range` option of metrics whose scale the user chooses."""

from typing import Annotated

from pydantic import AfterValidator

from scoreyard.core.translation import Translatable


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError(
            Translatable(
                "give the lowest value and then the highest, such as [0, 5]", code="bad_range"
            )
        )
    return bounds


ValueRange = Annotated[tuple[float, float], AfterValidator(_rising)]


def check_threshold(threshold: float | None, bounds: tuple[float, float]) -> None:
    """Raise ValueError for a threshold outside the metric's range."""
    low, high = bounds
    if threshold is not None and not low <= threshold <= high:
        raise ValueError(
            Translatable(
                "the threshold {threshold:g} is outside the range {low:g} to {high:g}",
                code="threshold_out_of_range",
                threshold=threshold,
                low=low,
                high=high,
            )
        )
