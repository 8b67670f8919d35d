"""Weights and thresholds, changed after a run."""

import math
from collections.abc import Mapping

from scoreyard.core.errors import InputError, suggest
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedMetric
from scoreyard.store.database import Store
from scoreyard.store.runs import Run, load_plan, save_plan

Numbers = Mapping[str, float] | None


def adjusted_plan(store: Store, run: Run, weights: Numbers, thresholds: Numbers = None) -> Plan:
    """Return the run's plan with other weights and thresholds.

    Weights go by `DATASET` or `DATASET.METRIC`, and thresholds by `DATASET.METRIC`.
    """
    plan = load_plan(store, run)
    metrics = {f"{d.name}.{m.name}": m for d in plan.datasets for m in d.metrics}
    targets: dict[str, PlannedDataset | PlannedMetric] = {**metrics}
    targets |= {dataset.name: dataset for dataset in plan.datasets}
    for name, weight in (weights or {}).items():
        if name not in targets:
            raise InputError(
                "There is nothing called {name!r} to weigh. {hint}",
                code="nothing_to_weigh",
                name=name,
                hint=suggest(name, targets),
            )
        if not 0 <= weight < math.inf:
            raise InputError(
                "The weight of {name} must be a number, 0 or more.", code="bad_weight", name=name
            )
        target = targets[name]
        target.weight = float(weight)
        if isinstance(target, PlannedMetric):
            target.options["weight"] = target.weight
    for name, threshold in (thresholds or {}).items():
        if name not in metrics:
            raise InputError(f"There is no metric called {name!r}. {suggest(name, metrics)}")
        low, high = metrics[name].scale
        if not low <= threshold <= high:
            raise InputError(f"The threshold of {name} must lie in {low:g}..{high:g}.")
        metrics[name].threshold = metrics[name].options["threshold"] = float(threshold)
    if weights and not any(d.weight and any(m.weight for m in d.metrics) for d in plan.datasets):
        raise InputError("With these weights nothing would count.", code="zero_weights")
    return plan


def save_weights(store: Store, run: Run, weights: Numbers, thresholds: Numbers = None) -> None:
    """Store weights and thresholds with the run. Leaderboards keep their own."""
    if not (weights or thresholds):
        raise InputError(
            "There is nothing to save. Give a weight or a threshold.", code="nothing_to_save"
        )
    save_plan(store, run, adjusted_plan(store, run, weights, thresholds))
