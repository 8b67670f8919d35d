"""Hands tasks to labellers, and takes their labels."""

from collections import Counter
from collections.abc import Sequence
from itertools import batched
from typing import Any, NamedTuple

from scoreyard.core.errors import InputError, located
from scoreyard.core.records import Score
from scoreyard.core.results import ResponseId, ResultRows, storable
from scoreyard.core.translation import Translatable
from scoreyard.review.cards import Card, read_cards
from scoreyard.review.reviews import Review, possible_reviews
from scoreyard.store import labels, schema
from scoreyard.store.database import Connection, Store
from scoreyard.store.labels import ReviewTask
from scoreyard.store.runs import Run, find_run

HOLD_SECONDS = 15 * 60
_LONGEST_NAME, _LONGEST_NOTE = 60, 2000
_LATEST, _TASKS_A_WRITE = 200, 500


class SubmittedLabel(NamedTuple):
    """A label as a labeller submitted it, before it is checked."""

    ticket: str
    labeller: str
    label: str
    note: str | None = None
    """None keeps the note that is there."""
    origin: str = ""
    """Where in a file it stands, for messages."""


def check_name(labeller: str) -> str:
    """Return a labeller's name with its spacing normalised. Raise InputError if unusable."""
    name = " ".join(labeller.split())
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise InputError(
            "A labeller's name has 1 to {limit} printable characters.",
            code="bad_labeller_name",
            limit=_LONGEST_NAME,
        )
    return name


def take_tasks(
    review: Review, labeller: str, count: int, seconds: float, skip: str | None = None
) -> list[ReviewTask]:
    """Reserve up to `count` free tasks for a labeller, for `seconds`.

    `skip` is a ticket to release first. The search then starts after it.
    """
    labeller, run, review_key = check_name(labeller), review.run, review.key
    with labels.exclusive_transaction(review.store, run) as connection:
        found = []
        if skip := storable(skip):
            own = schema.labels.c.labeller == labeller
            labels.release(connection, run, own, schema.labels.c.ticket == skip)
            found = labels.free_tasks(connection, review_key, labeller, count, after=skip)
        found = found or labels.free_tasks(connection, review_key, labeller, count)
        labels.hold(connection, run, [task.ticket for task in found], labeller, seconds)
    return found


def next_card(review: Review, labeller: str, after: str | None = None) -> Card | None:
    """Reserve and return the next response to label. `after` is the previous one's ticket."""
    tasks = take_tasks(review, labeller, 1, HOLD_SECONDS, after)
    if not tasks and review.add_new_tasks():
        tasks = take_tasks(review, labeller, 1, HOLD_SECONDS)
    return next(read_cards(review, tasks), None)


def labelled_tickets(review: Review, labeller: str) -> list[str]:
    """Return the tickets that a labeller labelled most recently, newest first."""
    return labels.latest_tickets(review.store, review.key, check_name(labeller), _LATEST)


def own_card(store: Store, run: Run, ticket: str, labeller: str) -> Card:
    """Return a response with this labeller's label and note, and nobody else's."""
    [(review, task)] = locate(store, run, [SubmittedLabel(ticket, labeller, "")])
    with store.begin() as connection:
        votes = labels.read_votes(connection, [ticket])[ticket]
    label, note = votes.get(check_name(labeller), (None, ""))
    return next(read_cards(review, [task])) | {"label": label, "note": note}


def release_holds(store: Store, run: Run, labeller: str | None = None) -> int:
    """Release one labeller's reserved tasks, or everyone's. Return how many."""
    own = [] if labeller is None else [schema.labels.c.labeller == check_name(labeller)]
    with store.begin() as connection:
        return labels.release(connection, run, *own)


def locate(
    store: Store, run: Run, given: Sequence[SubmittedLabel]
) -> list[tuple[Review, ReviewTask]]:
    """Return each label's review and task. Raise InputError for an unknown ticket."""
    reviews = {review.key[1:]: review for review in possible_reviews(store, run)}
    tasks = labels.find_tasks(store, run, [storable(each.ticket) or "" for each in given])
    found = []
    for each in given:
        if (task := tasks.get(each.ticket)) is None:
            raise _fault(
                each,
                Translatable(
                    "Run {run} has nothing with the ID {ticket!r}.",
                    code="unknown_ticket",
                    run=run.id,
                    ticket=each.ticket[:40],
                ),
            )
        found.append((reviews[task.place.dataset, task.metric], task))
    return found


