"""A run's responses, each with its item and its scores."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, Literal

import msgspec

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item, Response, decode_item, decode_response
from scoreyard.core.results import ResponseId
from scoreyard.reports.results import ItemPage, ItemRecord, MetricResult, ResponseTexts
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedMetric
from scoreyard.store import schema
from scoreyard.store.database import Store
from scoreyard.store.queries.filters import ALL, Filter
from scoreyard.store.results import read_results
from scoreyard.store.runs import Run, load_plan
from scoreyard.store.snapshots import read_items, require

Found = tuple[ResponseId, Item, ItemRecord]

_RESPONSES_A_READ, _RESPONSES_A_SEARCH = 1000, 16_000
_LARGEST_PAGE = 1000
_START = ResponseId(0, 0, 0, 0)


def list_items(store: Store, run: Run, where: Filter = ALL) -> Iterator[ItemRecord]:
    """Yield one record for each stored response, in dataset order."""
    return (record for _, _, record in walk(store, run, load_plan(store, run), where))


def walk(store: Store, run: Run, plan: Plan, where: Filter) -> Iterator[Found]:
    """Yield each matching response's id, item and record, in dataset order."""
    where.check(plan)
    steps = _steps(store, run, plan, where, _START, _RESPONSES_A_READ)
    return (found for batch, _ in steps for found in batch)


def page_items(
    store: Store,
    run: Run,
    where: Filter = ALL,
    *,
    cursor: str | None = None,
    limit: int = 50,
    seconds: float | None = 0.12,
) -> ItemPage:
    """Return up to `limit` matching responses, from `cursor` on.

    A search that has taken `seconds` returns what it has, so a short page need not be the last.
    """
    if not 1 <= limit <= _LARGEST_PAGE:
        raise InputError(f"A page holds from 1 to {_LARGEST_PAGE} items.")
    plan, deadline = load_plan(store, run), time.monotonic() + (seconds or math.inf)
    where.check(plan)
    page: list[Found] = []
    following = None
    for batch, rest in _steps(store, run, plan, where, _read_cursor(cursor), limit + 1):
        page += batch
        if len(page) > limit or time.monotonic() > deadline:
            following = page[limit][0] if len(page) > limit else rest
            break
    return {
        "items": [record for _, _, record in page[:limit]],
        "next": "-".join(map(str, following)) if following else None,
    }


def _read_cursor(cursor: str | None) -> ResponseId:
    parts = (cursor or "0-0-0-0").split("-")
    if len(parts) != 4 or not all(part.isdecimal() and len(part) < 10 for part in parts):
        raise InputError("This is not a cursor. Give the `next` of the page before.")
    return ResponseId(*map(int, parts))


