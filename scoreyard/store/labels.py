"""Review tasks, who holds them, and the labels that people have given."""

import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sql

from scoreyard.core.errors import InputError
from scoreyard.core.results import ResponseId, ResultRows
from scoreyard.spec.plan import PlannedDataset
from scoreyard.store.database import Store
from scoreyard.store.runs import Run, list_runs
from scoreyard.store.schema import labels, responses, runs, scores
from scoreyard.store.schema import review_tasks as tasks
from scoreyard.store.schema import review_twins as twins

OPEN_TO_LABELS = "awaiting_labels", "completed"
_TICKETS_A_READ = 5000
_COORDINATES = "dataset", "position", "model", "sample"
_GIVEN = labels.c.label.is_not(None)
_ITS_LABELS = labels.c.ticket == tasks.c.ticket


class ReviewKey(NamedTuple):
    """Identifies a review, by the numbers of its run, dataset and metric."""

    run: int
    dataset: int
    metric: int

    def within(self, table: sql.Table = tasks) -> sql.ColumnElement[bool]:
        """Return the SQL condition for this review's rows of a table."""
        return sql.and_(*(table.c[name] == value for name, value in self._asdict().items()))


class ReviewTask(NamedTuple):
    """A response to label for one metric. Labellers know it only by its random `ticket`."""

    ticket: str
    metric: int
    place: ResponseId


class Vote(NamedTuple):
    """One labeller's label and note for a task."""

    label: str
    note: str


@contextmanager
def exclusive_transaction(store: Store, run: Run) -> Iterator[sql.Connection]:
    """A transaction in which neither another labeller nor a driver can change the run."""
    idle = runs.update().where(runs.c.number == run.number, runs.c.status.in_(OPEN_TO_LABELS))
    with store.begin() as connection:
        if not connection.execute(idle.values(updated=runs.c.updated)).rowcount:
            raise InputError(
                "Run {run} takes labels only once its models have finished.",
                code="run_not_ready_for_labels",
                run=run.id,
            )
        yield connection


def runs_lacking_labels(store: Store) -> list[Run]:
    """Return the runs that await labels, or that have an unfinished audit."""
    unfinished = runs.c.number.in_(sql.select(tasks.c.run).where(tasks.c.missing > 0))
    waiting = (runs.c.status == "awaiting_labels") | unfinished
    return list_runs(store, runs.c.status.in_(OPEN_TO_LABELS), waiting)


def unasked_responses(store: Store, review_key: ReviewKey) -> list[ResponseId]:
    """Return the responses that have no score, and are neither a task nor a duplicate of one."""
    query = sql.select(*(responses.c[name] for name in _COORDINATES))
    query = query.filter_by(run=review_key.run, dataset=review_key.dataset, error=None)
    for table in (scores, tasks, twins):
        same = (table.c[name] == responses.c[name] for name in _COORDINATES)
        query = query.where(~sql.exists().where(review_key.within(table), *same))
    return sorted(ResponseId(*row) for row in store.rows(query))


def add_tasks(
    store: Store,
    run: Run,
    review_key: ReviewKey,
    wanted: dict[ResponseId, int],
    duplicates: dict[ResponseId, bytes],
) -> None:
    """Create review tasks, skipping those that exist.

    `wanted` has each task's number of labels. `duplicates` has the score key of each duplicate
    response, which gets no task and shares the score of the task with that key.
    """
    # A ticket is random, so its order tells nothing. Its letter keeps it text in Excel.
    rows = [
        (*review_key, *at[1:], f"t{secrets.token_hex(8)}", count) for at, count in wanted.items()
    ]
    duplicate_rows = [(*review_key, *at[1:], key) for at, key in duplicates.items()]
    with exclusive_transaction(store, run) as connection:
        store.insert(connection, tasks, rows, skip_existing=True)
        store.insert(connection, twins, duplicate_rows, skip_existing=True)


