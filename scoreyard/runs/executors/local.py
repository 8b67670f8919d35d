"""Runs a worker in this process."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager

from scoreyard.core.concurrency import together
from scoreyard.core.errors import at
from scoreyard.models.calling.rate_limiter import RateLimiter, RateLimits
from scoreyard.models.engines.config import EngineConfig
from scoreyard.runs.protocol import ResultSink, WorkerJob
from scoreyard.runs.worker.worker import Worker

ShardQueue = tuple[Iterable[int], int]
"""Shard numbers, and how many of them to process at once."""


async def run_locally(
    job: WorkerJob, sink: ResultSink, *queues: ShardQueue, rate_limits: RateLimits | None = None
) -> None:
    """Load the job's hosted models in this process, and run one worker through the queues."""

    async def take_shards(worker: Worker, waiting: Iterator[int]) -> None:
        for shard in waiting:
            await worker.run(shard)

    async with _engines(job):
        worker = Worker(job, sink, rate_limits or RateLimiter())
        try:
            iterators = [(iter(shards), overlap) for shards, overlap in queues]
            await together(
                [take_shards(worker, q) for q, overlap in iterators for _ in range(overlap)]
            )
        finally:
            await worker.close()


@asynccontextmanager
async def _engines(job: WorkerJob) -> AsyncIterator[None]:
    hosted = {
        model.identity: model
        for model in job.called_models()
        if model.hosted and model.identity not in job.hosted
    }
    async with AsyncExitStack() as stack:
        for identity, model in hosted.items():
            gpus = model.options.get("gpus", _own_gpu() / len(hosted))
            with at(model.name):
                job.hosted[identity] = await asyncio.to_thread(EngineConfig.of(model, gpus).start)
            stack.push_async_callback(job.hosted[identity].close)
        yield


def _own_gpu() -> bool:
    try:
        import torch
    except ImportError:
        return False
    return bool(torch.cuda.is_available())
