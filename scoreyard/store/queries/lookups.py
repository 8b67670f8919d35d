"""Finds runs, models, categories and items by name or number."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sql

from scoreyard.core.records import encode
from scoreyard.spec.plan import Plan, PlannedDataset
from scoreyard.store.database import Store
from scoreyard.store.runs import Run, list_runs
from scoreyard.store.schema import items, participants, runs
from scoreyard.store.snapshots import snapshot_number

_LONGEST_MENU = 500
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


def runs_of_model(store: Store, model: str, last: int) -> list[Run]:
    """Return the ended runs among the `last` of a model or a series, newest first."""
    named = sql.select(participants.c.run).filter_by(role="candidate", name=model)
    in_series = runs.c.plan.contains(f'"series":{encode(model)}', autoescape=True)
    found = list_runs(store, runs.c.number.in_(named) | in_series, runs.c.inferred > 0, limit=last)
    return [run for run in found if run.status not in ("queued", "running")]


def candidate_names(store: Store, run_numbers: list[int]) -> Sequence[Any]:
    """Return each run's number with each of its candidates' names, the newest run first."""
    query = sql.select(participants.c.run, participants.c.name)
    query = query.where(_CANDIDATE, participants.c.run.in_(run_numbers))
    return store.rows(query.order_by(participants.c.run.desc(), participants.c.name))


def positions_of(store: Store, dataset: PlannedDataset, indices: Collection[int]) -> list[int]:
    """Return the positions in a run's dataset of the items with these row numbers."""
    # An item's position is never past its index, which spares a scan of the rest.
    query = sql.select(items.c.position).where(items.c.position <= max(indices))
    query = query.where(items.c.snapshot == snapshot_number(dataset.snapshot))
    return [at for (at,) in store.rows(query.where(items.c.number.in_(indices)))]


def item_names(store: Store, dataset: PlannedDataset, column: str) -> Sequence[Any]:
    """Return each item's position with its `category` or its `cluster`, if it has one."""
    query = sql.select(items.c.position, items.c[column]).where(items.c[column].is_not(None))
    return store.rows(query.where(items.c.snapshot == snapshot_number(dataset.snapshot)))
