"""The sampling error of a weighted mean over datasets, shared by estimates and comparisons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)
# A variance this small is rounding error around equal values.
NO_VARIANCE = 1e-24
# Values closer than this differ only by the order in which they were summed.
TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Stratum:
    """One dataset's values, items x metrics, on 0..1 with NaN for unscored.

    1-D values are one metric. Metrics weigh the same unless `metric_weights` is given. Items
    with the same integer in `groups` are not taken to be independent.
    """

    values: ArrayLike
    metric_weights: ArrayLike | None = None
    weight: float = 1.0
    groups: ArrayLike | None = None


class Part(NamedTuple):
    """What one dataset adds to a total, before its weight is applied."""

    weight: float
    mean: float
    variance: float  # of the mean
    third_moment: float  # of the mean
    freedom: float
    size: float  # how many independent items the data is worth
    counted: int | None  # how many items, if they are independent and all whole numbers


class Total(NamedTuple):
    """A weighted mean and the shape of its sampling error. The parts' weights sum to 1."""

    mean: float
    variance: float
    third_moment: float
    freedom: float
    parts: list[Part]

    @property
    def counted(self) -> int | None:
        """The number of items where the total is a plain count, for which exact methods exist."""
        return self.parts[0].counted if len(self.parts) == 1 else None

    def margin(self, side: int, quantile: float) -> float:
        """Return how far the true mean may lie above (side 1) or below (-1), allowing for skew.

        As in Wilson's interval, the variance is the one that would hold at the bound.
        """
        slope = self.third_moment / self.variance if self.variance > NO_VARIANCE else 0.0
        shift = side * Z**2 * slope / 2
        return shift + math.sqrt(quantile**2 * self.variance + shift**2)

    def unseen_margin(self, extreme: float) -> float:
        """Return how far items at `extreme`, too rare to have been drawn, could move the mean."""
        return max(
            part.weight * abs(extreme - part.mean) * Z**2 / (part.size + Z**2)
            for part in self.parts
        )


def columns(stratum: Stratum) -> tuple[Floats, Floats]:
    """Return a stratum's values as metrics x items, and each metric's weight."""
    values = np.atleast_2d(np.asarray(stratum.values, dtype=float).T)
    given = stratum.metric_weights
    weights = np.ones(len(values)) if given is None else np.asarray(given, dtype=float)
    if values.ndim != 2 or weights.shape != (len(values),):
        raise ValueError("values must be items x metrics, with one weight for each metric")
    if not all(0 <= weight < math.inf for weight in [stratum.weight, *weights.tolist()]):
        raise ValueError("weights must be finite and not negative")
    return np.ascontiguousarray(values), weights


def total(strata: Sequence[Stratum], span: float = 1.0) -> Total | None:
    """Combine independent datasets whose values lie in a range `span` wide."""
    found = [part for stratum in strata if (part := _part(stratum, span))]
    if not found:
        return None
    weight = sum(part.weight for part in found)
    parts = [part._replace(weight=part.weight / weight) for part in found]
    variance = sum(part.weight**2 * part.variance for part in parts)
    # Welch and Satterthwaite's degrees of freedom.
    denominator = sum((part.weight**2 * part.variance) ** 2 / part.freedom for part in parts)
    return Total(
        mean=sum(part.weight * part.mean for part in found) / weight,
        variance=variance,
        third_moment=sum(part.weight**3 * part.third_moment for part in parts),
        freedom=variance**2 / denominator if denominator else math.inf,
        parts=parts,
    )


def student_quantile(freedom: float) -> float:
    """Return Student's 97.5% point by Wallace's formula, which saves importing scipy.

    It is within 0.5% from 4 degrees of freedom up, and too wide below that.
    """
    if math.isinf(freedom):
        return Z
    normal = Z * (8 * freedom + 3) / (8 * freedom + 1)
    return math.sqrt(freedom * math.expm1(normal**2 / freedom))


def _part(stratum: Stratum, span: float) -> Part | None:
    values, weights = columns(stratum)
    scored = ~np.isnan(values)
    counts = scored.sum(axis=1)
    weights = weights * (counts > 0)
    weight_sum = float(weights.sum())
    if not (stratum.weight and weight_sum):
        return None
    counts = np.maximum(counts, 1)
    values = np.where(scored, values, 0.0)
    means = values.sum(axis=1) / counts
    mean = float((weights * means).sum()) / weight_sum

    counted = _count_if_whole(values, scored, weights)

    # Summing an item's metrics before squaring is what accounts for their correlation.
    value_share = weights / weight_sum / counts
    values -= means[:, None]  # In place, and then let go: there may be millions.
    values *= scored
    errors = np.einsum("m,mi->i", value_share, values)
    del values
    shares = np.einsum("m,mi->i", value_share, scored)
    clusters = _cluster_codes(stratum.groups, len(shares))
    grouped = () if clusters is None else [np.bincount(clusters, each) for each in (errors, shares)]
    variance, third_moment, size = _moments(errors, shares, span)
    units = size
    if grouped:
        clustered, third_moment, units = _moments(grouped[0], grouped[1], span)
        # A few groups can agree by chance, so grouping is never allowed to narrow an interval.
        clustered = max(clustered, variance)
        size = max(units, size * variance / clustered) if clustered > NO_VARIANCE else units
        variance = clustered

    freedom = max(units - 1, 1.0) if units > 1 + 1e-9 else math.inf
    return Part(
        stratum.weight, mean, variance, third_moment, freedom, size, None if grouped else counted
    )


def _moments(errors: NDArray[Any], shares: NDArray[Any], span: float) -> tuple[float, float, float]:
    """Return the variance and third moment of a sum of independent errors, and their number.

    Overwrites `shares`.
    """
    concentration = float(shares @ shares)
    if concentration > 1 - 1e-9:
        # One unit says nothing about spread, so assume the widest that the scale allows.
        return span**2 / 4, 0.0, 1.0
    # A unit pulls the mean towards itself; this is n / (n - 1) for unequal shares.
    squares = np.subtract(1, shares, out=shares)
    np.divide(errors, squares, out=squares)
    squares *= errors
    return float(squares.sum()), float(squares @ errors), 1 / concentration


def _cluster_codes(groups: ArrayLike | None, items: int) -> NDArray[np.intp] | None:
    """Return small non-negative codes for the groups, or None if no two items share one."""
    if groups is None:
        return None
    codes = np.asarray(groups, dtype=np.intp)
    if codes.shape != (items,):
        raise ValueError("groups must have one entry for each item")
    if codes.min() < 0 or codes.max() > 2 * items:
        codes = np.unique(codes, return_inverse=True)[1]
    return codes if np.bincount(codes).max() > 1 else None


def _count_if_whole(values: Floats, scored: NDArray[np.bool_], weights: Floats) -> int | None:
    """Count the scored values, if they are whole and every metric that counts repeats them."""
    first, *others = weights.nonzero()[0]
    for other in others:
        if (values[other] != values[first]).any() or (scored[other] != scored[first]).any():
            return None
    whole = (values[first] == values[first].astype(np.int8)).all()
    return int(scored[first].sum()) if whole else None
