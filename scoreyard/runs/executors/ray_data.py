"""Streams a job's shards through Ray Data.

A block holds only a shard's number. The actor that gets it asks the driver for what is left of
that shard, so a block that Ray retries skips what is stored, and no worker needs the data's disk.
"""

import asyncio
import math
import re
import threading
import time
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import ray
import ray.data
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from scoreyard.cluster import ray_compat
from scoreyard.cluster.coordinator import RemoteRateLimiter
from scoreyard.cluster.logs import SEE_LOGS
from scoreyard.core.concurrency import together
from scoreyard.core.errors import RunStoppedError
from scoreyard.models.providers.registry import concurrency
from scoreyard.runs.driver.driver import Driver
from scoreyard.runs.executors.actor import InferAndScore, hosted_engines
from scoreyard.runs.executors.local import run_locally
from scoreyard.runs.executors.relay import Relay, answer_calls
from scoreyard.runs.protocol import WorkerJob

_SLOTS_A_WORKER = 2048
_HEAVY_RESPONSES_A_WORKER = 2000
_MOST_WORKERS = 64
_LAST_DELIVERY_SECONDS = 3
_EXCEPTION = re.compile(r"^(?!\S*UserCode)[\w.]+(?:Error|Exception): .*", re.MULTILINE)


async def stream(job: WorkerJob, driver: Driver, coordinator: Any) -> None:
    """Do the job's scope: items on Ray Data actors, and outside harnesses in this process."""
    await together(
        [_stream_items(job, driver, coordinator), _run_commands(job, driver, coordinator)]
    )


async def _run_commands(job: WorkerJob, driver: Driver, coordinator: Any) -> None:
    if shards := driver.command_shards(job.scope):
        in_driver = replace(job, hosted=hosted_engines(job), note=driver.observer.note)
        await run_locally(
            in_driver, driver, (shards, 1), rate_limits=RemoteRateLimiter(coordinator)
        )


async def _stream_items(job: WorkerJob, driver: Driver, coordinator: Any) -> None:
    cores = ray_compat.cluster_cpus()
    workers = _worker_count(job, int(cores))
    shards, overlap = driver.divide(job.scope, workers)
    if not shards:
        return
    on_drivers_node = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), False)
    relay = ray.remote(Relay).options(num_cpus=0, scheduling_strategy=on_drivers_node).remote()
    posted = relay.post.remote(ray.cloudpickle.dumps(job))
    answering = asyncio.create_task(answer_calls(relay, driver))
    streaming: Future[None] = Future()

    def consume() -> None:
        try:
            blocks = [{"shard": shard} for shard in shards]
            data = ray.data.from_items(blocks, override_num_blocks=len(blocks))
            ray_compat.configure_dataset(data)
            data.set_name(ray_compat.DATASET_PREFIX + job.run)
            pool = ray.data.ActorPoolStrategy(
                size=min(workers, len(shards)),
                max_concurrent_calls_per_actor=overlap,
                max_tasks_in_flight_per_actor=overlap,
            )
            # They mostly wait, and whole CPUs would leave none for replicas on a small machine.
            data = data.map_batches(
                InferAndScore,
                fn_constructor_args=(relay, coordinator),
                compute=pool,
                num_cpus=0.05 if cores else 0,
            )
            for _ in ray_compat.finished_blocks(data):
                if driver.control.reason and not answering.done() and not driver.open:
                    break
            streaming.set_result(None)
        except BaseException as error:
            streaming.set_exception(error)

    try:
        # Ray Data can't be interrupted while it waits, so its thread must not keep the process.
        threading.Thread(target=consume, name=ray_compat.DATASET_THREAD, daemon=True).start()
        await posted
        await _wait_for_stream(asyncio.wrap_future(streaming), answering, driver, set(shards))
    finally:
        answering.cancel()
        ray.kill(relay)


async def _wait_for_stream(
    streaming: asyncio.Future[None], answering: asyncio.Task[None], driver: Driver, shards: set[int]
) -> None:
    deadline = math.inf
    streaming.add_done_callback(lambda done: done.cancelled() or done.exception())
    while not streaming.done():
        await asyncio.wait([streaming, answering], timeout=0.1, return_when="FIRST_COMPLETED")
        if answering.done():
            cause = _cause(answering.exception())
            raise RunStoppedError(f"The driver lost its workers: {cause} {SEE_LOGS}")
        if driver.control.reason:
            deadline = min(deadline, time.monotonic() + _LAST_DELIVERY_SECONDS)
            if not driver.open & shards or time.monotonic() > deadline:
                return
    if streaming.exception():
        raise RunStoppedError(f"Ray Data failed: {_cause(streaming.exception())} {SEE_LOGS}")


def _cause(error: BaseException | None) -> str:
    """Ray's messages hold whole tracebacks, which end with the cause and perhaps some advice."""
    text = str(error).strip() or repr(error)
    return str((_EXCEPTION.findall(text) or text.splitlines())[-1])


def _worker_count(job: WorkerJob, cores: int) -> int:
    if job.plan.workers:
        return job.plan.workers
    for_calls = sum(map(concurrency, job.called_models())) // _SLOTS_A_WORKER
    for_scores = job.plan.cpu_bound_scores // _HEAVY_RESPONSES_A_WORKER
    # One core is left to the driver.
    return max(1, min(max(for_calls, for_scores), cores - 1, _MOST_WORKERS))
