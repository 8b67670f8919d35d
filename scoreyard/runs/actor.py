"""The worker as a Ray Data actor."""

import asyncio
import pickle
from typing import Any

import ray
import uvloop

from scoreyard.home import restore_user_home
from scoreyard.runs.gauges import Gauges
from scoreyard.runs.keeper import RemoteShares
from scoreyard.runs.messages import Job
from scoreyard.runs.relay import RemoteDesk
from scoreyard.runs.worker import Worker
from scoreyard.tuning import tune_process


def hosted_engines(job: Job) -> dict[str, Any]:
    if not job.hosted:
        return {}  # Spares importing Serve.
    from scoreyard.models.replica import HostedEngine

    return {identity: HostedEngine(handle) for identity, handle in job.hosted.items()}


class InferAndScore:
    def __init__(self, relay: Any, keeper: Any) -> None:
        restore_user_home()
        tune_process()
        asyncio.set_event_loop(uvloop.new_event_loop())  # Ray Data takes up this thread's loop.
        self._job = pickle.loads(ray.get(relay.job.remote()))
        self._desk, self._shares = RemoteDesk(relay), RemoteShares(keeper)
        self._worker: Worker | None = None

    async def __call__(self, batch: Any) -> Any:
        self._worker = self._worker or self._start()
        for shard in batch["shard"]:
            await self._worker.run(int(shard))
        return batch

    def _start(self) -> Worker:
        self._job.hosted = hosted_engines(self._job)
        return Worker(self._job, self._desk, self._shares, Gauges(self._job.run).update)
