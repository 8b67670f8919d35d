"""What a run has left to do, read from the store."""

from collections.abc import Iterator, Sequence
from typing import Any

from scoreyard.core.results import ModelRole
from scoreyard.runs.protocol import WorkItem
from scoreyard.spec.plan import Plan, PlannedMetric, PlannedModel
from scoreyard.store import schema
from scoreyard.store.database import Store
from scoreyard.store.results import count_rows, read_results
from scoreyard.store.runs import Run


def gather_work(
    store: Store, run: Run | None, dataset: int, rows: Sequence[Sequence[Any]]
) -> list[WorkItem]:
    """Put some `ItemRow`s together with the results that the run has for them."""
    work = {row[0]: WorkItem(row[0], row[4], {}, {}) for row in rows}
    if run is None or not work:
        return list(work.values())
    span = range(min(work), max(work) + 1)
    positions = span if len(span) == len(work) else list(work)
    stored = read_results(store, schema.responses, run, dataset, positions, "body")
    for position, model, sample, body in stored:
        work[position].responses[model, sample] = body
    if stored:
        scores = read_results(store, schema.scores, run, dataset, positions, "metric", "value")
        for position, model, sample, metric, value in scores:
            work[position].scores[model, sample, metric] = value is not None
    return list(work.values())


def still_to_call(
    store: Store, run: Run, plan: Plan, *, retrying: bool = False
) -> set[tuple[ModelRole, str]]:
    """Return the candidates and judges that the rest of the run needs."""
    called: set[tuple[ModelRole, str]] = set()
    for model, metric in unfinished_parts(store, run, plan, retrying):
        if metric:
            called.update(("judge", name) for name in metric.judges)
        elif model.is_called and not plan.rescoring:
            called.add(("candidate", model.name))
    return called


def unfinished_parts(
    store: Store, run: Run, plan: Plan, retrying: bool = False
) -> Iterator[tuple[PlannedModel, PlannedMetric | None]]:
    """Yield, for each dataset, a model with each metric that lacks scores; None for responses."""
    responses = count_rows(store, schema.responses, run, "dataset", "model", failures=not retrying)
    scores = count_rows(
        store, schema.scores, run, "dataset", "model", "metric", failures=not retrying
    )
    for place, dataset in enumerate(plan.datasets):
        for model, candidate in enumerate(plan.models):
            expected = dataset.size * dataset.samples(model)
            if responses[place, model] < expected:
                yield candidate, None
            for metric, planned in enumerate(dataset.metrics):
                if scores[place, model, metric] < expected:
                    yield candidate, planned
