"""How far a review has come, and how well its labellers agree."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from scoreyard.reports.aggregate.totals import points
from scoreyard.review.reviews import Review, open_reviews
from scoreyard.stats.audit import agreement, krippendorff_alpha
from scoreyard.stats.estimates import Estimate
from scoreyard.store import labels
from scoreyard.store.database import Store
from scoreyard.store.runs import Run

Votes = dict[tuple[int, int, int], dict[str, str]]
"""By position, model and sample: each labeller's label."""


def read_votes(review: Review) -> Votes:
    """Return all the labels given in a review, by response and labeller."""
    votes: Votes = defaultdict(dict)
    for position, model, sample, labeller, label in labels.read_labels(review.store, review.key):
        votes[position, model, sample][labeller] = label
    return votes


def review_progress(review: Review) -> dict[str, Any]:
    """Return a review's task counts and agreement. It names no model, so labellers may see it."""
    review.add_new_tasks()
    votes = read_votes(review)
    counts = Counter(labeller for own in votes.values() for labeller in own)
    return {
        "metric": review.name,
        "audit": review.is_audit,
        "labels": review.label_values,
        "guideline": review.planned.options.get("guideline", ""),
        **labels.count_tasks(review.store, review.key),
        "labellers": dict(counts.most_common()),
        "agreement": _agreement(review, [own for own in votes.values() if len(own) > 1]),
    }


def waiting_reviews(store: Store) -> list[tuple[Run, dict[str, Any]]]:
    """Return the progress of each review that lacks labels, the newest run's first."""
    found = (
        (run, review_progress(review))
        for run in labels.runs_lacking_labels(store)
        for review in open_reviews(store, run)
    )
    return [(run, progress) for run, progress in found if progress["done"] < progress["total"]]


def _agreement(review: Review, shared: list[dict[str, str]]) -> dict[str, Any] | None:
    if not shared:
        return None
    codes = {label: code for code, label in enumerate(review.label_values)}
    table = np.full((len(shared), max(map(len, shared))), np.nan)
    for row, own in zip(table, shared, strict=True):
        row[: len(own)] = [codes[label] for label in own.values()]
    return {**rate(agreement(table), len(shared)), "alpha": krippendorff_alpha(table)}


def rate(found: Estimate | None, responses: int) -> dict[str, Any]:
    """Return an agreement rate as a percentage with its interval, for a report."""
    return {
        "percent": found and points(found.mean),
        "interval": found and [points(found.low), points(found.high)],
        "responses": responses,
    }
