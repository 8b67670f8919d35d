"""One model's figures on one dataset, metric by metric."""

from typing import cast

import numpy as np

from scoreyard.reports.aggregate.totals import DatasetScores, exact, figures
from scoreyard.reports.aggregate.values import DatasetValues
from scoreyard.reports.results import Figures, MetricDetails, MetricReport
from scoreyard.scoring.registry import build_metric


def metric_reports(
    dataset: DatasetValues, model: int, scores: DatasetScores
) -> dict[str, MetricReport]:
    """Return the figures of each of the dataset's metrics, by name."""
    return {
        name: _metric(dataset, model, place, figures([scores.alone(place)]))
        for place, name in enumerate(scores.metrics)
    }


def _metric(dataset: DatasetValues, model: int, place: int, totals: Figures) -> MetricReport:
    metric, values = dataset.plan.metrics[place], dataset.of(model, place)
    scored, (low, high) = values[~np.isnan(values)], metric.scale
    score, threshold = totals["score"], metric.threshold
    return {
        "mean": None if score is None else exact(low + score / 100 * (high - low)),
        **totals,
        "pass_rate": (
            float(np.mean(scored >= threshold)) if threshold is not None and scored.size else None
        ),
        "scored": scored.size,
        "failed": int(dataset.failed[model, place].sum()),
        "total": values.size,
        "weight": metric.weight,
        "threshold": threshold,
        "scale": [low, high],
        **_details(dataset, model, place),
    }


def _details(dataset: DatasetValues, model: int, place: int) -> MetricDetails:
    labels, counts = dataset.labels.get((model, place)), dataset.counts.get((model, place))
    details: MetricDetails = {}
    if labels:
        details["labels"] = dict(sorted(labels.items(), key=lambda pair: (-pair[1], pair[0])))
    if labels or counts:
        metric = build_metric(dataset.plan.metrics[place].options)
        details |= cast(MetricDetails, metric.figures(labels or {}, counts or []))
    return details
