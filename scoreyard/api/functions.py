"""The Python API. Each function returns what the command of the same name prints with `--json`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from scoreyard.core.tuning import collecting_rarely
from scoreyard.reports.boards.history import model_history
from scoreyard.reports.boards.leaderboards import show_board
from scoreyard.reports.compare.comparison import compare_runs
from scoreyard.reports.compare.gates import gate_run
from scoreyard.reports.render.exports import export_run
from scoreyard.reports.results import (
    ComparisonResult,
    ExportResult,
    GateResult,
    History,
    ItemRecord,
    Leaderboard,
    Report,
)
from scoreyard.reports.run.items import list_items
from scoreyard.reports.run.report import build_report
from scoreyard.runs import commands
from scoreyard.runs.control import RunObserver
from scoreyard.runs.execution import Executor
from scoreyard.spec.run import SpecLike
from scoreyard.store.database import open_store
from scoreyard.store.queries.filters import Filter
from scoreyard.store.runs import find_run


@collecting_rarely()
def run(
    spec: SpecLike,
    *,
    limit: int | None = None,
    executor: Executor = "auto",
    reuse: str | None = None,
    fresh: bool = False,
) -> Report:
    """Run a spec, given as a path or a mapping, or continue its interrupted run.

    Raises `InputError` if it can't start. A run that stops early still returns its report.
    """
    store = open_store()
    prepared = commands.plan_run(store, spec, limit, reuse, fresh)
    return build_report(store, commands.start(store, prepared, executor, RunObserver()))


@collecting_rarely()
def resume(run: str, *, executor: Executor = "auto") -> Report:
    """Continue a run, try its failed items again, and return its report."""
    store = open_store()
    return build_report(
        store, commands.resume(store, find_run(store, run), executor, RunObserver())
    )


def report(
    run: str,
    *,
    weights: Mapping[str, float] | None = None,
    thresholds: Mapping[str, float] | None = None,
    details: bool = False,
) -> Report:
    """Return a run's report, from its stored scores.

    Weights and thresholds, by `DATASET` or `DATASET.METRIC`, apply to this report only.
    """
    store = open_store()
    return build_report(store, find_run(store, run), weights, thresholds, details=details)


def items(run: str, **filters: Any) -> Iterator[ItemRecord]:
    """Yield each response with its scores, in dataset order. Filters are the command's options."""
    store = open_store()
    return list_items(store, find_run(store, run), Filter(**filters))


def export(run: str, path: str | Path, *, language: str = "en", **filters: Any) -> ExportResult:
    """Write a run's responses or its report to a file, in the format that the suffix names."""
    store, where = open_store(), Filter(**filters)
    return export_run(store, find_run(store, run), Path(path), where, language=language)


def compare(baseline: str, candidate: str | None = None, **options: Any) -> ComparisonResult:
    """Compare two of `RUN` or `RUN:MODEL`, or all the pairs of one run."""
    return compare_runs(open_store(), baseline, candidate, **options)


def gate(
    run: str,
    minimum: float | Mapping[str, float] | None = None,
    baseline: str | None = None,
    **options: Any,
) -> GateResult:
    """Check a run against minimum scores or a baseline run, for CI.

    The `decision` is pass, fail or inconclusive. A number as `minimum` applies to the total.
    """
    minimums = {"": minimum} if isinstance(minimum, int | float) else minimum
    return gate_run(open_store(), run, minimums, baseline, **options)


def leaderboard(name: str) -> Leaderboard:
    """Return a leaderboard's entries, best first."""
    return show_board(open_store(), name)


def history(model: str) -> History:
    """Return a model's scores over time, or a series' scores by training step."""
    return model_history(open_store(), model)
