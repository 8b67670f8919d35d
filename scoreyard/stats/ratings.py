"""Win rates and Bradley-Terry ratings from pairwise judgments."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoreyard.stats.estimates import Estimate, estimate
from scoreyard.stats.sampling import Floats, Stratum, student_quantile

AVERAGE_RATING = 1000.0
# Elo's scale: 400 points are odds of ten to one.
POINTS_PER_LOGIT = 400 / math.log(10)

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Games:
    """Pairwise judgments between models numbered from 0, with one array entry for each.

    `outcomes` is 1 where the first won, 0 where the second did, 0.5 for a tie and NaN for unscored.
    Judgments with the same integer in `groups` (the same item) are not independent.
    """

    models: int
    first: ArrayLike
    second: ArrayLike
    outcomes: ArrayLike
    groups: ArrayLike | None = None


class Ratings(NamedTuple):
    """Each model's rating, None if it never played."""

    ratings: list[Estimate | None]
    length_effect: Estimate | None  # the points that a response twice as long gains


def win_rates(games: Games) -> list[Estimate | None]:
    """Return each model's share of wins against the opponents that it met, ties as halves."""
    first, second, outcomes, groups, _ = _scored(games)
    rates = []
    for model in range(games.models):
        played = (first == model) | (second == model)
        points = np.where(first == model, outcomes, 1 - outcomes)
        rates.append(estimate([Stratum(points[played], groups=groups[played])]))
    return rates


def bradley_terry(games: Games, lengths: ArrayLike | None = None) -> Ratings:
    """Rate models on Elo's scale, around 1000.

    With `lengths` (judgments x 2, the first's and the second's), the ratings are those at equal
    length. Raises ValueError if the models fall into sets that never met.
    """
    first, second, outcomes, groups, kept = _scored(games)
    if not len(outcomes):
        return Ratings([None] * games.models, None)
    players, sides = np.unique([first, second], return_inverse=True)
    length_gaps = np.zeros(len(outcomes))
    if lengths is not None:
        ours, theirs = np.asarray(lengths, dtype=float)[kept].T
        length_gaps = (ours - theirs) / np.maximum(ours + theirs, 1)

    groups = np.unique(groups, return_inverse=True)[1]
    strengths, errors = _fit(sides.reshape(2, -1), length_gaps, outcomes, groups)
    margins = errors * student_quantile(max(int(groups.max()), 1))

    def rating(column: int, base: float, scale: float) -> Estimate:
        centre, margin = base + scale * float(strengths[column]), scale * float(margins[column])
        return Estimate(centre, centre - margin, centre + margin)

    ratings: list[Estimate | None] = [None] * games.models
    for column, model in enumerate(players):
        ratings[model] = rating(column, AVERAGE_RATING, POINTS_PER_LOGIT)
    # Twice as long is a gap of (2 - 1) / (2 + 1).
    return Ratings(ratings, rating(-1, 0.0, POINTS_PER_LOGIT / 3) if length_gaps.any() else None)


def _scored(games: Games) -> tuple[Indices, Indices, Floats, Indices, NDArray[np.bool_]]:
    """Return the scored judgments' first, second, outcome and group, and which those are."""
    outcomes = np.asarray(games.outcomes, dtype=float)
    groups = np.arange(len(outcomes)) if games.groups is None else games.groups
    table = np.array([games.first, games.second, groups], dtype=np.intp)
    if ((table[:2] < 0) | (table[:2] >= games.models) | (table[0] == table[1])).any():
        raise ValueError(f"each judgment needs two different models from 0 to {games.models - 1}")
    kept = ~np.isnan(outcomes)
    return table[0][kept], table[1][kept], outcomes[kept], table[2][kept], kept


def _design(sides: Indices, length_gaps: Floats, players: int) -> Any:
    """Return a sparse row for each game: +1 for the first, -1 for the second, the length gap."""
    from scipy.sparse import csr_array

    ones = np.ones(len(length_gaps))
    entries = np.column_stack([ones, -ones, length_gaps]).ravel()
    places = np.column_stack([*sides, np.full(len(ones), players)]).ravel()
    rows = np.arange(0, len(entries) + 1, 3)
    return csr_array((entries, places, rows), shape=(len(ones), players + 1))


def _fit(
    sides: Indices, length_gaps: Floats, outcomes: Floats, groups: Indices
) -> tuple[Floats, Floats]:
    """Return the strengths in logits, then the length coefficient, and their standard errors."""
    from scipy.sparse import csr_array, vstack
    from scipy.special import expit

    players, games = int(sides.max()) + 1, len(outcomes)
    pairs = np.array(np.divmod(np.unique(sides.min(0) * players + sides.max(0)), players))
    met = _design(pairs, np.zeros(pairs.shape[1]), players)
    if np.linalg.matrix_rank((met.T @ met).toarray()) < players - 1:
        raise ValueError("some models never met the others, even through a shared opponent")

    # Imaginary games, half won and half lost, keep a clean sweep finite: about one a model,
    # spread over the pairs that met, and one for length.
    length_only = csr_array(np.eye(1, players + 1, players))
    design = vstack([_design(sides, length_gaps, players), met, length_only], format="csr")
    targets = np.concatenate([outcomes, np.full(met.shape[0] + 1, 0.5)])
    weights = np.ones(len(targets))
    weights[games:-1] = (players - 1) / met.shape[0]

    strengths = np.zeros(players + 1)
    for _ in range(200):
        chances = expit(design @ strengths)
        curvature = (design.T * (weights * chances * (1 - chances))) @ design
        # Only gaps between strengths matter; the pseudo-inverse keeps their mean at zero.
        inverse = np.linalg.pinv(curvature.toarray(), rcond=1e-12, hermitian=True)
        step = inverse @ (design.T @ (weights * (targets - chances)))
        longest = float(np.abs(step).max())
        strengths += step / max(longest, 1.0)
        if longest < 1e-8:
            break

    # The sandwich estimate, so that ties narrow an interval and shared items widen it.
    by_group = csr_array((outcomes - chances[:games], (groups, np.arange(games)))) @ design[:games]
    count, imaginary = by_group.shape[0], design[games:]
    imaginary_spread = (weights * (0.25 + (chances - 0.5) ** 2))[games:]
    spread = by_group.T @ by_group * (count / max(count - 1, 1))
    spread += (imaginary.T * imaginary_spread) @ imaginary
    return strengths, np.sqrt(np.diag(inverse @ spread.toarray() @ inverse))
