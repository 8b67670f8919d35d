"""Computes the mean of item values, with its 95% interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from numpy.typing import ArrayLike

from scoreyard.stats.reducers.base import Reducer
from scoreyard.stats.reducers.mean import Mean
from scoreyard.stats.reducers.pass_at import PassAt
from scoreyard.stats.sampling import Floats, Stratum, Z, student_quantile, total

__all__ = ["Estimate", "Stratum", "bounds", "estimate", "reduce_samples", "wilson"]


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


def reduce_samples(values: ArrayLike, pass_at: int | None = None) -> Floats:
    """Reduce items x samples to each item's mean over its scored samples, or to its pass@k.

    For pass@k a sample passes when its value is 1. An item with no scored sample, or with fewer
    than k, is NaN.
    """
    return _reducer(pass_at)(values)


def bounds(values: ArrayLike, pass_at: int | None = None) -> tuple[float, float]:
    """Return the range in which the mean of items x samples can fall once all are scored."""
    low, high = _reducer(pass_at).bounds(values)
    return (float(low.mean()), float(high.mean())) if low.size else (0.0, 1.0)


def _reducer(pass_at: int | None) -> Reducer:
    return Mean() if pass_at is None else PassAt(pass_at)


def estimate(strata: Sequence[Stratum]) -> Estimate | None:
    """Return the weighted mean over datasets of the weighted mean of their metrics' means.

    A metric or dataset with no weight or nothing scored drops out; None if all of them do.
    """
    found = total(strata)
    if found is None:
        return None
    if found.counted is not None:
        return wilson(found.mean, found.counted)
    quantile = student_quantile(found.freedom)
    below = max(found.margin(-1, quantile), found.unseen_margin(0.0))
    above = max(found.margin(1, quantile), found.unseen_margin(1.0))
    return within_scale(found.mean, found.mean - below, found.mean + above)


def wilson(rate: float, count: float) -> Estimate:
    """Return Wilson's interval for a rate seen on `count` independent items."""
    centre = (count * rate + Z**2 / 2) / (count + Z**2)
    margin = Z * math.sqrt(count * rate * (1 - rate) + Z**2 / 4) / (count + Z**2)
    return within_scale(rate, centre - margin, centre + margin)


def within_scale(mean: float, low: float, high: float) -> Estimate:
    """Return an estimate with 0 <= low <= mean <= high <= 1."""
    mean = min(max(mean, 0.0), 1.0)
    return Estimate(mean, max(min(low, mean), 0.0), min(max(high, mean), 1.0))
