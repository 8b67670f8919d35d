"""Counts that a report needs beside the scores."""

from collections import Counter
from typing import Any

import sqlalchemy as sql

from scoreyard.spec.plan import Plan
from scoreyard.store.database import Store
from scoreyard.store.runs import Run
from scoreyard.store.schema import responses, scores

_MOST_REASONS = 10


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
