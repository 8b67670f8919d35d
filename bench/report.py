"""Times a report, pages of items and a leaderboard on large runs of made-up scores.

python bench/report.py [--scores N] [--entries N]
"""

import argparse
import os
import tempfile
import time
from functools import partial

import numpy as np

from scoreyard.core.records import Item, Response, Sampling, Score, encode
from scoreyard.core.results import ResponseId, ResultRows
from scoreyard.reports.boards import leaderboards
from scoreyard.reports.compare.comparison import compare_runs
from scoreyard.reports.run.items import page_items
from scoreyard.reports.run.report import build_report
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedGeneration, PlannedMetric, PlannedModel
from scoreyard.store import runs, snapshots
from scoreyard.store.database import Store, open_store
from scoreyard.store.queries.filters import Filter
from scoreyard.store.results import record

BATCH = 5000


def make_run(store: Store, size: int, models: int, metrics: int, seed: int = 0) -> runs.Run:
    """Even metrics are pass or fail, and odd ones continuous. One score in 10,000 has failed."""
    planned = [
        PlannedMetric(f"metric{n}", {"type": "fuzzy"}, f"metric{n}", True, (0, 1), 1, 0.5)
        for n in range(metrics)
    ]
    dataset = PlannedDataset(
        "data", f"{size}", size, 1, planned, [PlannedGeneration([Sampling()])] * models
    )
    candidates = [PlannedModel(f"model{n}", {}, f"model{n}", True) for n in range(models)]
    run = runs.create_run(store, Plan("bench", candidates, [], [dataset]))
    batches = [range(size)[start : start + BATCH] for start in range(0, size, BATCH)]
    snapshots.fill(store, dataset.snapshot, ([item_row(n) for n in batch] for batch in batches))
    random, response = np.random.default_rng(seed), Response("A plausible answer. " * 8)
    for batch in batches:
        values = random.random((len(batch), models, metrics))
        values[..., ::2] = values[..., ::2] < np.linspace(0.5, 0.7, models)[:, None]
        failed = random.random(values.shape) < 1e-4
        results = ResultRows()
        for position, by_model in zip(batch, np.where(failed, None, values).tolist(), strict=True):
            for model, own in enumerate(by_model):
                place = ResponseId(0, position, model, 0)
                results.add_response(place, b"key", response, 0.5)
                for metric, value in enumerate(own):
                    error = "timed out" if value is None else None
                    score = Score(value, error=error, steps={"answer": "A plausible answer."})
                    results.add_score(place, metric, bytes(16), score)
        record(store, run, [results], {})
    runs.finish(store, run, "completed")
    return run


def item_row(number: int) -> snapshots.ItemRow:
    item = Item(f"Question {number}, of an ordinary length?", [f"Answer {number}"])
    return snapshots.ItemRow(number, number, f"topic{number % 50}", None, encode(item))


def measure(name: str, work) -> None:
    """Print the best of three."""
    times = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    print("{:<58}{:7.3f} s {:7.3f} s of CPU".format(name, *np.min(times, axis=0)), flush=True)


def time_runs(store: Store, scores: int) -> None:
    for models, metrics in ((4, 2), (50, 2), (1, 1)):
        size = scores // models // metrics
        run = make_run(store, size, models, metrics)
        shape = f"{size:,} items x {models} models x {metrics} metrics"
        measure(f"report, {shape}", partial(build_report, store, run))
        if models == 4:
            measure("  with details", partial(build_report, store, run, details=True))
            measure("  compare all pairs", partial(compare_runs, store, run.id))
    pages = {
        "first": (Filter(), None),
        "last": (Filter(), f"0-{size - 50}-0-0"),
        "one category": (Filter(category="topic7"), None),
        "failed": (Filter(failed=True), None),
        "not passed": (Filter(passed=False), None),
        "search with no match": (Filter(search="nowhere"), None),
    }
    for name, (where, cursor) in pages.items():
        measure(f"  page of items, {name}", partial(page_items, store, run, where, cursor=cursor))


def time_board(store: Store, entries: int) -> None:
    leaderboards.create_board(store, "bench", make_run(store, 100, 1, 2))
    for seed in range(1, entries):
        leaderboards.add_run(store, "bench", make_run(store, 100, 1, 2, seed))
    measure(f"leaderboard of {entries:,} runs", partial(leaderboards.show_board, store, "bench"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scores", type=int, default=1_000_000)
    parser.add_argument("--entries", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["SCOREYARD_HOME"] = home
        os.environ.pop("SCOREYARD_DATABASE_URL", None)
        time_runs(open_store(), options.scores)
        time_board(open_store(), options.entries)


if __name__ == "__main__":
    main()
