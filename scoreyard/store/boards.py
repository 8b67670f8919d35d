"""Leaderboards, their entries, and the cache of their figures."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.results import storable
from scoreyard.store.database import Store
from scoreyard.store.runs import Run, list_runs
from scoreyard.store.schema import board_entries, boards, runs, standings

_RUNS_A_READ = 5000


class Board(NamedTuple):
    """A leaderboard's row. `terms` is the JSON that says what its entries must have in common."""

    number: int
    name: str
    created: float
    terms: str


def insert_board(store: Store, name: str, terms: str) -> None:
    """Create a leaderboard. Raise InputError if the name is taken."""
    add = sql.text(
        "INSERT INTO boards (name, created, terms) VALUES (:name, :created, :terms) "
        "ON CONFLICT DO NOTHING"
    )
    with store.begin() as connection:
        values = {"name": name, "created": time.time(), "terms": terms}
        if not connection.execute(add, values).rowcount:
            raise InputError(
                "There is a leaderboard called {name!r} already.",
                code="leaderboard_name_taken",
                name=name,
            )


def find_board(store: Store, name: str) -> Board:
    """Return the leaderboard of this name, or raise InputError."""
    if rows := store.rows(sql.select(boards).where(boards.c.name == storable(name))):
        return Board(*rows[0])
    known = [row.name for row in count_entries(store)]
    raise InputError(
        "There is no leaderboard {name!r}. {hint}",
        code="no_leaderboard",
        name=name,
        hint=suggest(name, known),
    )


def count_entries(store: Store) -> Sequence[Any]:
    """Return each board's `name`, `created` and `entries`."""
    count = sql.select(sql.func.count()).where(board_entries.c.board == boards.c.number)
    query = sql.select(boards.c.name, boards.c.created, count.scalar_subquery().label("entries"))
    return store.rows(query.order_by(boards.c.name))


def drop_board(store: Store, board: Board) -> None:
    """Delete a leaderboard and its entries. The runs stay."""
    with store.begin() as connection:
        connection.execute(board_entries.delete().filter_by(board=board.number))
        connection.execute(boards.delete().filter_by(number=board.number))


def insert_entries(store: Store, board: Board, run: Run, models: Sequence[str]) -> None:
    """Add some of a run's models to a leaderboard, skipping those already on it."""
    rows = [(board.number, run.number, model) for model in models]
    with store.begin() as connection:
        store.insert(connection, board_entries, rows, skip_existing=True)


def drop_entries(store: Store, board: Board, run: Run, models: Sequence[str]) -> int:
    """Remove some of a run's models from a leaderboard. Return how many were on it."""
    own = board_entries.delete().filter_by(board=board.number, run=run.number)
    with store.begin() as connection:
        return connection.execute(own.where(board_entries.c.model.in_(models))).rowcount


def read_entries(store: Store, board: Board) -> list[tuple[Run, str]]:
    """Return each entry's run and model, oldest first."""
    own = sql.select(board_entries.c.run).filter_by(board=board.number)
    found = {run.number: run for run in list_runs(store, runs.c.number.in_(own))}
    rows = sorted(map(tuple, store.rows(own.add_columns(board_entries.c.model))))
    return [(found[number], model) for number, model in rows if number in found]


def read_cached_totals(
    store: Store, weights: str, numbers: list[int]
) -> dict[tuple[int, str], str]:
    """Return runs' cached totals under these weights, as JSON by run number and stamp."""
    query = sql.select(standings.c.run, standings.c.stamp, standings.c.body)
    query = query.filter_by(weights=weights)
    return {
        (run, stamp): body
        for start in range(0, len(numbers), _RUNS_A_READ)
        for run, stamp, body in store.rows(
            query.where(standings.c.run.in_(numbers[start : start + _RUNS_A_READ]))
        )
    }


def write_cached_totals(store: Store, run: Run, weights: str, stamp: str, body: str) -> None:
    """Cache a run's totals under these weights. `stamp` identifies the run's state."""
    put = sql.text(
        "INSERT INTO standings SELECT number, :weights, :stamp, :body FROM runs "
        "WHERE number = :run "
        "ON CONFLICT (run, weights) DO UPDATE SET stamp = excluded.stamp, body = excluded.body"
    )
    with store.begin() as connection:
        values = {"run": run.number, "weights": weights, "stamp": stamp, "body": body}
        connection.execute(put, values)
