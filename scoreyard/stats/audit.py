"""How far labellers agree, and what a judge's score would have been without its bias.

Labels are numbers, one for each category, and NaN where an item has none.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoreyard.stats.estimates import Estimate, estimate, within_scale
from scoreyard.stats.sampling import NO_VARIANCE, Floats, Stratum


class Confusion(NamedTuple):
    """How often each label of the first labeller (rows) met each of the second's (columns)."""

    labels: list[float]
    counts: list[list[int]]


def agreement(labels: ArrayLike) -> Estimate | None:
    """Return how often two labellers of an item agree, from items x labellers."""
    votes = _votes(labels)
    given = votes.sum(axis=1)
    return estimate([Stratum((votes * (votes - 1)).sum(axis=1) / (given * (given - 1)))])


def confusion(first: ArrayLike, second: ArrayLike) -> Confusion:
    """Count the pairs of labels on the items that both labelled."""
    both = np.array([first, second], dtype=float)
    labels, codes = np.unique(both[:, ~np.isnan(both).any(axis=0)], return_inverse=True)
    counts = np.zeros((len(labels), len(labels)), dtype=int)
    np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
    return Confusion(labels.tolist(), counts.tolist())


def cohen_kappa(first: ArrayLike, second: ArrayLike) -> float | None:
    """Return two labellers' agreement beyond chance, or None with fewer than two labels in use."""
    counts = np.array(confusion(first, second).counts)
    if len(counts) < 2:
        return None
    shares = counts / counts.sum()
    chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((shares.trace() - chance) / (1 - chance))


def krippendorff_alpha(labels: ArrayLike) -> float | None:
    """Return the nominal alpha of items x labellers, or None with fewer than two labels in use."""
    votes = _votes(labels)
    given, totals = votes.sum(axis=1), votes.sum(axis=0)
    if np.count_nonzero(totals) < 2:
        return None
    observed = ((given**2 - (votes**2).sum(axis=1)) / (given - 1)).sum()
    expected = (totals.sum() ** 2 - (totals**2).sum()) / (totals.sum() - 1)
    return float(1 - observed / expected)


def corrected_score(judge: ArrayLike, human: ArrayLike) -> Estimate | None:
    """Return the mean that people would have given, by prediction-powered inference.

    Both are one value an item on 0..1. `human` is NaN except on a random sample of the judged
    items. None if no judged item has a label.
    """
    both = np.array([judge, human], dtype=float)
    judged, labels = both[:, ~np.isnan(both[0])]
    sampled = ~np.isnan(labels)
    labels, guesses = labels[sampled], judged[sampled]
    alone = estimate([Stratum(labels)])
    if alone is None:
        return None

    judge_weight = _judge_weight(guesses, labels)
    # What the judge leaves unexplained lies in -judge_weight..1; `estimate` wants 0..1.
    rest = estimate([Stratum((labels + judge_weight * (1 - guesses)) / (1 + judge_weight))])
    assert rest is not None
    mean = alone.mean + judge_weight * float(judged.mean() - guesses.mean())

    # Two independent errors: the one that would remain with every item labelled, and the one
    # from labelling only some.
    share = float(sampled.mean())
    of_items, of_labels = math.sqrt(share), math.sqrt(1 - share) * (1 + judge_weight)
    below = math.hypot(of_items * (alone.mean - alone.low), of_labels * (rest.mean - rest.low))
    above = math.hypot(of_items * (alone.high - alone.mean), of_labels * (rest.high - rest.mean))
    mean = min(max(mean, 0.0), 1.0)
    return within_scale(mean, mean - below, mean + above)


def _judge_weight(guesses: Floats, labels: Floats) -> float:
    """Return the weight on the judge that gives the least variance: 0 for a useless one."""
    spread = float(guesses.var())
    if spread < NO_VARIANCE:
        return 0.0
    return min(max(float(((guesses - guesses.mean()) * labels).mean()) / spread, 0.0), 1.0)


def _votes(labels: ArrayLike) -> NDArray[np.int_]:
    """Return items x categories: how many chose each, for the items labelled at least twice."""
    table = np.atleast_2d(np.asarray(labels, dtype=float))
    categories = np.unique(table[~np.isnan(table)])
    votes: NDArray[np.int_] = (table[..., None] == categories).sum(axis=1)
    return votes.compress(votes.sum(axis=1) >= 2, axis=0)
