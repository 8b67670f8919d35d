"""The report of one run."""

import json
from collections import Counter
from typing import Any

import numpy as np

from scoreyard.core.records import decode_response
from scoreyard.core.results import Usage
from scoreyard.core.tuning import collecting_rarely
from scoreyard.reports.aggregate.metric_figures import dataset_figures
from scoreyard.reports.aggregate.ranking import add_ranks
from scoreyard.reports.aggregate.totals import figures, sheets_of
from scoreyard.reports.aggregate.values import DatasetValues, load_values
from scoreyard.reports.aggregate.weights import Numbers, adjusted_plan
from scoreyard.reports.run.details import add_details
from scoreyard.spec.plan import Plan, PlannedModel
from scoreyard.store.database import Store
from scoreyard.store.results import read_results, read_usages
from scoreyard.store.runs import Run
from scoreyard.store.schema import responses
from scoreyard.store.tallies import count_cut_off, count_responses, failure_reasons


@collecting_rarely()
def build_report(
    store: Store,
    run: Run,
    weights: Numbers = None,
    thresholds: Numbers = None,
    *,
    details: bool = False,
    for_tables: bool = False,
) -> dict[str, Any]:
    """`details` adds categories, distributions, and the best, worst and borderline items.

    `for_tables` leaves out each category's metrics, which no table shows and which take longest.
    """
    plan = adjusted_plan(store, run, weights, thresholds)
    datasets, usages = load_values(store, run, plan), read_usages(store, run)
    sheets = [sheets_of(datasets, place) for place in range(len(plan.models))]
    cut_off = count_cut_off(store, run)
    answered = count_responses(store, run) if cut_off else Counter()
    models = {}
    for place, (model, own) in enumerate(zip(plan.models, sheets, strict=True)):
        entries, counts = {}, []
        for number, (dataset, sheet) in enumerate(zip(datasets, own, strict=True)):
            cell = number, place
            counts.append(_counts(dataset, place, cut_off[cell], answered[cell]))
            entries[sheet.name] = dataset_figures(dataset, place, sheet) | _rated(counts[-1])
        summed = {name: sum(count[name] for count in counts) for name in counts[0]}
        spent = _spending(model, usages["candidate", model.name])
        models[model.name] = {**figures(own), **_rated(summed), **spent, "datasets": entries}
    _add_harness_figures(store, run, plan, models)
    add_ranks(list(models.values()), sheets)
    if details:
        add_details(store, run, plan, datasets, sheets, models, for_tables)
    failed = any(dataset.failed.any() for dataset in datasets)
    return {
        **run.summary(),
        "stopped_early": plan.stopped_early,
        "reused": {"responses": run.reused_responses, "scores": run.reused_scores},
        "datasets": {
            d.name: {"items": d.size, "weight": d.weight, "limited": d.limit is not None}
            for d in plan.datasets
        },
        "models": models,
        "judges": {j.name: _spending(j, usages["judge", j.name]) for j in plan.judges},
        "failures": failure_reasons(store, run, plan) if failed else [],
    }


def _add_harness_figures(store: Store, run: Run, plan: Plan, models: dict[str, Any]) -> None:
    """Add all that each harness reported, whether or not a metric counts it."""
    for place, dataset in enumerate(plan.datasets):
        rows = read_results(store, responses, run, place, [0], "body") if dataset.command else ()
        for _, model, _, body in rows:
            entry = models[plan.models[model].name]["datasets"][dataset.name]
            entry["figures"] = json.loads(decode_response(body).output) if body else {}


def _counts(dataset: DatasetValues, model: int, cut_off: int, answered: int) -> dict[str, int]:
    """A response is scored once all its metrics are, and failed once any has failed."""
    samples = dataset.plan.samples(model)
    unscored = np.isnan(dataset.values[model, :, :, :samples]).any(axis=0)
    return {
        "scored": int(unscored.size - unscored.sum()),
        "failed": int(dataset.failed[model].any(axis=0).sum()),
        "total": int(unscored.size),
        "cut_off": cut_off,
        "answered": answered,
    }


def _rated(counts: dict[str, int]) -> dict[str, Any]:
    shown = {name: count for name, count in counts.items() if name != "answered"}
    return {**shown, "cut_off_rate": counts["cut_off"] / max(counts["answered"], 1)}


def _spending(model: PlannedModel, usage: Usage) -> dict[str, Any]:
    return {
        "cost": model.cost(usage.input_tokens, usage.output_tokens),
        "usage": {
            "calls": usage.calls,
            "retries": usage.retries,
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "mean_latency": usage.seconds / usage.calls if usage.calls else None,
            "gpu_hours": usage.gpu_seconds / 3600,
        },
    }
