"""Measures how many responses a second one driver can hand out and store.

    python bench/writer.py [BASE_URL]

Stand-ins for 64 workers have their results ready at once, and only the driver's side is timed. Set
SCOREYARD_DATABASE_URL to time a scratch PostgreSQL database. With BASE_URL, an endpoint that serves
the model `candidate`, it also takes the driver's CPU time in a real run on Ray.
"""

import asyncio
import os
import pickle
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from made_up import rows, save

from scoreyard.core.records import Response, Score
from scoreyard.core.results import ResponseId, ResultRows, Usage
from scoreyard.core.tuning import tune_process
from scoreyard.runs import commands
from scoreyard.runs.control import RunControl, RunObserver
from scoreyard.runs.driver.driver import Driver
from scoreyard.runs.protocol import ResultBatch, Scope
from scoreyard.store import runs
from scoreyard.store.database import open_store

WORKERS = 64
# Responses, the characters of each, its scores, and the responses in a delivery.
CASES = [(200_000, 600, 1, 128), (50_000, 600, 1, 8), (50_000, 20_000, 3, 128)]


def plan(folder, count, metrics, base_url="http://127.0.0.1:1/v1"):
    table = ({"prompt": row["prompt"], "completion": "42"} for row in rows(count, sentences=0))
    checks = {f"metric{n}": {"type": "match", "op": "contains"} for n in range(metrics)}
    spec = {
        "models": {"candidate": {"base_url": base_url, "max_concurrency": 64}},
        "datasets": {"data": {"path": str(save(folder / "data.jsonl", table)), "metrics": checks}},
    }
    return commands.plan_run(open_store(), spec, None, None, True)


def result_batch(shard, start, size, response, metrics):
    results = ResultRows()
    for work in shard.work[start : start + size]:
        place = ResponseId(0, work.position, 0, 0)
        results.add_response(place, os.urandom(16), response, 1.0)
        for metric in range(metrics):
            results.add_score(place, metric, os.urandom(16), Score(1.0, steps={"answer": "42"}))
        results.inferred += 1
        results.ended["candidate", "done"] += 1
    usages = {("candidate", "candidate"): Usage(results.inferred)}
    return pickle.dumps(ResultBatch("worker", {shard.attempt: results}, usages, [], [], None))


async def saturate(folder, count, characters, metrics, size):
    store, prepared = open_store(), plan(folder, count, metrics)
    run = commands.enqueue(store, prepared)
    runs.take_over(store, run)
    driver = Driver(store, run, prepared.plan, RunControl(), RunObserver())
    numbers, _ = driver.divide(Scope.whole(prepared.plan), WORKERS)
    # Random, since PostgreSQL would compress a repeated text away.
    response, busy = Response(os.urandom(characters // 2).hex()), 0.0
    for first in numbers[::WORKERS]:
        started = time.perf_counter()
        shards = [await driver.fetch(number) for number in numbers[first : first + WORKERS]]
        pickle.dumps(shards)
        busy += time.perf_counter() - started
        for start in range(0, len(shards[0].work), size):
            sent = [result_batch(shard, start, size, response, metrics) for shard in shards]
            started = time.perf_counter()
            for message in sent:
                await driver.deliver(pickle.loads(message))
            busy += time.perf_counter() - started
    assert run.done == count, driver.control.reason
    runs.finish(store, run, "completed")
    runs.delete_run(store, run)
    shape = f"{characters:,} characters, {metrics} scores, {size} a delivery"
    print(f"{shape:<50}{count / busy:8,.0f} responses a second", flush=True)


class Meter(RunObserver):
    def __init__(self):
        self.readings = []

    def progress(self, run):
        if 0 < run.done < run.total:
            self.readings.append((run.done, time.process_time()))


def on_ray(folder, base_url):
    meter = Meter()
    commands.start(open_store(), plan(folder, 200_000, 1, base_url), "ray", meter)
    done, seconds = np.subtract(meter.readings[-1], meter.readings[0])
    print(f"{'A real run on Ray':<50}{done / seconds:8,.0f} responses a second of driver CPU")


if __name__ == "__main__":
    tune_process()
    with tempfile.TemporaryDirectory() as home:
        os.environ["SCOREYARD_HOME"] = home
        for case in CASES:
            asyncio.run(saturate(Path(home), *case))
        if sys.argv[1:]:
            on_ray(Path(home), sys.argv[1])
