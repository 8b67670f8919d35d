"""Datasets as runs saw them, stored once for each distinct content."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql

from scoreyard.core.errors import InputError
from scoreyard.store.database import Store
from scoreyard.store.schema import items, run_snapshots, snapshots


class ItemRow(NamedTuple):
    """One item of a snapshot. `body` is its JSON, and `cluster` its group."""

    position: int
    """Its place among the run's items, from 0."""
    number: int
    """Its place in the whole dataset, which differs when a sample was taken."""
    category: str | None
    cluster: str | None
    body: str


def among(column: sql.Column[Any], positions: Sequence[int]) -> sql.ColumnElement[bool]:
    """Return the SQL condition that a column is one of `positions`."""
    if isinstance(positions, range):
        return column.between(positions.start, positions.stop - 1)
    return column.in_(positions)


def attach(connection: sql.Connection, run: int, digests: set[str]) -> None:
    """Tie snapshots to a run before they are filled, so that no deletion takes them away."""
    add = sql.text(
        "INSERT INTO snapshots (digest, complete) VALUES (:digest, false) ON CONFLICT DO NOTHING"
    )
    connection.execute(add, [{"digest": digest} for digest in sorted(digests)])
    chosen = sql.select(sql.literal(run), snapshots.c.number).where(snapshots.c.digest.in_(digests))
    connection.execute(run_snapshots.insert().from_select(["run", "snapshot"], chosen))


def fill(store: Store, digest: str, batches: Iterable[Sequence[Sequence[Any]]]) -> None:
    """Store an attached snapshot's `ItemRow`s, unless they are there. Safe to interrupt."""
    known = sql.select(snapshots.c.number, snapshots.c.complete)
    [(number, complete)] = store.rows(known.where(snapshots.c.digest == digest))
    if complete:
        return
    for batch in batches:
        with store.begin() as connection:
            store.insert(connection, items, [(number, *row) for row in batch], skip_existing=True)
    with store.begin() as connection:
        connection.execute(snapshots.update().filter_by(number=number).values(complete=True))


def snapshot_number(digest: str) -> sql.ScalarSelect[int]:
    """Return a subquery for the number of the snapshot with this digest."""
    return sql.select(snapshots.c.number).where(snapshots.c.digest == digest).scalar_subquery()


def require(store: Store, digest: str) -> None:
    """Raise InputError unless a snapshot has been stored completely."""
    if not store.rows(sql.select(snapshots.c.number).filter_by(digest=digest, complete=True)):
        raise InputError(
            "This run ended before its data was stored. Run its spec again.", code="run_has_no_data"
        )


def read_items(store: Store, digest: str, positions: Sequence[int]) -> Sequence[ItemRow]:
    """Return a snapshot's items at these positions, in order."""
    query = sql.select(*(items.c[name] for name in ItemRow._fields)).order_by(items.c.position)
    query = query.where(items.c.snapshot == snapshot_number(digest))
    return store.rows(query.where(among(items.c.position, positions)))


def drop_unused(store: Store) -> None:
    """Delete the snapshots that no run uses, and their items."""
    unused = snapshots.c.number.not_in(sql.select(run_snapshots.c.snapshot))
    with store.begin() as connection:
        dropped = connection.scalars(snapshots.delete().where(unused).returning(snapshots.c.number))
        connection.execute(items.delete().where(items.c.snapshot.in_(dropped.all())))
