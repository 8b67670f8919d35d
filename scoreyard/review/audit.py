"""Checks a judge against people's labels on a random sample of what it judged."""

from typing import Any

import numpy as np

from scoreyard.core.errors import InputError
from scoreyard.core.keys import digest
from scoreyard.core.results import ResponseId
from scoreyard.reports.aggregate.totals import dataset_scores, described, figures
from scoreyard.reports.aggregate.values import load_values
from scoreyard.review.progress import rate, read_votes, review_progress
from scoreyard.review.reviews import Review
from scoreyard.stats.audit import agreement, cohen_kappa, confusion, corrected_score
from scoreyard.store import labels
from scoreyard.store.labels import read_verdicts

_MOST_OVERLAP = 20


def draw_sample(review: Review, size: int, seed: int = 0, overlap: int = 1) -> None:
    """Draw `size` judged items of each model. A larger size with the same seed adds to them."""
    if size < 1 or not 1 <= overlap <= _MOST_OVERLAP:
        raise InputError(
            "Draw at least 1 item, for 1 to {limit} people each.",
            code="bad_audit_size",
            limit=_MOST_OVERLAP,
        )
    drawn: dict[int, dict[int, ResponseId]] = {}
    judged = read_verdicts(review.store, review.key)
    for place in sorted(judged, key=lambda place: digest(seed, *place)):
        drawn.setdefault(place.model, {}).setdefault(place.position, place)
    if not drawn:
        raise InputError(
            "The judge has scored nothing in {metric}.", code="nothing_to_audit", metric=review.name
        )
    # Items are drawn apart from their samples, so that one with fewer scored is no less likely.
    wanted = {
        own[position]: overlap
        for model, own in drawn.items()
        for position in sorted(own, key=lambda position: digest(seed, model, position))[:size]
    }
    labels.add_tasks(review.store, review.run, review.key, wanted, {})


def audit_report(review: Review) -> dict[str, Any]:
    """Return the judge's agreement with the labels so far, and each model's corrected score."""
    verdicts, votes = read_verdicts(review.store, review.key), read_votes(review)
    people = {
        ResponseId(review.key.dataset, *at): review.conclude(list(own.values()))
        for at, own in votes.items()
    }
    return {
        "run": review.run.id,
        **review_progress(review),
        "judge": _judge_figures(review, [(verdicts[at], own) for at, own in people.items()]),
        "models": _scores(review, {place: value for place, (value, _) in people.items()}),
    }


ValueAndLabel = tuple[float, str | None]


def _judge_figures(
    review: Review, pairs: list[tuple[ValueAndLabel, ValueAndLabel]]
) -> dict[str, Any]:
    """Return agreement, kappa and the confusion matrix, which all leave out tied votes."""
    names, values = list(review.label_values), np.array(list(review.label_values.values()))
    numeric = "labels" not in review.planned.options

    def code(value: float, label: str | None) -> float:
        if numeric:
            return float(np.abs(values - value).argmin())
        return names.index(label) if label in names else np.nan

    coded = np.array([[code(*side) for side in pair] for pair in pairs]).reshape(-1, 2)
    coded = coded[~np.isnan(coded).any(axis=1)]
    counts, found = np.zeros((len(names), len(names)), dtype=int), confusion(*coded.T)
    used = np.array(found.labels, dtype=int)
    counts[np.ix_(used, used)] = found.counts
    passing = None
    if (threshold := review.planned.threshold) is not None and pairs:
        passed = [[value >= threshold for value, _ in pair] for pair in pairs]
        passing = rate(agreement(passed), len(pairs))
    return {
        "agreement": rate(agreement(coded), len(coded)) if len(coded) else None,
        "pass_agreement": passing,
        "kappa": cohen_kappa(*coded.T),
        "confusion": {"labels": names, "counts": counts.tolist()},
    }


def _scores(review: Review, people: dict[ResponseId, float]) -> dict[str, dict[str, Any]]:
    dataset = load_values(review.store, review.run, review.plan)[review.key.dataset]
    (low, high), models = review.planned.scale, {}
    for model, planned in enumerate(review.plan.models):
        model_scores = dataset_scores(dataset, model).alone(review.key.metric)
        sums, counts = np.zeros((2, review.dataset.size))
        for place, value in people.items():
            if place.model == model:
                sums[place.position] += (value - low) / (high - low)
                counts[place.position] += 1
        human = sums / np.where(counts > 0, counts, np.nan)
        models[planned.name] = {
            "labelled": int(np.count_nonzero(counts)),
            "judged": figures([model_scores]),
            "corrected": described(corrected_score(model_scores.values[:, 0], human)),
        }
    return models