def give_labels(store: Store, run: Run, given: Sequence[SubmittedLabel]) -> dict[str, Any]:
    """Store all the labels, or none. A labeller's second label of a response corrects the first.

    Return how many were `added`, `changed` and `unchanged`, and the run's `status` after them.
    """
    work: dict[labels.ReviewKey, tuple[Review, dict[ReviewTask, dict[str, SubmittedLabel]]]] = {}
    for each, (review, task) in zip(given, locate(store, run, given), strict=True):
        checked = _checked(review, each)
        own = work.setdefault(review.key, (review, {}))[1].setdefault(task, {})
        if (first := own.setdefault(checked.labeller, checked)).label != checked.label:
            raise _fault(
                each,
                Translatable(
                    "The same response has the label {label!r} further up.",
                    code="conflicting_labels",
                    label=first.label,
                ),
            )
    keys = {
        review_key: review.score_keys([task.place for task in tasks])
        for review_key, (review, tasks) in work.items()
    }
    counts = Counter(added=0, changed=0, unchanged=0)
    with labels.exclusive_transaction(store, run) as connection:
        for review, tasks in work.values():
            for batch in batched(tasks.items(), _TASKS_A_WRITE, strict=False):
                counts.update(_record(connection, review, dict(batch), keys[review.key]))
    now = find_run(store, run.id)
    return {**counts, "status": now.status}


def _checked(review: Review, given: SubmittedLabel) -> SubmittedLabel:
    try:
        if len(given.note or "") > _LONGEST_NOTE:
            raise InputError(
                "A note has at most {limit} characters.", code="note_too_long", limit=_LONGEST_NOTE
            )
        labeller, label = check_name(given.labeller), review.spell(given.label)
    except InputError as error:
        raise _fault(given, error.message) from None
    return given._replace(labeller=labeller, label=label, note=storable(given.note))


def _fault(given: SubmittedLabel, message: str) -> InputError:
    return InputError(located(given.origin, message) if given.origin else message)


def _record(
    connection: Connection,
    review: Review,
    batch: dict[ReviewTask, dict[str, SubmittedLabel]],
    keys: dict[ResponseId, bytes],
) -> dict[str, int]:
    """Store the new and changed labels, and score the responses that now have enough."""
    votes = labels.read_votes(connection, [task.ticket for task in batch])
    updates, added = {}, []
    given = [each for own in batch.values() for each in own.values()]
    for ticket, labeller, label, note, _ in given:
        before = votes[ticket].get(labeller)
        vote = labels.Vote(label, (before.note if before else "") if note is None else note)
        if vote != before:
            votes[ticket][labeller] = updates[ticket, labeller] = vote
            added += [ticket] * (before is None)
    whole = labels.write_votes(connection, review.run, updates, added) if updates else set()
    if whole and not review.is_audit:
        scores = {t.place: _score(review, votes[t.ticket]) for t in batch if t.ticket in whole}
        _store_scores(connection, review, scores, keys)
    changed = len(updates) - len(added)
    return {"added": len(added), "changed": changed, "unchanged": len(given) - len(updates)}


def _store_scores(
    connection: Connection,
    review: Review,
    scores: dict[ResponseId, Score],
    keys: dict[ResponseId, bytes],
) -> None:
    results, by_key = ResultRows(), {keys[place]: score for place, score in scores.items()}
    for place, score in scores.items():
        results.add_score(place, review.key.metric, keys[place], score)
    for place, key in labels.find_duplicates(connection, review.key, list(by_key)):
        results.add_score(place, review.key.metric, key, by_key[key])
    labels.write_scores(connection, review.key, review.dataset, results)


def _score(review: Review, votes: dict[str, labels.Vote]) -> Score:
    steps = {labeller: ": ".join(filter(None, vote)) for labeller, vote in sorted(votes.items())}
    return Score(*review.conclude([vote.label for vote in votes.values()]), steps=steps)
