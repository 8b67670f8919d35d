"""Reads scores in bulk, and the counts that go with them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sql

from scoreyard.spec.plan import Plan
from scoreyard.store.database import Store
from scoreyard.store.runs import Run
from scoreyard.store.schema import participants, responses, scores

_MOST_REASONS = 10
_ROWS_A_READ = 500  # Small enough that the garbage collector rarely looks at the rows twice.


def count_cut_off(store: Store, run: Run) -> Counter[tuple[int, int]]:
    """Count the responses that were cut off, by dataset and model."""
    return _count(store, run, responses.c.cut_off)


def count_responses(store: Store, run: Run) -> Counter[tuple[int, int]]:
    """Count the responses that did not fail, by dataset and model."""
    return _count(store, run, responses.c.error.is_(None))


def _count(store: Store, run: Run, condition: Any) -> Counter[tuple[int, int]]:
    cell = responses.c.dataset, responses.c.model
    query = sql.select(*cell, sql.func.count()).where(responses.c.run == run.number, condition)
    return Counter({(row[0], row[1]): row[2] for row in store.rows(query.group_by(*cell))})


def failure_reasons(store: Store, run: Run, plan: Plan) -> list[dict[str, Any]]:
    """Return the commonest errors, each with its number of responses and their models."""
    names = "error", "model", "dataset", "position", "sample"
    each = sql.select(*(scores.c[name] for name in names)).distinct()
    failed = each.where(scores.c.run == run.number, scores.c.value.is_(None)).subquery()
    cell = failed.c.error, failed.c.model
    query = sql.select(*cell, sql.func.count()).group_by(*cell).order_by(failed.c.model)
    reasons: dict[str, dict[str, Any]] = {}
    for error, model, count in store.rows(query):
        error = error or "no reason was given"
        reason = reasons.setdefault(error, {"error": error, "responses": 0, "models": []})
        reason["responses"] += count
        reason["models"].append(plan.models[model].name)
    return sorted(reasons.values(), key=lambda r: (-r["responses"], r["error"]))[:_MOST_REASONS]


def score_batches(
    store: Store, run: Run, dataset: int, shape: tuple[int, int, int, int]
) -> Iterator[Sequence[Any]]:
    """Yield a dataset's scores as rows of index, value, label and counts.

    The index is into a flattened array of this `shape`: models, metrics, items and samples.
    """
    _, metrics, size, samples = shape
    # Each column costs a Python object a row, so the database turns four coordinates into one.
    cell = sql.cast(scores.c.model * metrics + scores.c.metric, sql.BigInteger)
    index = (cell * size + scores.c.position) * samples + scores.c.sample
    query = sql.select(index, scores.c.value, scores.c.label, scores.c.counts)
    query = query.where(scores.c.run == run.number, scores.c.dataset == dataset)
    with store.begin() as connection, connection.execute(query) as result:
        while rows := result.cursor.fetchmany(_ROWS_A_READ):
            yield rows


def usual_output_tokens(store: Store) -> dict[tuple[str, str], int]:
    """Return each model's mean output tokens a call over all runs, by its role and identity."""
    used = sql.func.sum(participants.c.output_tokens), sql.func.sum(participants.c.calls)
    who = participants.c.role, participants.c.identity
    query = sql.select(*who, *used).where(participants.c.calls > 0).group_by(*who)
    return {(role, key): round(tokens / calls) for role, key, tokens, calls in store.rows(query)}
