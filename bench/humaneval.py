"""Times HumanEval's own solutions: Scoreyard's sandbox against a fresh, unisolated process each.

    python bench/humaneval.py HumanEval.jsonl.gz

The baseline runs the solutions with your rights, so give it only data that you trust.
"""

import argparse
import asyncio
import gzip
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from scoreyard.core.records import Item, Response
from scoreyard.scoring.metrics.code import Code
from scoreyard.scoring.services import Services

Rows = list[dict[str, str]]


def sandboxed(rows: Rows) -> int:
    """Includes extraction, and starting and stopping the fork server."""

    async def score_all() -> int:
        metric, services = Code(), Services()
        pairs = [(Item(fields=row), Response(row["canonical_solution"])) for row in rows]
        scores = await asyncio.gather(*(metric.score(*pair, services) for pair in pairs))
        await services.close()
        return sum(score.value == 1 for score in scores)

    return asyncio.run(score_all())


def fresh_processes(rows: Rows, at_once: int) -> int:
    def passes(row: dict[str, str]) -> bool:
        program = "{prompt}{canonical_solution}\n{test}\ncheck({entry_point})".format_map(row)
        return subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0

    with ThreadPoolExecutor(at_once) as threads:
        return sum(threads.map(passes, rows))


def cpu_seconds() -> float:
    """Of this process and its finished children. Other work on the machine hardly moves it."""
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the code sandbox on HumanEval.")
    parser.add_argument("data", type=Path, help="HumanEval.jsonl or HumanEval.jsonl.gz")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    content = arguments.data.read_bytes()
    lines = gzip.decompress(content) if arguments.data.suffix == ".gz" else content
    rows = [json.loads(line) for line in lines.splitlines()]
    cores = len(os.sched_getaffinity(0))
    ways: dict[str, Callable[[Rows], int]] = {
        "sandbox": sandboxed,
        f"fresh processes, {cores} at once": partial(fresh_processes, at_once=cores),
        "fresh processes, one by one": partial(fresh_processes, at_once=1),
    }
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
    for _ in range(arguments.rounds):  # Taking turns spreads a noisy machine's load over all.
        for name, way in ways.items():
            wall, cpu = time.perf_counter(), cpu_seconds()
            if (passed := way(rows)) != len(rows):
                sys.exit(f"{name}: only {passed} of {len(rows)} passed")
            times[name].append((time.perf_counter() - wall, cpu_seconds() - cpu))
    medians = {name: [*map(statistics.median, zip(*times[name], strict=True))] for name in ways}
    own_wall, own_cpu = medians["sandbox"]
    for name, (wall, cpu) in medians.items():
        print(f"{name:30} wall {wall:5.2f} s {wall / own_wall:4.1f}x", end="")
        print(f"   CPU {cpu:5.2f} s {cpu / own_cpu:4.1f}x")


if __name__ == "__main__":
    main()