def find_duplicates(
    connection: sql.Connection, review_key: ReviewKey, keys: list[bytes]
) -> list[tuple[ResponseId, bytes]]:
    """Return the duplicate responses that share one of these score keys, each with its key."""
    query = sql.select(*(twins.c[name] for name in (*_COORDINATES, "key")))
    rows = connection.execute(query.where(review_key.within(twins), twins.c.key.in_(keys)))
    return [(ResponseId(*place), key) for *place, key in rows]


def _select_tasks() -> sql.Select[Any]:
    return sql.select(*(tasks.c[name] for name in ("ticket", "metric", *_COORDINATES)))


def _as_tasks(rows: Iterable[Any]) -> list[ReviewTask]:
    return [ReviewTask(ticket, metric, ResponseId(*place)) for ticket, metric, *place in rows]


def find_tasks(store: Store, run: Run, tickets: Sequence[str]) -> dict[str, ReviewTask]:
    """Return a run's tasks by ticket, leaving out unknown tickets."""
    own, found = _select_tasks().filter_by(run=run.number), []
    for start in range(0, len(tickets), _TICKETS_A_READ):
        chunk = tickets[start : start + _TICKETS_A_READ]
        found += _as_tasks(store.rows(own.where(tasks.c.ticket.in_(chunk))))
    return {task.ticket: task for task in found}


def free_tasks(
    connection: sql.Connection,
    review_key: ReviewKey,
    labeller: str,
    limit: int | None,
    after: str = "",
) -> list[ReviewTask]:
    """Return tasks that need a label which nobody else is giving, in the order of tickets."""
    theirs = labels.c.labeller != labeller
    holders = sql.select(sql.func.count()).where(
        _ITS_LABELS, theirs, labels.c.held_until > time.time()
    )
    query = _select_tasks().where(
        review_key.within(),
        tasks.c.ticket > after,
        tasks.c.missing > 0,
        tasks.c.missing > holders.scalar_subquery(),
        ~sql.exists().where(_ITS_LABELS, ~theirs, _GIVEN),
    )
    return _as_tasks(connection.execute(query.order_by(tasks.c.ticket).limit(limit)))


def hold(
    connection: sql.Connection, run: Run, tickets: Sequence[str], labeller: str, seconds: float
) -> None:
    """Reserve tasks for a labeller. An existing reservation is never shortened."""
    put = sql.text(
        "INSERT INTO labels (ticket, labeller, run, held_until) "
        "VALUES (:ticket, :labeller, :run, :until) ON CONFLICT (ticket, labeller) "
        "DO UPDATE SET held_until = excluded.held_until "
        "WHERE labels.held_until < excluded.held_until"
    )
    shared = {"labeller": labeller, "run": run.number, "until": time.time() + seconds}
    if tickets:
        connection.execute(put, [{"ticket": ticket, **shared} for ticket in tickets])


def release(connection: sql.Connection, run: Run, *where: Any) -> int:
    """Delete a run's reservations that meet the conditions. Return how many."""
    holds = labels.delete().filter_by(run=run.number, label=None)
    return connection.execute(holds.where(*where)).rowcount


def read_votes(connection: sql.Connection, tickets: Sequence[str]) -> dict[str, dict[str, Vote]]:
    """Return these tasks' votes, by ticket and labeller."""
    votes: dict[str, dict[str, Vote]] = {ticket: {} for ticket in tickets}
    query = sql.select(labels.c.ticket, labels.c.labeller, labels.c.label, labels.c.note)
    for ticket, labeller, *vote in connection.execute(
        query.where(labels.c.ticket.in_(tickets), _GIVEN)
    ):
        votes[ticket][labeller] = Vote(*vote)
    return votes


