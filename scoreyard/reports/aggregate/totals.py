"""Item scores to totals. Every interface gets its figures from here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoreyard.core.errors import InputError, suggest
from scoreyard.reports.aggregate.values import DatasetValues, Positions
from scoreyard.reports.results import Figures, ScoreEstimate
from scoreyard.stats.estimates import Estimate, Stratum, estimate
from scoreyard.stats.reducers import reducer
from scoreyard.stats.sampling import Floats, total


@dataclass(frozen=True)
class DatasetScores:
    """One model's results on one dataset: items x metrics on 0..1, with the samples reduced."""

    name: str
    metrics: list[str]
    metric_weights: list[float]
    weight: float
    groups: Positions | None
    values: Floats
    floor: Floats
    """The values if every unscored response got the lowest score."""
    ceiling: Floats
    unscored: list[int]
    """How many responses each metric lacks."""

    def stratum(self, values: Floats) -> Stratum:
        """Return `values`, `floor` or `ceiling` with the weights, as `stats` takes them."""
        return Stratum(values, self.metric_weights, self.weight, self.groups)

    def alone(self, metric: int | None = None) -> DatasetScores:
        """Return this dataset, or one of its metrics, to be totalled whatever its weight."""
        kept = slice(None) if metric is None else slice(metric, metric + 1)
        weights = self.metric_weights if metric is None else [1.0]
        values, floor, ceiling = (v[:, kept] for v in (self.values, self.floor, self.ceiling))
        names, unscored = self.metrics[kept], self.unscored[kept]
        return DatasetScores(
            self.name, names, weights, 1.0, self.groups, values, floor, ceiling, unscored
        )

    def item_scores(self) -> Floats:
        """Return each item's weighted score, or NaN if a metric that counts is unscored."""
        weights = np.array(self.metric_weights) if any(self.metric_weights) else 1.0
        weights = np.broadcast_to(weights, len(self.metrics))
        scores: Floats = self.values[:, weights > 0] @ weights[weights > 0] / weights.sum()
        return scores


def dataset_scores(dataset: DatasetValues, model: int) -> DatasetScores:
    """Scale one model's values to 0..1, and reduce each item's samples to one value."""
    plan = dataset.plan
    unscored = [int(np.isnan(dataset.of(model, n)).sum()) for n in range(len(plan.metrics))]
    tables = np.empty((3 if any(unscored) else 1, len(plan.metrics), dataset.values.shape[2]))
    for place, metric in enumerate(plan.metrics):
        scaled, reduce = _scaled(dataset, model, place), reducer(metric.reduce)
        tables[0, place] = reduce(scaled)
        if any(unscored):
            tables[1:, place] = reduce.bounds(scaled)
    values, floor, ceiling = (table.T for table in (tables if any(unscored) else [tables[0]] * 3))
    names, weights = [m.name for m in plan.metrics], [m.weight for m in plan.metrics]
    return DatasetScores(
        plan.name, names, weights, plan.weight, dataset.groups, values, floor, ceiling, unscored
    )


def _scaled(dataset: DatasetValues, model: int, metric: int) -> Floats:
    """Return items x samples on 0..1."""
    low, high = dataset.plan.metrics[metric].scale
    scaled = dataset.of(model, metric) - low
    scaled /= high - low
    return scaled


def model_scores(datasets: Sequence[DatasetValues], model: int) -> list[DatasetScores]:
    """Return one model's scores on each dataset."""
    return [dataset_scores(dataset, model) for dataset in datasets]


def scopes(scores: Sequence[DatasetScores]) -> dict[str, list[DatasetScores]]:
    """Return all that has a score: "" for the total, each `DATASET` and each `DATASET.METRIC`."""
    found = {"": list(scores)}
    for part in scores:
        found[part.name] = [part.alone()]
        for place, metric in enumerate(part.metrics):
            found.setdefault(f"{part.name}.{metric}", [part.alone(place)])
    return found


def scope(scores: Sequence[DatasetScores], name: str) -> list[DatasetScores]:
    """Return the one of `scopes` that has this name, or raise `InputError`."""
    if name not in (known := scopes(scores)):
        raise InputError(f"There is no score called {name!r}. {suggest(name, filter(None, known))}")
    return known[name]


def strata(scores: Sequence[DatasetScores]) -> list[Stratum]:
    """Return the scored values with their weights, as `stats` takes them."""
    return [part.stratum(part.values) for part in scores]


def extremes(scores: Sequence[DatasetScores]) -> tuple[list[Stratum], list[Stratum]]:
    """Return the worst and the best that the results can become."""
    return [s.stratum(s.floor) for s in scores], [s.stratum(s.ceiling) for s in scores]


def is_complete(scores: Sequence[DatasetScores]) -> bool:
    """Return whether every response has a score on every metric."""
    return not any(any(part.unscored) for part in scores)


def figures(scores: Sequence[DatasetScores]) -> Figures:
    """Return the score, its interval, and the range that unscored responses leave open."""
    found, complete = estimate(strata(scores)), is_complete(scores)
    ends = [found, found] if complete else [total(end) for end in extremes(scores)]
    span = [points(end.mean) for end in ends if end] or [0.0, 100.0]
    return {**described(found), "complete": complete, "range": span}


def described(found: Estimate | None) -> ScoreEstimate:
    """Convert an estimate on 0..1 to a score and an interval in points."""
    if found is None:
        return {"score": None, "interval": None}
    return {"score": points(found.mean), "interval": [points(found.low), points(found.high)]}


def estimate_of(entry: ScoreEstimate) -> Estimate | None:
    """Convert a score in points back to an estimate on 0..1."""
    if entry["score"] is None or entry["interval"] is None:
        return None
    return Estimate(*(value / 100 for value in (entry["score"], *entry["interval"])))


def points(share: float) -> float:
    """Convert 0..1 to 0..100."""
    return exact(100 * share)


def exact(value: float) -> float:
    """Undo the rounding errors that make 57 of 100 come out as 56.99999999999999."""
    short = round(value, 6)
    return short + 0.0 if abs(short - value) <= 1e-14 * max(abs(value), 1.0) else value
