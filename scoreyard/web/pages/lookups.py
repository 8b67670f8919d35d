"""What the pages need from the store beyond reports: menus, and a second model's responses."""

from itertools import groupby
from operator import itemgetter

import sqlalchemy as sql

from scoreyard.reports.results import ItemRecord
from scoreyard.reports.run.filters import Filter
from scoreyard.reports.run.items import item_records
from scoreyard.spec.plan import Plan
from scoreyard.store.database import Store
from scoreyard.store.runs import Run, list_runs
from scoreyard.store.schema import items, participants, runs
from scoreyard.store.snapshots import snapshot_number

_LONGEST_MENU, _RUNS_IN_A_MENU = 500, 100
_CANDIDATE = participants.c.role == "candidate"


def category_names(store: Store, plan: Plan) -> list[str]:
    """Return the categories of a run's items, up to as many as a menu can hold."""
    own = items.c.snapshot.in_([snapshot_number(dataset.snapshot) for dataset in plan.datasets])
    query = sql.select(items.c.category).where(own, items.c.category.is_not(None)).distinct()
    return sorted(name for (name,) in store.rows(query.limit(_LONGEST_MENU)))


def model_names(store: Store) -> list[str]:
    """Return the models that have a history, the latest used first."""
    ended = runs.c.status.not_in(("queued", "running")), runs.c.inferred > 0
    query = sql.select(participants.c.name).join(runs).where(_CANDIDATE, *ended)
    order = sql.func.max(runs.c.number).desc(), participants.c.name
    query = query.group_by(participants.c.name).order_by(*order).limit(_LONGEST_MENU)
    return [name for (name,) in store.rows(query)]


def comparable_sides(store: Store) -> list[tuple[str, str]]:
    """Return the latest runs and their models, as `RUN[:MODEL]` and in words."""
    latest = {r.number: r for r in list_runs(store, runs.c.inferred > 0, limit=_RUNS_IN_A_MENU)}
    query = sql.select(participants.c.run, participants.c.name).where(_CANDIDATE)
    query = query.where(participants.c.run.in_(latest))
    rows = store.rows(query.order_by(participants.c.run.desc(), participants.c.name))
    sides = []
    for number, own in groupby(rows, itemgetter(0)):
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
            # An item's position is never past its index, which spares a scan of the rest.
            query = sql.select(items.c.position).where(items.c.position <= max(indices))
            query = query.where(items.c.snapshot == snapshot_number(dataset.snapshot))
            positions = [at for (at,) in store.rows(query.where(items.c.number.in_(indices)))]
            for other in item_records(store, run, plan, number, place, positions).values():
                others[dataset.name, other["index"]] = [other]
    return [[record, *others.get((record["dataset"], record["index"]), [])] for record in records]
