"""Results that were never stored, in the form that stored ones are listed in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from scoreyard.core.records import decode_item, decode_response
from scoreyard.core.results import ResultRows
from scoreyard.reports.results import MetricResult, ResponseRecord
from scoreyard.reports.run.items import describe_response, describe_score
from scoreyard.spec.plan import Plan


def preview_records(
    plan: Plan, place: int, rows: Sequence[Sequence[Any]], results: ResultRows
) -> Iterator[ResponseRecord]:
    """Yield each response to the item `rows` of the dataset at `place`, with its scores."""
    dataset, items = plan.datasets[place], {row[0]: row for row in rows}
    scores: defaultdict[tuple[Any, ...], dict[str, MetricResult]] = defaultdict(dict)
    for *at, metric, _, value, label, _, error, steps in sorted(results.scores):
        planned = dataset.metrics[metric]
        scores[tuple(at)][planned.name] = describe_score(planned, value, label, error, steps)
    for *at, _, _, _, error, body in sorted(results.responses):
        _, position, model, sample = at
        _, number, _, _, item = items[position]
        yield {
            "model": plan.models[model].name,
            "dataset": dataset.name,
            "index": number,
            "sample": sample,
            **describe_response(decode_item(item), body and decode_response(body)),
            "error": error,
            "metrics": scores[tuple(at)],
        }
