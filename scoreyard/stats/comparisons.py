"""Whether the gap between two models is more than noise."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scoreyard.stats.estimates import Estimate
from scoreyard.stats.sampling import (
    ALPHA,
    NO_VARIANCE,
    TIE,
    Floats,
    Stratum,
    Total,
    Z,
    columns,
    total,
)

POWER = 0.8


class Comparison(NamedTuple):
    """A candidate minus a baseline, on the values that both have."""

    difference: float
    low: float
    high: float
    p_value: float  # under 0.05 exactly when the interval leaves out zero
    detectable: float  # the smallest true gap that this much data finds four times in five
    items: int
    better: int
    worse: int


def compare(candidate: Sequence[Stratum], baseline: Sequence[Stratum]) -> Comparison | None:
    """Compare two models item by item, or return None if no value is scored for both.

    Weights and groups are taken from the candidate's strata. The test is McNemar's exact one for
    a plain rate, and otherwise the paired t-test, held back where few items differ.
    """
    from scipy.special import stdtrit  # costs start-up time, so only when comparing

    strata = [_subtract(*pair) for pair in zip(candidate, baseline, strict=True)]
    found = total(strata, span=2.0)
    if found is None:
        return None
    gaps = np.concatenate([_item_gaps(stratum) for stratum in strata if stratum.weight])
    better, worse = int((gaps > TIE).sum()), int((gaps < -TIE).sum())

    # A swing seen in one direction may happen in the other. While few items differ, their
    # swings say little about the next one, which may span the whole scale.
    largest = float(np.abs(gaps).max())
    swing = largest + (1 - largest) * Z**2 / (better + worse + Z**2)
    # With no gap the skew picks the side, so that swapping the models mirrors the interval.
    side = 1 if (found.mean if abs(found.mean) > TIE else found.third_moment) >= 0 else -1
    gap, error = abs(found.mean), math.sqrt(found.variance)
    quantile = float(stdtrit(found.freedom, 1 - ALPHA / 2))
    if found.counted is not None:
        p_value = _sign_p(min(better, worse), better + worse)
    else:
        # However large they are, a few changes can all fall the same way by chance.
        p_value = max(
            _student_p(found), _unseen_p(found, -side * swing), _sign_p(0, better + worse)
        )

    # Between equal models differences are symmetric, so skew only widens the far side.
    near = gap - max(quantile * error, found.unseen_margin(-side * swing))
    far = gap + max(
        quantile * error, found.margin(side, quantile), found.unseen_margin(side * swing)
    )
    if p_value >= ALPHA and near >= 0:
        # The sign test was the stricter, so take the standard error that its p-value implies.
        near = gap * (1 - Z / max(NormalDist().inv_cdf(1 - p_value / 2), 1.0))
    low, high = sorted((side * max(near, -1.0), side * min(far, 1.0)))

    # Even without noise, a gap has to show on about eight items to be found.
    needed = (Z + NormalDist().inv_cdf(POWER)) ** 2
    detectable = max(
        (quantile + float(stdtrit(found.freedom, POWER))) * error,
        *(part.weight * swing * needed / part.size for part in found.parts),
    )
    return Comparison(
        found.mean, low, high, p_value, min(detectable, 1.0), len(gaps), better, worse
    )


def holm(p_values: ArrayLike) -> list[float]:
    """Return p-values corrected for their number by Holm's method, in the order given."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw)
    corrected = np.empty_like(raw)
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return [min(float(p_value), 1.0) for p_value in corrected]


def unpaired_difference(first: Estimate, second: Estimate) -> Estimate:
    """Return first minus second from the estimates alone, by Newcombe's method."""
    difference = first.mean - second.mean
    return Estimate(
        difference,
        difference - math.hypot(first.mean - first.low, second.high - second.mean),
        difference + math.hypot(first.high - first.mean, second.mean - second.low),
    )


def dropped(before: Estimate, after: Estimate) -> bool:
    """Return whether a score fell by more than noise."""
    return unpaired_difference(after, before).high < 0


def _subtract(candidate: Stratum, baseline: Stratum) -> Stratum:
    ours, theirs = columns(candidate)[0], columns(baseline)[0]
    if ours.shape != theirs.shape:
        raise ValueError("a paired comparison needs the same items and metrics on both sides")
    return replace(candidate, values=(ours - theirs).T)


def _item_gaps(differences: Stratum) -> Floats:
    """Return the weighted difference of each item that has one."""
    values, weights = columns(differences)
    weight = np.einsum("m,mi->i", weights, ~np.isnan(values))
    summed = np.einsum("m,mi->i", weights, np.nan_to_num(values))
    gaps: Floats = summed[weight > 0] / weight[weight > 0]
    return gaps


def _student_p(found: Total) -> float:
    from scipy.special import stdtr

    error = math.sqrt(max(found.variance, NO_VARIANCE))
    return 2 * float(stdtr(found.freedom, -abs(found.mean) / error))


def _unseen_p(found: Total, extreme: float) -> float:
    """Return the p-value at which `Total.unseen_margin` would equal the gap."""
    gap, z_squared = abs(found.mean), math.inf
    for part in found.parts:
        spare = part.weight * abs(extreme - part.mean) - gap
        if spare > 0:
            z_squared = min(z_squared, part.size * gap / spare)
    return math.erfc(math.sqrt(z_squared / 2))


def _sign_p(against: int, changes: int) -> float:
    """Return the two-sided chance that so few of the changes go against the rest."""
    from scipy.special import bdtr

    return min(2 * float(bdtr(against, changes, 0.5)), 1.0)
