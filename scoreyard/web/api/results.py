"""Reports, items, exports and comparisons, from stored scores."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import Depends, Query
from fastapi.responses import FileResponse

from scoreyard.core.errors import InputError, suggest
from scoreyard.reports.aggregate.weights import save_weights
from scoreyard.reports.boards.history import model_history
from scoreyard.reports.compare.comparison import compare_runs
from scoreyard.reports.compare.gates import gate_run
from scoreyard.reports.render.exports import FORMATS, export_run
from scoreyard.reports.results import ComparisonResult, GateResult, History, ItemPage, Report
from scoreyard.reports.run.items import page_items
from scoreyard.reports.run.report import build_report
from scoreyard.store.queries.filters import Filter
from scoreyard.web.auth.users import ADMINS, READERS
from scoreyard.web.errors import api_router
from scoreyard.web.service import CurrentService, NamedRun
from scoreyard.web.submissions.schemas import RequestModel

router = api_router("results", READERS)

JsonObject = dict[str, Any]
"""The response model of typed results. Given their own types, FastAPI would validate them, which
takes time, reorders their keys and drops any that a plugin added."""
Where = Annotated[Filter, Depends()]
Side = Annotated[str, Query(description="`RUN` or `RUN:MODEL`.")]
Pairs = Annotated[list[str], Query(default_factory=list, description="Each is `NAME=NUMBER`.")]


class NewWeights(RequestModel):
    """Weights and thresholds to store with a run."""

    weights: dict[str, float] = {}
    """By `DATASET` or `DATASET.METRIC`."""
    thresholds: dict[str, float] = {}
    """By `DATASET.METRIC`."""


@router.get("/runs/{run}/report", response_model=JsonObject)
def report(
    found: NamedRun, service: CurrentService, weight: Pairs, threshold: Pairs, details: bool = False
) -> Report:
    """Return a run's report. Weights and thresholds apply to this report only."""
    weights, thresholds = read_pairs(weight), read_pairs(threshold)
    return build_report(service.store, found, weights, thresholds, details=details)


@router.put("/runs/{run}/weights", response_model=JsonObject, dependencies=[ADMINS])
def reweigh(found: NamedRun, sent: NewWeights, service: CurrentService) -> Report:
    """Make weights and thresholds the run's own, and return its report."""
    save_weights(service.store, found, sent.weights, sent.thresholds)
    return build_report(service.store, found)


@router.get("/runs/{run}/items", response_model=JsonObject)
def list_items(
    found: NamedRun,
    service: CurrentService,
    where: Where,
    cursor: str | None = None,
    limit: int = 50,
) -> ItemPage:
    """A page of `items`. Pass `next` as the `cursor` until it is null, even after a short page."""
    return page_items(service.store, found, where, cursor=cursor, limit=limit)


def _temporary_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="scoreyard-") as folder:
        yield Path(folder)


@router.get("/runs/{run}/export", response_class=FileResponse)
def export(
    found: NamedRun,
    service: CurrentService,
    where: Where,
    folder: Annotated[Path, Depends(_temporary_folder)],
    suffix: Annotated[str, Query(alias="format", examples=list(FORMATS))] = "xlsx",
    language: Literal["en", "zh"] = "en",
) -> FileResponse:
    """Download a run's responses or its report. `language` applies to the report's tables."""
    if suffix not in FORMATS:
        raise InputError(f"There is no format {suffix!r}. {suggest(suffix, FORMATS)}")
    path = folder / f"{found.id}.{suffix}"
    export_run(service.store, found, path, where, language=language)
    return FileResponse(path, filename=f"{found.name}-{path.name}")


@router.get("/compare", response_model=JsonObject)
def compare(
    service: CurrentService,
    baseline: Side,
    candidate: str | None = None,
    shared: bool = False,
    examples: int = 3,
    control_length: bool = False,
) -> ComparisonResult:
    """Compare two runs or models, or all the pairs of one run."""
    return compare_runs(
        service.store,
        baseline,
        candidate,
        shared=shared,
        examples=examples,
        control_length=control_length,
    )


@router.get("/gate", response_model=JsonObject)
def gate(
    service: CurrentService,
    candidate: Side,
    minimum: Pairs,
    baseline: str | None = None,
    margin: float = 1.0,
    exact: bool = False,
    shared: bool = False,
) -> GateResult:
    """Check a run against minimum scores or a baseline run, for CI.

    The `decision` is pass, fail or inconclusive. A bare `minimum` is that of the total.
    """
    minimums = read_pairs(minimum)
    return gate_run(
        service.store, candidate, minimums, baseline, margin=margin, exact=exact, shared=shared
    )


@router.get("/history", response_model=JsonObject)
def history(
    service: CurrentService, model: str, last: Annotated[int, Query(ge=1, le=10_000)] = 200
) -> History:
    """Return a model's scores over time, or a series' scores by training step."""
    return model_history(service.store, model, last=last)


def read_pairs(pairs: list[str]) -> dict[str, float]:
    """Read `NAME=NUMBER` parameters. A number alone has the name ""."""
    try:
        return {name: float(number) for name, _, number in (p.rpartition("=") for p in pairs)}
    except ValueError:
        raise InputError("Write each weight, threshold or minimum as NAME=NUMBER.") from None
