"""Runs' totals under shared terms, cached so that long lists stay quick."""

from collections.abc import Sequence
from typing import TypedDict

import msgspec

from scoreyard.core.records import encode
from scoreyard.reports.aggregate.totals import described, extremes, figures, model_scores
from scoreyard.reports.aggregate.values import load_values
from scoreyard.reports.aggregate.weights import adjusted_plan
from scoreyard.reports.boards.terms import Terms
from scoreyard.reports.results import ModelTotals, ScoreEstimate
from scoreyard.stats.estimates import estimate
from scoreyard.store.boards import read_cached_totals, write_cached_totals
from scoreyard.store.database import Store
from scoreyard.store.runs import Run

_VERSION = 2
"""Raise it when the figures, their methods or their stored form change."""
# Scores can arrive in the other states without the run's record changing.
_ENDED = "completed", "stopped", "failed"


class Standing(TypedDict):
    """A model's totals, and the worst and the best total that it can end with."""

    totals: ModelTotals
    worst: ScoreEstimate
    best: ScoreEstimate


def standings(store: Store, terms: Terms, runs: Sequence[Run]) -> dict[str, dict[str, Standing]]:
    """Return each model's standing, by run id and then by model.

    Whatever changes an ended run's scores must also change its `updated`, or the cache goes stale.
    """
    key = terms.weights_key()
    cached, found = read_cached_totals(store, key, [run.number for run in runs]), {}
    for run in runs:
        # The run was read before its scores are, so a change in between spoils the stamp.
        stamp = encode([_VERSION, run.status, run.updated, run.done, run.failed])
        if (body := cached.get((run.number, stamp))) is None:
            body = encode(_compute(store, terms, run))
            if run.status in _ENDED:
                write_cached_totals(store, run, key, stamp, body)
        found[run.id] = msgspec.json.decode(body)
    return found


def _compute(store: Store, terms: Terms, run: Run) -> dict[str, Standing]:
    plan = adjusted_plan(store, run, terms.weights())
    datasets, found = load_values(store, run, plan), {}
    for place, model in enumerate(plan.models):
        scores = model_scores(datasets, place)
        worst, best = (described(estimate(end)) for end in extremes(scores))
        parts = {part.name: figures([part.alone()]) for part in scores}
        totals: ModelTotals = {**figures(scores), "datasets": parts}
        found[model.name] = Standing(totals=totals, worst=worst, best=best)
    return found
