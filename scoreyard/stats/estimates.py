"""Item values to a mean with its 95% interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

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
    samples = np.asarray(values, dtype=float)
    if pass_at is None and samples.shape[1] == 1:
        return samples[:, 0]  # The usual case, which then takes no memory.
    scored = (~np.isnan(samples)).sum(axis=1)
    if pass_at is None:
        means: Floats = np.nansum(samples, axis=1) / np.where(scored > 0, scored, np.nan)
        return means
    if pass_at < 1:
        raise ValueError("pass_at must be at least 1")
    wrong = (samples < 1).sum(axis=1)
    all_wrong = np.ones(len(samples))
    for drawn in range(min(pass_at, samples.shape[1])):
        all_wrong *= np.maximum(wrong - drawn, 0) / np.maximum(scored - drawn, 1)
    return np.where(scored >= pass_at, 1 - all_wrong, np.nan)


def bounds(values: ArrayLike, pass_at: int | None = None) -> tuple[float, float]:
    """Return the range in which the mean of items x samples can fall once all are scored."""
    samples = np.asarray(values, dtype=float)
    if not samples.size or samples.shape[1] < (pass_at or 1):
        return 0.0, 1.0
    unscored = np.isnan(samples)
    low, high = (reduce_samples(np.where(unscored, end, samples), pass_at) for end in (0.0, 1.0))
    return float(low.mean()), float(high.mean())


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
    below = max(found.reach(-1, quantile), found.unseen_reach(0.0))
    above = max(found.reach(1, quantile), found.unseen_reach(1.0))
    return within_scale(found.mean, found.mean - below, found.mean + above)


def wilson(rate: float, count: float) -> Estimate:
    """Return Wilson's interval for a rate seen on `count` independent items."""
    centre = (count * rate + Z**2 / 2) / (count + Z**2)
    reach = Z * math.sqrt(count * rate * (1 - rate) + Z**2 / 4) / (count + Z**2)
    return within_scale(rate, centre - reach, centre + reach)


def within_scale(mean: float, low: float, high: float) -> Estimate:
    """Return an estimate with 0 <= low <= mean <= high <= 1."""
    mean = min(max(mean, 0.0), 1.0)
    return Estimate(mean, max(min(low, mean), 0.0), min(max(high, mean), 1.0))
