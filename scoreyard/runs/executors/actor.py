"""The worker as a Ray Data actor."""

import asyncio
import pickle
from typing import Any

import ray
import uvloop

from scoreyard.cluster.coordinator import RemoteRateLimiter
from scoreyard.core.home import restore_user_home
from scoreyard.core.tuning import tune_process
from scoreyard.runs.executors.relay import RemoteResultSink
from scoreyard.runs.protocol import WorkerJob
from scoreyard.runs.worker.gauges import Gauges
from scoreyard.runs.worker.worker import Worker


def hosted_engines(job: WorkerJob) -> dict[str, Any]:
    """Return a client for each of the job's Serve handles, by model identity."""
    if not job.hosted:
        return {}  # Spares importing Serve.
    from scoreyard.cluster.hosting.replica import RemoteEngine

    return {identity: RemoteEngine(handle) for identity, handle in job.hosted.items()}


class InferAndScore:
    """The `map_batches` class: runs a worker on each shard number that it is given."""

    def __init__(self, relay: Any, coordinator: Any) -> None:
        restore_user_home()
        tune_process()
        asyncio.set_event_loop(uvloop.new_event_loop())  # Ray Data takes up this thread's loop.
        self._job = pickle.loads(ray.get(relay.job.remote()))
        self._sink, self._rate_limits = RemoteResultSink(relay), RemoteRateLimiter(coordinator)
        self._worker: Worker | None = None

    async def __call__(self, batch: Any) -> Any:
        self._worker = self._worker or self._start()
        for shard in batch["shard"]:
            await self._worker.run(int(shard))
        return batch

    def _start(self) -> Worker:
        self._job.hosted = hosted_engines(self._job)
        return Worker(self._job, self._sink, self._rate_limits, Gauges(self._job.run).update)
