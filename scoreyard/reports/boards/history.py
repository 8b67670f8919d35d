"""A model's scores over time or training steps, with the drops that are more than noise."""

from typing import NamedTuple

from scoreyard.core.errors import InputError
from scoreyard.core.results import storable
from scoreyard.reports.aggregate.totals import estimate_of, exact
from scoreyard.reports.boards.standings import Standing, standings
from scoreyard.reports.boards.terms import Terms, stored, terms_of
from scoreyard.reports.results import History, HistoryLine, HistoryPoint, ModelTotals
from scoreyard.reports.run.report import run_summary
from scoreyard.spec.plan import Plan, PlannedModel
from scoreyard.stats.comparisons import dropped
from scoreyard.store.database import Store
from scoreyard.store.queries.lookups import runs_of_model
from scoreyard.store.runs import Run, load_plan


class _Point(NamedTuple):
    run: Run
    model: PlannedModel


def model_history(store: Store, model: str, *, last: int = 200) -> History:
    """Follow a model's name, or a `series` of checkpoints, through its `last` runs.

    Runs on other data or metrics form other `lines`, the newest first. Each line takes the
    weights of its newest run.
    """
    if last < 1:
        raise InputError("Ask for at least one run.")
    lines: list[tuple[Terms, list[_Point]]] = []
    for run in runs_of_model(store, storable(model) or "", last):
        plan = load_plan(store, run)
        own = [_Point(run, m) for m in plan.models if model in (m.name, m.options.get("series"))]
        if own:
            _line_for(store, lines, plan).extend(own)
    if not lines:
        raise InputError(
            "No ended run has results of a model or series called {model!r}.",
            code="no_history",
            model=model,
        )
    return {"model": model, "lines": [_line(store, *line) for line in lines]}


def _line_for(store: Store, lines: list[tuple[Terms, list[_Point]]], plan: Plan) -> list[_Point]:
    for terms, points in lines:
        if not terms.differences(plan, stored(store)):
            return points
    lines.append((terms_of(store, plan), []))
    return lines[-1][1]


def _line(store: Store, terms: Terms, points: list[_Point]) -> HistoryLine:
    by_step = all("step" in point.model.options for point in points)
    points.sort(key=lambda p: (p.model.options["step"] if by_step else 0, p.run.number))
    found = standings(store, terms, list({point.run.id: point.run for point in points}.values()))
    shown: list[HistoryPoint] = []
    before: ModelTotals | None = None
    peak: ModelTotals | None = None
    for run, model in points:
        standing = found[run.id][model.name]
        totals = standing["totals"]
        change = exact(totals["range"][0] - before["range"][0]) if before else None
        drop = _drop(peak, standing) if peak else False
        shown.append(
            {
                "model": model.name,
                "step": model.options.get("step"),
                **run_summary(run),
                **totals,
                "change": change,
                "drop": drop,
            }
        )
        if totals["complete"]:
            before = totals
            # Small steps down add up against the peak. Once marked, they start again.
            if drop or not peak or totals["range"][0] >= peak["range"][0]:
                peak = totals
    return {
        "datasets": {d.name: [metric.name for metric in d.metrics] for d in terms.plan.datasets},
        "by": "step" if by_step else "time",
        "points": shown,
    }


def _drop(peak: ModelTotals, standing: Standing) -> bool | None:
    """Return whether it lies clearly below the peak, or None if unscored items decide that."""
    earlier = estimate_of(peak)
    at_worst, at_best = (
        bool(earlier and end and dropped(earlier, end))
        for end in map(estimate_of, (standing["worst"], standing["best"]))
    )
    return at_best if at_best == at_worst else None
