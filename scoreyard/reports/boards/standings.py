"""Runs' totals under shared terms, cached so that long lists stay quick."""

from collections.abc import Sequence
from typing import Any

import msgspec

from scoreyard.core.records import encode
from scoreyard.reports.aggregate.totals import described, extremes, figures, sheets_of
from scoreyard.reports.aggregate.values import load_values
from scoreyard.reports.aggregate.weights import adjusted_plan
from scoreyard.reports.boards.terms import Terms
from scoreyard.stats.estimates import estimate
from scoreyard.store.boards import read_standings, write_standing
from scoreyard.store.database import Store
from scoreyard.store.runs import Run

Standing = dict[str, dict[str, Any]]
"""By model: its `figures`, each dataset's, and the `worst` and `best` that it can end with."""

_VERSION = 1
"""Raise it when the figures or their methods change."""
# Scores can arrive in the other states without the run's record changing.
_SETTLED = "completed", "stopped", "failed"


def standings(store: Store, terms: Terms, runs: Sequence[Run]) -> dict[str, Standing]:
    """By run id. Whatever changes a settled run's scores must also change its `updated`."""
    key = terms.weights_key()
    cached, found = read_standings(store, key, [run.number for run in runs]), {}
    for run in runs:
        # The run was read before its scores are, so a change in between spoils the stamp.
        stamp = encode([_VERSION, run.status, run.updated, run.done, run.failed])
        if (body := cached.get((run.number, stamp))) is None:
            body = encode(_standing(store, terms, run))
            if run.status in _SETTLED:
                write_standing(store, run, key, stamp, body)
        found[run.id] = msgspec.json.decode(body)
    return found


def _standing(store: Store, terms: Terms, run: Run) -> Standing:
    plan = adjusted_plan(store, run, terms.weights())
    datasets, standing = load_values(store, run, plan), {}
    for place, model in enumerate(plan.models):
        sheets = sheets_of(datasets, place)
        worst, best = (described(estimate(end)) for end in extremes(sheets))
        parts = {sheet.name: figures([sheet.alone()]) for sheet in sheets}
        standing[model.name] = {**figures(sheets), "datasets": parts, "worst": worst, "best": best}
    return standing


def public(entry: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entry.items() if name not in ("worst", "best")}
