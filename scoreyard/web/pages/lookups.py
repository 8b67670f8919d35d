"""What the pages need beyond reports: runs to compare, and a second model's responses."""

from itertools import groupby
from operator import itemgetter

from scoreyard.reports.results import ItemRecord
from scoreyard.reports.run.items import item_records
from scoreyard.spec.plan import Plan
from scoreyard.store.database import Store
from scoreyard.store.queries.filters import Filter
from scoreyard.store.queries.lookups import candidate_names, positions_of
from scoreyard.store.runs import Run, list_runs
from scoreyard.store.schema import runs

_RUNS_IN_A_MENU = 100


def comparable_sides(store: Store) -> list[tuple[str, str]]:
    """Return the latest runs and their models, as `RUN[:MODEL]` and in words."""
    latest = {r.number: r for r in list_runs(store, runs.c.inferred > 0, limit=_RUNS_IN_A_MENU)}
    sides = []
    for number, own in groupby(candidate_names(store, list(latest)), itemgetter(0)):
        run, models = latest[number], [name for _, name in own]
        title = f"{run.name} ({run.id})"
        sides += [(run.id, title)] * (len(models) > 1)
        sides += [(f"{run.id}:{model}", f"{model} · {title}") for model in models]
    return sides


def side_by_side(
    store: Store, run: Run, plan: Plan, records: list[ItemRecord], model: str
) -> list[list[ItemRecord]]:
    """Put beside each record this model's first response to the same item, if it has one."""
    Filter(model=model).check(plan)
    place, others = [planned.name for planned in plan.models].index(model), {}
    for number, dataset in enumerate(plan.datasets):
        if indices := {record["index"] for record in records if record["dataset"] == dataset.name}:
            positions = positions_of(store, dataset, indices)
            for other in item_records(store, run, plan, number, place, positions).values():
                others[dataset.name, other["index"]] = [other]
    return [[record, *others.get((record["dataset"], record["index"]), [])] for record in records]