def _steps(
    store: Store, run: Run, plan: Plan, where: Filter, start: ResponseId, size: int
) -> Iterator[tuple[list[Found], ResponseId]]:
    """Yield up to `size` matches at a time, each time with the place to go on from."""
    for number, dataset in enumerate(plan.datasets):
        if number < start.dataset or not where.covers(dataset):
            continue
        width = dataset.responses_an_item
        at = max(start, ResponseId(number, 0, 0, 0))
        while at.position < dataset.size:
            # A window bounds the work of each query, however rare the matches are.
            stop = at.position + max(1, _RESPONSES_A_SEARCH // width)
            query = where.places(run, plan, at, stop).limit(size + 1)
            places = [ResponseId(number, *row) for row in store.rows(query)]
            at = places.pop() if len(places) > size else ResponseId(number, stop, 0, 0)
            found = _read(store, run, plan, places)
            yield [each for each in found if where.finds(each[2])], at


def item_records(
    store: Store, run: Run, plan: Plan, dataset: int, model: int, positions: Sequence[int]
) -> dict[int, ItemRecord]:
    """Return one response to each of these items, the first that is stored, in the order given."""
    found = first_records(store, run, plan, dataset, [(each, model) for each in positions])
    return {position: record for (position, _), record in found.items()}


def first_records(
    store: Store, run: Run, plan: Plan, dataset: int, wanted: Iterable[tuple[int, int]]
) -> dict[tuple[int, int], ItemRecord]:
    """Return the first stored response for each pair of a position and a model, in one read."""
    samples = plan.datasets[dataset].samples
    places = [
        ResponseId(dataset, at, model, n) for at, model in wanted for n in range(samples(model))
    ]
    stored = _read(store, run, plan, places)
    by_pair = groupby(stored, lambda found: (found[0].position, found[0].model))
    return {pair: next(found)[2] for pair, found in by_pair}


def _read(store: Store, run: Run, plan: Plan, places: list[ResponseId]) -> Iterator[Found]:
    """Read the responses with these ids, which must all be of one dataset."""
    if not places:
        return
    number, listed = places[0].dataset, sorted({place.position for place in places})
    dataset, span = plan.datasets[number], range(listed[0], listed[-1] + 1)
    positions = span if len(span) == len(listed) else listed  # A range makes a cheaper query.
    rows = read_items(store, dataset.snapshot, positions)
    items = {row.position: (row.number, decode_item(row.body)) for row in rows}
    stored = read_results(store, schema.responses, run, number, positions, "body", "error")
    responses = {row[:3]: row[3:] for row in stored}
    scores: defaultdict[tuple[int, ...], list[Any]] = defaultdict(list)
    columns = "metric", "value", "label", "error", "steps"
    for row in read_results(store, schema.scores, run, number, positions, *columns):
        scores[row[:3]].append(row[3:])
    for place in places:
        if place[1:] not in responses:
            continue
        (index, item), (body, error) = items[place.position], responses[place[1:]]
        metrics = {
            dataset.metrics[metric].name: describe_score(dataset.metrics[metric], *score)
            for metric, *score in sorted(scores[place[1:]])
        }
        record: ItemRecord = {
            "model": plan.models[place.model].name,
            "dataset": dataset.name,
            "index": index,
            "sample": place.sample,
            "status": _status(metrics, len(dataset.metrics)),
            **describe_response(item, None if body is None else decode_response(body)),
            "error": error,
            "metrics": metrics,
        }
        yield place, item, record


def _status(
    metrics: dict[str, MetricResult], expected: int
) -> Literal["done", "failed", "inferred"]:
    if any(score["value"] is None for score in metrics.values()):
        return "failed"
    return "done" if len(metrics) == expected else "inferred"


def describe_response(item: Item, response: Response | None) -> ResponseTexts:
    """Return the texts of an item and its response, which is None if the call failed."""
    record: ResponseTexts = {
        "prompt": item.prompt,
        "completion": item.completion,
        "category": item.category,
        "output": response.output if response else None,
        "reasoning": response.reasoning if response else None,
        "cut_off": bool(response and response.cut_off),
    }
    if len(item.references) > 1:
        record["references"] = item.references
    for name in ("earlier", "tool_calls", "probabilities"):
        if value := getattr(response, name, None):
            record[name] = msgspec.to_builtins(value)
    return record


def describe_score(
    metric: PlannedMetric,
    value: float | None,
    label: str | None,
    error: str | None,
    steps: str | None,
) -> MetricResult:
    """Return a stored score with its steps decoded, and whether it met the threshold."""
    passed = None if value is None or metric.threshold is None else value >= metric.threshold
    decoded = msgspec.json.decode(steps) if steps else {}
    return {"value": value, "label": label, "passed": passed, "error": error, "steps": decoded}


def stored_items(store: Store, dataset: PlannedDataset) -> Iterator[Item]:
    """Yield a dataset's items from the copy that the store keeps."""
    require(store, dataset.snapshot)
    for start in range(0, dataset.size, _RESPONSES_A_READ):
        rows = read_items(store, dataset.snapshot, range(start, start + _RESPONSES_A_READ))
        yield from (decode_item(row.body) for row in rows)
