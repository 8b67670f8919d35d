"""Responses and scores: what a driver writes, and what it reads to know what is left."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
import sqlalchemy as sql

from scoreyard.core.results import ResultRows, Usage, Usages
from scoreyard.spec.plan import Plan
from scoreyard.store.database import Store
from scoreyard.store.runs import OWNER_WRITE, Run, write_as_owner
from scoreyard.store.schema import PLACE, participants, responses, runs, scores
from scoreyard.store.snapshots import among

_POSITIONS_A_COPY = 50_000
SAME_RESPONSE = sql.and_(*(scores.c[name] == responses.c[name] for name in PLACE))
# Built once: a driver runs them many times a second, and building costs more than running.
_COUNTERS = ("inferred", "done", "failed", "reused_responses", "reused_scores")
_ADD_PROGRESS = OWNER_WRITE.values({k: runs.c[k] + sql.bindparam(f"more_{k}") for k in _COUNTERS})
_ADD_USAGE = (
    participants.update()
    .where(*(participants.c[k] == sql.bindparam(f"its_{k}") for k in ("run", "role", "name")))
    .values({k: participants.c[k] + sql.bindparam(f"more_{k}") for k in Usage.__struct_fields__})
)


def record(
    store: Store, run: Run, batch: Sequence[ResultRows], usages: Usages, *, reused: bool = False
) -> None:
    """Store responses and scores, with the run's progress and usage, in one transaction."""
    response_rows = [(run.number, *row) for results in batch for row in results.responses]
    score_rows = [(run.number, *row) for results in batch for row in results.scores]
    gains = Counter(inferred=sum(results.inferred for results in batch))
    for results in batch:
        for (_, outcome), count in results.ended.items():
            gains[outcome] += count
    if reused:
        gains.update(reused_responses=len(response_rows), reused_scores=len(score_rows))
    with store.begin() as connection:
        _add_progress(connection, run, gains)
        store.insert(connection, responses, response_rows)
        store.insert(connection, scores, score_rows)
        for (role, name), usage in usages.items():
            more = {f"more_{k}": amount for k, amount in msgspec.structs.asdict(usage).items()}
            member = {"its_run": run.number, "its_role": role, "its_name": name}
            connection.execute(_ADD_USAGE, member | more)
    for name, gain in gains.items():
        setattr(run, name, getattr(run, name) + gain)


def _add_progress(connection: sql.Connection, run: Run, gains: Counter[str]) -> None:
    write_as_owner(connection, run, _ADD_PROGRESS, **{f"more_{k}": gains[k] for k in _COUNTERS})


def read_usages(store: Store, run: Run) -> Usages:
    """Return the calls, tokens and time that each model and judge of a run has used."""
    columns = [participants.c[name] for name in ("role", "name", *Usage.__struct_fields__)]
    rows = store.rows(sql.select(*columns).filter_by(run=run.number))
    return {(role, name): Usage(*figures) for role, name, *figures in rows}


def read_results(
    store: Store, table: sql.Table, run: Run, dataset: int, positions: Sequence[int], *columns: str
) -> Sequence[Any]:
    """Return `position`, `model`, `sample` and the given columns of some items' rows."""
    query = sql.select(*(table.c[name] for name in ("position", "model", "sample", *columns)))
    query = query.filter_by(run=run.number, dataset=dataset)
    return store.rows(query.where(among(table.c.position, positions)))


def copy_results(
    store: Store,
    run: Run,
    source: Run,
    table: sql.Table,
    moved: dict[str, tuple[int, int]],
    size: int,
) -> None:
    """Copy one model's successful responses, or one metric's scores, from an earlier run.

    `moved` maps each coordinate, such as `model`, to its number in `source` and in `run`.
    """
    moved = {"run": (source.number, run.number), **moved}
    columns = [sql.literal(moved[c.name][1]) if c.name in moved else c for c in table.columns]
    query = sql.select(*columns).where(*(table.c[k] == there for k, (there, _) in moved.items()))
    query = query.where((table.c.value if table is scores else table.c.body).is_not(None))
    if table is scores:
        # The source may still be running, and have gone on since its responses were copied.
        here = [responses.c[k] == (moved[k][1] if k in moved else scores.c[k]) for k in PLACE]
        query = query.where(sql.exists().where(*here))
    counter = "reused_scores" if table is scores else "reused_responses"
    for start in range(0, size, _POSITIONS_A_COPY):
        part = query.where(among(table.c.position, range(start, start + _POSITIONS_A_COPY)))
        copy = table.insert().from_select(table.columns.keys(), part)
        with store.begin() as connection:
            count = connection.execute(copy.execution_options(preserve_rowcount=True)).rowcount
            _add_progress(connection, run, Counter({counter: count}))
        setattr(run, counter, getattr(run, counter) + count)


def forget_failures(store: Store, run: Run) -> None:
    """Delete a run's failed responses and scores, so that they are tried again."""
    with store.begin() as connection:
        write_as_owner(connection, run, filed=None)  # Their retries will have keys to index.
        connection.execute(scores.delete().filter_by(run=run.number, value=None))
        connection.execute(responses.delete().filter_by(run=run.number, body=None))


def forget_scores(store: Store, run: Run, dataset: int, metric: int) -> None:
    """Delete one metric's scores on one dataset, so that they are made again."""
    with store.begin() as connection:
        write_as_owner(connection, run)
        own = scores.delete().filter_by(run=run.number, dataset=dataset, metric=metric)
        connection.execute(own)


def count_rows(
    store: Store, table: sql.Table, run: Run, *by: str, failures: bool = True
) -> Counter[tuple[int, ...]]:
    """Count a run's rows of a table, grouped by the columns `by`."""
    groups = [table.c[name] for name in by]
    query = sql.select(*groups, sql.func.count()).where(table.c.run == run.number)
    if not failures:
        query = query.where(table.c.error.is_(None))
    return Counter({tuple(row[:-1]): row[-1] for row in store.rows(query.group_by(*groups))})


def recount(store: Store, run: Run, plan: Plan) -> None:
    """Set the run's progress from its stored rows. An item counts once for each model."""
    run.inferred = run.done = run.failed = 0
    for dataset, model, rows, _, items in _tally(store, run, responses, responses.c.sample):
        if rows == plan.datasets[dataset].samples(model):
            run.inferred += items
    for dataset, model, rows, scored, items in _tally(store, run, scores, scores.c.value):
        if rows == plan.datasets[dataset].samples(model) * len(plan.datasets[dataset].metrics):
            run.done += items if scored == rows else 0
            run.failed += items if scored < rows else 0
    with store.begin() as connection:
        write_as_owner(connection, run, inferred=run.inferred, done=run.done, failed=run.failed)


def _tally(store: Store, run: Run, table: sql.Table, value: Any) -> Sequence[Any]:
    """Count items by dataset, model, number of rows, and number of rows with a value."""
    counts = sql.func.count().label("present"), sql.func.count(value).label("valued")
    each = sql.select(table.c.dataset, table.c.model, *counts).where(table.c.run == run.number)
    items = each.group_by(table.c.dataset, table.c.position, table.c.model).subquery()
    return store.rows(sql.select(*items.c, sql.func.count()).group_by(*items.c))
