"""What a report adds on request: categories, distributions and items worth reading."""

from itertools import chain

import numpy as np

from scoreyard.reports.aggregate.metric_figures import metric_reports
from scoreyard.reports.aggregate.totals import DatasetScores, dataset_scores, exact, figures, points
from scoreyard.reports.aggregate.values import DatasetValues, Positions, load_categories
from scoreyard.reports.results import CategoryDetails, CategoryReport, HistogramBin, ModelReport
from scoreyard.reports.run.items import first_records
from scoreyard.spec.plan import Plan
from scoreyard.stats.sampling import Floats
from scoreyard.store.database import Store
from scoreyard.store.runs import Run

_BINS, _EXAMPLES = 10, 3
_MOST_CATEGORIES = 500


def add_details(
    store: Store,
    run: Run,
    plan: Plan,
    datasets: list[DatasetValues],
    scores: list[list[DatasetScores]],
    models: dict[str, ModelReport],
    for_tables: bool,
) -> None:
    """Add categories, distributions and examples to each dataset of each of the `models`."""
    for place, dataset in enumerate(datasets):
        categories = load_categories(store, dataset.plan)
        # A column with a different value on nearly every row is no grouping.
        largest = sorted(categories, key=lambda name: -len(categories[name]))[:_MOST_CATEGORIES]
        parts = {name: dataset.part(categories[name]) for name in sorted(largest)}
        by_item = [own[place].item_scores() for own in scores]
        examples = [_examples(dataset, model, own) for model, own in enumerate(by_item)]
        wanted = {(at, n) for n, kinds in enumerate(examples) for at in chain(*kinds.values())}
        records = first_records(store, run, plan, place, wanted)
        for model, planned in enumerate(plan.models):
            entry = models[planned.name]["datasets"][dataset.plan.name]
            entry["categories"] = {
                name: _category(part, model, len(categories[name]), for_tables)
                for name, part in parts.items()
            }
            entry["categories_left_out"] = len(categories) - len(parts)
            for number, metric in enumerate(dataset.plan.metrics):
                bins = _distribution(dataset.of(model, number), metric.scale)
                entry["metrics"][metric.name]["distribution"] = bins
            entry["examples"] = {
                kind: [
                    {**records[at, model], "score": points(float(by_item[model][at]))}
                    for at in chosen
                    if (at, model) in records
                ]
                for kind, chosen in examples[model].items()
            }


def _category(part: DatasetValues, model: int, items: int, for_tables: bool) -> CategoryReport:
    scores = dataset_scores(part, model)
    details: CategoryDetails = (
        {} if for_tables else {"metrics": metric_reports(part, model, scores)}
    )
    return {**figures([scores.alone()]), **details, "items": items}


def _distribution(values: Floats, scale: tuple[float, float]) -> list[HistogramBin]:
    """Count each value if there are few, and otherwise equal bins of the scale."""
    scored = values[~np.isnan(values)]
    lows, counts = np.unique(scored, return_counts=True)
    highs = lows
    if len(lows) > _BINS + 1:
        edges = [exact(edge) for edge in np.linspace(*scale, _BINS + 1).tolist()]
        counts, lows, highs = np.histogram(scored, edges)[0], *np.array([edges[:-1], edges[1:]])
    bins = zip(lows.tolist(), highs.tolist(), counts.tolist(), strict=True)
    return [{"low": low, "high": high, "count": count} for low, high, count in bins]


def _examples(dataset: DatasetValues, model: int, scores: Floats) -> dict[str, list[int]]:
    """Return the positions of the best, worst and borderline items.

    A borderline item lies within a tenth of the scale of a threshold, and not at an end.
    """
    distances = np.full(len(scores), np.nan)
    for place, metric in enumerate(dataset.plan.metrics):
        if metric.threshold is not None:
            (low, high), values = metric.scale, dataset.of(model, place).mean(axis=1)
            gaps = np.abs(values - metric.threshold) / (high - low)
            near = (gaps <= 0.1) & (values > low) & (values < high)
            distances = np.fmin(distances, np.where(near, gaps, np.nan))
    distances[np.isnan(scores)] = np.nan
    return {
        "best": lowest(np.where(scores > 0, -scores, np.nan), _EXAMPLES).tolist(),
        "worst": lowest(np.where(scores < 1 - 1e-9, scores, np.nan), _EXAMPLES).tolist(),
        "borderline": lowest(distances, _EXAMPLES).tolist(),
    }


def lowest(keys: Floats, count: int) -> Positions:
    """Return the positions of the lowest keys, passing over NaN."""
    order = np.argsort(keys, kind="stable")[:count]
    return order.compress(~np.isnan(keys[order]))
