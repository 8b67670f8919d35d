"""The report of one run."""

import json
from collections import Counter, defaultdict
from typing import cast

import numpy as np

from scoreyard.core.records import decode_response
from scoreyard.core.results import Usage
from scoreyard.core.tuning import collecting_rarely
from scoreyard.reports.aggregate.metric_figures import metric_reports
from scoreyard.reports.aggregate.ranking import rank_models
from scoreyard.reports.aggregate.totals import figures, model_scores
from scoreyard.reports.aggregate.values import DatasetValues, load_values
from scoreyard.reports.aggregate.weights import Numbers, adjusted_plan
from scoreyard.reports.results import (
    DatasetDetails,
    DatasetReport,
    DatasetSummary,
    FailureReason,
    ModelReport,
    Report,
    ResponseCounts,
    RunSummary,
    Spending,
)
from scoreyard.reports.run.details import add_details
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedModel
from scoreyard.store.database import Store
from scoreyard.store.queries.tallies import count_cut_off, count_responses, failure_reasons
from scoreyard.store.results import read_results, read_usages
from scoreyard.store.runs import Run
from scoreyard.store.schema import responses


@collecting_rarely()
def build_report(
    store: Store,
    run: Run,
    weights: Numbers = None,
    thresholds: Numbers = None,
    *,
    details: bool = False,
    for_tables: bool = False,
) -> Report:
    """Compute a run's report from its stored scores.

    `details` adds categories, distributions, and the best, worst and borderline items.
    `for_tables` leaves out each category's metrics, which no table shows and which take longest.
    """
    plan = adjusted_plan(store, run, weights, thresholds)
    datasets, usages = load_values(store, run, plan), read_usages(store, run)
    scores = [model_scores(datasets, place) for place in range(len(plan.models))]
    totals = [figures(own) for own in scores]
    rankings = rank_models(totals, scores)
    cut_off = count_cut_off(store, run)
    answered = count_responses(store, run) if cut_off else Counter()
    reported = _harness_figures(store, run, plan)
    models: dict[str, ModelReport] = {}
    for place, model in enumerate(plan.models):
        parts: dict[str, DatasetReport] = {}
        summed: Counter[str] = Counter()
        for number, (dataset, own) in enumerate(zip(datasets, scores[place], strict=True)):
            counts = _counts(dataset, place, cut_off[number, place], answered[number, place])
            summed.update(counts)
            parts[own.name] = {
                **figures([own.alone()]),
                "metrics": metric_reports(dataset, place, own),
                **_rated(**counts),
                **reported[number, place],
            }
        models[model.name] = {
            **totals[place],
            **_rated(**summed),
            **_spending(model, usages["candidate", model.name]),
            "datasets": parts,
            **rankings[place],
        }
    if details:
        add_details(store, run, plan, datasets, scores, models, for_tables)
    failed = any(dataset.failed.any() for dataset in datasets)
    return {
        **run_summary(run),
        "stopped_early": plan.stopped_early,
        "reused": {"responses": run.reused_responses, "scores": run.reused_scores},
        "datasets": {dataset.name: dataset_summary(dataset) for dataset in plan.datasets},
        "models": models,
        "judges": {j.name: _spending(j, usages["judge", j.name]) for j in plan.judges},
        "failures": cast(list[FailureReason], failure_reasons(store, run, plan)) if failed else [],
    }


def run_summary(run: Run) -> RunSummary:
    """Return `Run.summary` with its type, which the store can't import."""
    return cast(RunSummary, run.summary())


def dataset_summary(dataset: PlannedDataset) -> DatasetSummary:
    """Return a dataset's size and weight, and whether it is a sample."""
    return {"items": dataset.size, "weight": dataset.weight, "limited": dataset.limit is not None}


def _harness_figures(store: Store, run: Run, plan: Plan) -> dict[tuple[int, int], DatasetDetails]:
    """Return all that each harness reported, counted or not, by dataset and model."""
    found: defaultdict[tuple[int, int], DatasetDetails] = defaultdict(DatasetDetails)
    for place, dataset in enumerate(plan.datasets):
        rows = read_results(store, responses, run, place, [0], "body") if dataset.command else ()
        for _, model, _, body in rows:
            found[place, model]["figures"] = (
                json.loads(decode_response(body).output) if body else {}
            )
    return found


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


def _rated(scored: int, failed: int, total: int, cut_off: int, answered: int) -> ResponseCounts:
    rate = cut_off / max(answered, 1)
    return ResponseCounts(
        scored=scored, failed=failed, total=total, cut_off=cut_off, cut_off_rate=rate
    )


def _spending(model: PlannedModel, usage: Usage) -> Spending:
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
