"""One model's figures on one dataset, metric by metric."""

from typing import Any

import numpy as np

from scoreyard.reports.aggregate.totals import DatasetScores, exact, figures
from scoreyard.reports.aggregate.values import DatasetValues
from scoreyard.scoring.registry import build_metric


def dataset_figures(dataset: DatasetValues, model: int, sheet: DatasetScores) -> dict[str, Any]:
    metrics = {
        name: _metric(dataset, model, place, figures([sheet.alone(place)]))
        for place, name in enumerate(sheet.metrics)
    }
    return {**figures([sheet.alone()]), "metrics": metrics}


def _metric(
    dataset: DatasetValues, model: int, place: int, totals: dict[str, Any]
) -> dict[str, Any]:
    metric, values, cell = dataset.plan.metrics[place], dataset.of(model, place), (model, place)
    scored, (low, high) = values[~np.isnan(values)], metric.scale
    score, threshold = totals["score"], metric.threshold
    entry = {
        "mean": None if score is None else exact(low + score / 100 * (high - low)),
        **totals,
        "pass_rate": (
            float(np.mean(scored >= threshold)) if threshold is not None and scored.size else None
        ),
        "scored": scored.size,
        "failed": int(dataset.failed[cell].sum()),
        "total": values.size,
        "weight": metric.weight,
        "threshold": threshold,
        "scale": [low, high],
    }
    labels, counts = dataset.labels.get(cell), dataset.counts.get(cell)
    if labels:
        entry["labels"] = dict(sorted(labels.items(), key=lambda pair: (-pair[1], pair[0])))
    if labels or counts:
        entry |= build_metric(metric.options).figures(labels or {}, counts or [])
    return entry
