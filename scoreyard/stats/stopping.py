"""Confidence sequences: intervals that stay valid when checked repeatedly, for early stopping.

This is testing by betting. To rule out that a mean is m or less, stake a fixed share of one's
wealth on each value beating m. If it were m or less, the chance of ever multiplying that wealth by
1 / alpha would be at most alpha (Ville's inequality).
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoreyard.stats.sampling import ALPHA, Floats

# The best stake depends on the unknown gap, so the wealth is split evenly among all of these.
STAKES = ((np.arange(24) + 0.5) / 24) ** (4 / 3)
# Values are tallied on this grid, which makes a look cost the same however many there are.
LEVELS = np.linspace(0.0, 1.0, 201)

Pair = tuple[int, int]


class Range(NamedTuple):
    """An interval for a true mean or difference."""

    low: float
    high: float


class Monitor:
    """Follows the models' weighted means, and the gaps between them, while a run goes on.

    Submit the items in `order()`, call `update` with what has finished, and look as often as
    wanted. The same arguments give the same order, so a resumed run can rebuild its monitor.
    `pairs` names the comparisons that matter, by default all; they share the error rate `alpha`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        models: int,
        weights: Sequence[float] | None = None,
        *,
        pairs: Sequence[Pair] | None = None,
        alpha: float = ALPHA,
        seed: int = 0,
    ) -> None:
        shares = np.asarray([1.0] * len(sizes) if weights is None else weights, dtype=float)
        shares = shares * (np.asarray(sizes) > 0)
        if (shares < 0).any() or not shares.sum() > 0:
            raise ValueError("weights can't be negative, and a dataset with items needs one")
        if not 0 < alpha < 1:
            raise ValueError("alpha must be between 0 and 1")
        self.pairs = list(combinations(range(models), 2) if pairs is None else pairs)
        self.used = 0  # how many items the answers rest on
        self._alpha, self._models = alpha, models

        random = np.random.default_rng(seed)
        self.shuffles = [random.permutation(size) for size in sizes]
        self._turns, self._usable = _draw_turns(sizes, shares / shares.sum(), random)
        self._places = [np.flatnonzero(self._turns == dataset) for dataset in range(len(sizes))]
        # Evidence for the lower bound and, mirrored, for the upper: each model, then each pair.
        self._tallies = np.zeros((models + len(self.pairs), 2, len(LEVELS)))

    def order(self) -> list[tuple[int, int]]:
        """Return every (dataset, item index) in the order to submit them."""
        queues = [iter(shuffle.tolist()) for shuffle in self.shuffles]
        return [(dataset, next(queues[dataset])) for dataset in self._turns.tolist()]

    def update(self, prefixes: Sequence[ArrayLike]) -> None:
        """Take each dataset's finished items x models, on 0..1, in the order of `shuffles`.

        A prefix starts at the dataset's first shuffled item and ends before the first that is
        still running; rows seen before are skipped. An item that finished unscored is NaN, and
        counts against whichever claim is being tested.
        """
        tables = [np.asarray(rows, dtype=float) for rows in prefixes]
        tables = [rows.reshape(len(rows), self._models) for rows in tables]
        datasets = list(zip(self._places, tables, strict=True))
        waiting = [int(places[len(rows)]) for places, rows in datasets if len(rows) < len(places)]
        end = min([self._usable, *waiting])
        if end <= self.used:
            return
        values = np.concatenate(
            [rows[slice(*np.searchsorted(places, [self.used, end]))] for places, rows in datasets]
        ).T
        if ((values < 0) | (values > 1)).any():
            raise ValueError("values must be scaled to 0..1")
        least, most = np.nan_to_num(values, nan=0.0), np.nan_to_num(values, nan=1.0)
        for model in range(self._models):
            self._tallies[model] += _tally(least[model]), _tally(1 - most[model])
        for row, pair in enumerate(self.pairs, self._models):
            for side, (one, other) in enumerate((pair, pair[::-1])):
                self._tallies[row, side] += _tally((1 + least[one] - most[other]) / 2)
        self.used = end

    def means(self) -> list[Range]:
        """Return each model's interval, each with the error rate `alpha` of its own."""
        lows = _lower_bounds(self._tallies[: self._models], self._alpha / 2)
        return [Range(low, 1 - mirrored) for low, mirrored in lows.tolist()]

    def differences(self) -> dict[Pair, Range]:
        """Return each pair's interval for its first model minus its second."""
        lows = _lower_bounds(self._tallies[self._models :], self._pair_alpha)
        ranges = [Range(2 * low - 1, 1 - 2 * mirrored) for low, mirrored in lows.tolist()]
        return dict(zip(self.pairs, ranges, strict=True))

    def winners(self) -> dict[Pair, int | None]:
        """Return each pair's better model, or None while that is open. Cheaper than intervals."""
        tallies = self._tallies[self._models :]
        ahead = _rules_out(tallies, np.full(tallies.shape[:2], 0.5), self._pair_alpha)
        return {
            pair: pair[0] if first else pair[1] if second else None
            for pair, (first, second) in zip(self.pairs, ahead.tolist(), strict=True)
        }

    @property
    def _pair_alpha(self) -> float:
        return self._alpha / 2 / max(len(self.pairs), 1)


def _draw_turns(
    sizes: Sequence[int], shares: Floats, random: np.random.Generator
) -> tuple[NDArray[np.intp], int]:
    """Return whose turn it is at each step of a run, and how many of the steps are evidence.

    Drawing datasets by weight makes each value an independent draw whose mean is the weighted
    total. That ends when one is drawn that has run out; the items left over follow.
    """
    drawn = random.choice(len(sizes), size=sum(sizes), p=shares)
    usable = len(drawn)
    for dataset, size in enumerate(sizes):
        usable = int(np.flatnonzero(drawn == dataset)[size:].min(initial=usable))
    left = np.asarray(sizes) - np.bincount(drawn[:usable], minlength=len(sizes))
    rest = random.permutation(np.repeat(np.arange(len(sizes)), left))
    return np.concatenate([drawn[:usable], rest]), usable


def _tally(values: Floats) -> Floats:
    """Split each value between the levels either side of it, keeping its mean.

    Log wealth is concave in the value, so this can only understate the evidence.
    """
    steps = values * (len(LEVELS) - 1)
    below = np.minimum(steps.astype(np.intp), len(LEVELS) - 2)
    upper = steps - below
    return np.add(
        np.bincount(below, 1 - upper, len(LEVELS)),
        np.bincount(below + 1, upper, len(LEVELS)),
        dtype=np.float64,
    )


def _rules_out(tallies: Floats, means: Floats, alpha: float) -> NDArray[np.bool_]:
    """Return, for each tally, whether betting against its mean has won 1 / alpha."""
    seen = tallies.any(axis=(0, 1))
    gains = LEVELS[seen] / means[..., None] - 1
    wealth = np.einsum("rsl,rslb->rsb", tallies[..., seen], np.log1p(gains[..., None] * STAKES))
    won: NDArray[np.bool_] = np.logaddexp.reduce(wealth, axis=-1) >= np.log(len(STAKES) / alpha)
    return won


def _lower_bounds(tallies: Floats, alpha: float) -> Floats:
    """Return the highest mean that each tally rules out, by bisection, rounded down."""
    lows = np.zeros(tallies.shape[:2])
    for halving in range(1, 15):
        midpoint = lows + 0.5**halving
        lows = np.where(_rules_out(tallies, midpoint, alpha), midpoint, lows)
    return lows