def write_votes(
    connection: sql.Connection, run: Run, votes: dict[tuple[str, str], Vote], added: list[str]
) -> set[str]:
    """Store votes by ticket and labeller, and return those tickets that lack no more.

    `added` has a ticket for each vote that is no correction. A correction keeps its time.
    """
    put = sql.text(
        "INSERT INTO labels (ticket, labeller, run, label, note, given) "
        "VALUES (:ticket, :labeller, :run, :label, :note, :given) ON CONFLICT (ticket, labeller) "
        "DO UPDATE SET label = excluded.label, note = excluded.note, held_until = NULL, "
        "given = COALESCE(labels.given, excluded.given)"
    )
    shared = {"run": run.number, "given": time.time()}
    rows = [
        {"ticket": ticket, "labeller": labeller, **vote._asdict(), **shared}
        for (ticket, labeller), vote in votes.items()
    ]
    connection.execute(put, rows)
    if added:
        count = sql.text("UPDATE review_tasks SET missing = missing - 1 WHERE ticket = :ticket")
        connection.execute(count, [{"ticket": ticket} for ticket in added])
    written = tasks.c.ticket.in_({ticket for ticket, _ in votes})
    return set(connection.scalars(sql.select(tasks.c.ticket).where(written, tasks.c.missing <= 0)))


def read_labels(store: Store, review_key: ReviewKey) -> Sequence[Any]:
    """Return the `position`, `model`, `sample`, `labeller` and `label` of each label given."""
    columns = tasks.c.position, tasks.c.model, tasks.c.sample, labels.c.labeller, labels.c.label
    return store.rows(sql.select(*columns).where(review_key.within(), _ITS_LABELS, _GIVEN))


def latest_tickets(store: Store, review_key: ReviewKey, labeller: str, limit: int) -> list[str]:
    """Return the tickets that a labeller has labelled, newest first."""
    query = sql.select(labels.c.ticket).where(review_key.within(), _ITS_LABELS, _GIVEN)
    query = query.where(labels.c.labeller == labeller).order_by(labels.c.given.desc())
    return [ticket for (ticket,) in store.rows(query.limit(limit))]


def count_tasks(store: Store, review_key: ReviewKey) -> dict[str, int]:
    """Count a review's tasks: `total`, `done`, and `held` (unfinished but reserved)."""
    held = sql.exists().where(_ITS_LABELS, labels.c.held_until > time.time())
    count, unfinished = sql.func.count(), tasks.c.missing > 0
    query = sql.select(count, count.filter(~unfinished), count.filter(unfinished, held))
    [row] = store.rows(query.select_from(tasks).where(review_key.within()))
    return dict(zip(("total", "done", "held"), row, strict=True))


def write_scores(
    connection: sql.Connection, review_key: ReviewKey, dataset: PlannedDataset, results: ResultRows
) -> None:
    """Put scores in place of any earlier ones, and move the run on by the items they complete."""
    rows = [
        dict(zip(scores.c.keys(), (review_key.run, *row), strict=True)) for row in results.scores
    ]
    cell, counts = (scores.c.position, scores.c.model), sql.func.count(scores.c.value)
    query = sql.select(scores.c.model, sql.func.count(), counts).group_by(*cell)
    query = query.filter_by(run=review_key.run, dataset=review_key.dataset)
    query = query.where(scores.c.position.in_({row["position"] for row in rows}))

    def ended() -> Counter[str]:
        return Counter(
            "done" if valued == present else "failed"
            for model, present, valued in connection.execute(query)
            if present == dataset.samples(model) * len(dataset.metrics)
        )

    before = ended()
    same = (column == sql.bindparam(column.name) for column in scores.primary_key)
    connection.execute(scores.delete().where(*same), rows)
    connection.execute(scores.insert(), rows)
    gains = ended() - before
    last = runs.c.done + runs.c.failed + gains.total() >= runs.c.total
    changes = {outcome: runs.c[outcome] + gain for outcome, gain in gains.items()}
    status = sql.case((last, "completed"), else_=runs.c.status)
    # `updated` changes with a correction too: it invalidates cached totals.
    update = runs.update().values(**changes, status=status, updated=time.time())
    connection.execute(update.where(runs.c.number == review_key.run))


def read_verdicts(store: Store, review: ReviewKey) -> dict[ResponseId, tuple[float, str | None]]:
    """Return the value and the label of each response that the review's metric has scored."""
    columns = (scores.c[name] for name in (*ResponseId._fields, "value", "label"))
    query = sql.select(*columns).where(review.within(scores), scores.c.value.is_not(None))
    return {ResponseId(*place): (value, label) for *place, value, label in store.rows(query)}
