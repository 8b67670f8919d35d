"""Ranks models by the lowest score that each can end with, so that failing never lifts a rank."""

from collections.abc import Sequence

import numpy as np

from scoreyard.reports.aggregate.totals import DatasetScores, estimate_of, strata
from scoreyard.reports.results import Figures, Ranking
from scoreyard.stats.ranks import rank_estimates, rank_paired

_TIE = 1e-9
# Pairing all models costs the square of their number. Past about half a second's worth of
# values, their intervals have to do, which gives wider rank ranges.
_MOST_PAIRED_VALUES, _VALUES_A_CALL = 6_000_000, 5000


def rank_models(
    entries: Sequence[Figures], scores: Sequence[list[DatasetScores]] = ()
) -> list[Ranking]:
    """Return each entry's rank. With the models' item `scores`, paired tests narrow the ranges."""
    count = len(entries)
    floors, ceilings = np.array([entry["range"] for entry in entries]).reshape(-1, 2).T
    work = sum(part.values.size + _VALUES_A_CALL for own in scores for part in own)
    if scores and count > 1 and work * (count - 1) / 2 <= _MOST_PAIRED_VALUES:
        ranks = rank_paired([strata(own) for own in scores], floors / 100)
    else:
        ranks = rank_estimates([estimate_of(entry) for entry in entries], floors / 100)
    places = 1 + np.less.outer(floors + _TIE, floors).sum(axis=1)
    surely_behind = np.less.outer(ceilings + _TIE, floors)
    bests, worsts = 1 + surely_behind.sum(axis=1), count - surely_behind.sum(axis=0)
    unranked = ranks.count(None)
    rankings: list[Ranking] = []
    for rank, place, best, worst in zip(ranks, places, bests, worsts, strict=True):
        if rank is not None:
            best, worst = min(best, rank.best), max(worst, rank.worst + unranked)
        rankings.append({"rank": int(place), "rank_range": [int(best), int(worst)]})
    return rankings
