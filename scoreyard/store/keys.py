"""Finds stored results by their responses' reuse keys.

Keys are random, so an index that is kept up row by row would treble the cost of a write, and more
as the store grows. A run's keys are instead indexed in sorted batches, in `response_keys`: when it
ends, or when they are first needed.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql

from scoreyard.spec.plan import Plan
from scoreyard.store.database import Store
from scoreyard.store.schema import PLACE, participants, response_keys, responses, runs, scores

_RESPONSES_A_FILING = 200_000
_FILED = response_keys.join(
    responses, sql.and_(*(response_keys.c[name] == responses.c[name] for name in PLACE))
)
_FILE = sql.text(
    f"INSERT INTO response_keys SELECT key, {', '.join(PLACE)} FROM responses"
    " WHERE run = :run AND dataset = :dataset AND position >= :start AND position < :stop"
    " AND key IS NOT NULL ORDER BY key ON CONFLICT DO NOTHING"
)


def index_keys(store: Store, run: int, plan: Plan) -> None:
    """Index a run's response keys. Safe to interrupt, to repeat, and to call mid-run."""
    own = runs.c.number == run
    with store.begin() as connection:
        inferred = connection.scalar(sql.select(runs.c.inferred).where(own))
    for place, dataset in enumerate(plan.datasets):
        step = max(1, _RESPONSES_A_FILING // dataset.responses_an_item)
        for start in range(0, dataset.size, step):
            part = {"run": run, "dataset": place, "start": start, "stop": start + step}
            with store.begin() as connection:
                connection.execute(_FILE, part)
    with store.begin() as connection:
        connection.execute(runs.update().where(own).values(filed=inferred))


def unindexed_runs(store: Store, identities: list[str], named: int | None) -> list[int]:
    """Return the runs with keys left to index, among the named one and those of these models."""
    having = sql.select(participants.c.run).where(participants.c.identity.in_(identities))
    wanted = runs.c.number.in_(having) | (runs.c.number == named)
    query = sql.select(runs.c.number).where(wanted, runs.c.filed.is_distinct_from(runs.c.inferred))
    return [number for (number,) in store.rows(query)]


def earlier_responses(store: Store, keys: list[bytes]) -> Sequence[Any]:
    """Return the stored responses that have these keys. A failed one has no key."""
    names = ("run", "position", "model", "key", "cut_off", "seconds", "body")
    query = sql.select(*(responses.c[name] for name in names)).select_from(_FILED)
    return store.rows(query.where(response_keys.c.key.in_(keys)))


def earlier_scores(store: Store, keys: list[bytes]) -> Sequence[Any]:
    """Return the scores of the responses that have these keys."""
    names = ("run", "position", "model", "key", "value", "label", "counts", "error", "steps")
    same = sql.and_(*(response_keys.c[name] == scores.c[name] for name in PLACE))
    query = sql.select(*(scores.c[name] for name in names)).join(response_keys, same)
    return store.rows(query.where(response_keys.c.key.in_(keys), scores.c.value.is_not(None)))
