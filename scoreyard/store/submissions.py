"""The service's queue. A run is pending until a driver has seen it to an end, or it is stopped."""

import time

import sqlalchemy as sql

from scoreyard.store.database import Store
from scoreyard.store.runs import Run, Status, list_runs
from scoreyard.store.schema import runs, submissions
from scoreyard.store.unique import insert_new


def add_submission(
    store: Store, run: Run, key: str | None = None, request: str | None = None
) -> bool:
    """Queue a run. Return False if the idempotency key is taken, or it was submitted before."""
    return insert_new(store, submissions, run=run.number, key=key, request=request, pending=True)


def find_submission(store: Store, key: str) -> tuple[Run, str] | None:
    """Return the run that has this idempotency key, and the digest of its request."""
    for row in store.rows(sql.select(submissions).filter_by(key=key)):
        for run in list_runs(store, runs.c.number == row.run):
            return run, row.request
    return None


def pending_runs(store: Store) -> list[Run]:
    """Return the submitted runs that have neither finished nor been stopped, oldest first."""
    pending = sql.select(submissions.c.run).where(submissions.c.pending)
    unended = runs.c.status.not_in(("completed", "awaiting_labels"))
    return list_runs(store, runs.c.number.in_(pending), unended, ~runs.c.stop_requested)[::-1]


def requeue(store: Store, run: Run) -> None:
    """Put a submitted run back on the queue."""
    with store.begin() as connection:
        connection.execute(submissions.update().filter_by(run=run.number).values(pending=True))


def dequeue(store: Store, run: Run) -> None:
    """Take a run off the queue, unless a user has queued it again meanwhile."""
    queued = sql.exists().where(runs.c.number == run.number, runs.c.status == "queued")
    with store.begin() as connection:
        update = submissions.update().filter_by(run=run.number).where(~queued)
        connection.execute(update.values(pending=False))


def move_idle_run(
    store: Store, run: Run, status: Status, message: str | None = None, *, asked: bool = False
) -> bool:
    """Set the status of a run that has no driver, unless it has changed since it was read.

    Only a move that a user `asked` for overrules a user's stop.
    """
    update = runs.update().filter_by(number=run.number, updated=run.updated)
    update = update if asked else update.where(~runs.c.stop_requested)
    values = {"status": status, "message": message, "owner": None, "stop_requested": False}
    with store.begin() as connection:
        return bool(connection.execute(update.values(**values, updated=time.time())).rowcount)
