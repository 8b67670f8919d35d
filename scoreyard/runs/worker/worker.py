"""The worker: a plain async class, the same in this process and in a Ray Data actor."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from scoreyard.core.concurrency import together
from scoreyard.core.errors import RunStoppedError
from scoreyard.core.results import ResultRows
from scoreyard.isolation.crashes import ALONE, FEW, FREE, CrashIsolator
from scoreyard.models.calling.rate_limiter import RateLimits
from scoreyard.runs.protocol import (
    ResultBatch,
    ResultSink,
    Shard,
    ShardAttempt,
    WorkerJob,
    WorkItem,
)
from scoreyard.runs.worker.clients import ClientPool
from scoreyard.runs.worker.evaluation import ItemEvaluator, ShardContext
from scoreyard.scoring.metric import Metric
from scoreyard.scoring.registry import build_metric
from scoreyard.scoring.services import Services
from scoreyard.solvers.base import Solver, SolverContext
from scoreyard.solvers.registry import build_solvers

DELIVERY_SECONDS = 0.1
"""How long a result may wait in a worker, and so the most work that a crash can lose."""
_IDLE_DELIVERY_SECONDS = 0.5
_ATTEMPTS_BEFORE_ISOLATION = 2
_CRASHES_ALLOWED = 3


class Worker:
    """Processes several shards at once, so it keeps sending requests while a slow item finishes."""

    def __init__(
        self,
        job: WorkerJob,
        sink: ResultSink,
        rate_limits: RateLimits,
        publish: Callable[[ResultBatch, ClientPool], None] | None = None,
    ) -> None:
        self.name = f"{job.run}-{secrets.token_hex(4)}"
        self._job, self._sink, self._publish = job, sink, publish
        self.client_pool = ClientPool(
            self.name, job, rate_limits, self if job.plan.budget else None
        )
        self._services = Services(self.client_pool.judges)
        if job.resources is not None:
            self._services = Services(self.client_pool.judges, _resources=job.resources)
        self._metrics, self._solvers = cache(self._build_metrics), cache(self._build_solvers)
        clients, note = self.client_pool.clients, job.note or (lambda _: None)
        self._solving = [
            SolverContext(clients.get(("candidate", model.name)), note) for model in job.plan.models
        ]
        self._isolator = CrashIsolator()
        self._outbox: defaultdict[ShardAttempt, ResultRows] = defaultdict(ResultRows)
        self._closed: list[ShardAttempt] = []
        self._settled: list[int] = []
        self._stop_reason: str | None = None
        self._going = True
        self._delivering, self._delivered = asyncio.Lock(), time.monotonic()
        self._sent = asyncio.Event()
        """Set once what is in the outbox now has been delivered."""
        self._shards: set[asyncio.Task[None]] = set()
        background = self.client_pool.renew_forever(), self._deliver_forever()
        self._background = [asyncio.create_task(task) for task in background]

    async def run(self, number: int) -> None:
        """Do what is left of a shard. On return, its results are stored."""
        shard = await self._sink.fetch(number) if self._going else None
        if shard is None:
            return
        task = asyncio.create_task(self._work(shard))
        self._shards.add(task)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            self._shards.discard(task)
        self._closed.append(shard.attempt)
        # A delivery costs as much as dozens of items, so while there is work, shards share one.
        if len(self._closed) < len(self._shards):
            await self._sent.wait()
        else:
            await self._deliver()
        if not task.cancelled():
            task.result()

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        if self._job.resources is None:
            await self._services.close()
        await self.client_pool.close()

    async def reserve(self, amount: float | None) -> int:
        """Implement `Budget` for this worker's clients, by asking the driver."""
        while (reservation := await self._sink.reserve(self.name, amount)) is None:  # noqa: ASYNC110
            await asyncio.sleep(DELIVERY_SECONDS / 2)
        return reservation

    def settle(self, reservation: int) -> None:
        self._settled.append(reservation)

    def _build_metrics(self, place: int) -> dict[int, Metric]:
        dataset = self._job.plan.datasets[place]
        return {
            m: build_metric(dataset.metrics[m].options) for m in self._job.scope.metrics(dataset)
        }

    def _build_solvers(self, place: int) -> list[Solver]:
        return build_solvers(self._job.plan.models, self._job.plan.datasets[place])

    async def _work(self, shard: Shard) -> None:
        plan = self._job.plan
        context = ShardContext(
            plan,
            self._job.scope,
            shard.dataset,
            plan.datasets[shard.dataset],
            self._metrics(shard.dataset),
            self._solvers(shard.dataset),
            self._solving,
            self._services,
            lambda: self._outbox[shard.attempt],
        )
        try:
            if shard.attempt.number > _ATTEMPTS_BEFORE_ISOLATION:
                await together([self._run_isolated(shard, context, work) for work in shard.work])
            else:
                async with self._isolator.enter(FREE):
                    await together([ItemEvaluator(context, work).run() for work in shard.work])
        except RunStoppedError as error:
            self._stop_reason = self._stop_reason or str(error)
            self._stop()

    async def _run_isolated(self, shard: Shard, context: ShardContext, work: WorkItem) -> None:
        """Run an item of a shard that crashes its workers, telling the driver before it starts."""
        crashes = shard.crashes.get(work.position, 0)
        if crashes >= _CRASHES_ALLOWED:
            return await ItemEvaluator(
                context, work, "this item crashed its worker each time"
            ).run()
        async with self._isolator.enter(ALONE if crashes else FEW):
            await self._sink.announce(shard.attempt, work.position)
            await ItemEvaluator(context, work).run()
            if crashes:
                await self._deliver()
        return None

    async def _deliver_forever(self) -> None:
        while True:
            await asyncio.sleep(DELIVERY_SECONDS)
            quiet = time.monotonic() - self._delivered
            if self._outbox or self._closed or self._settled or quiet > _IDLE_DELIVERY_SECONDS:
                await self._deliver()

    async def _deliver(self) -> None:
        async with self._delivering:
            usages = self.client_pool.take_usages()
            results = dict(self._outbox)
            batch = ResultBatch(
                self.name, results, usages, self._closed, self._settled, self._stop_reason
            )
            self._outbox.clear()
            self._closed, self._settled, self._delivered = [], [], time.monotonic()
            sent, self._sent, going = self._sent, asyncio.Event(), False
            try:
                going = await self._sink.deliver(batch)
                if self._publish:
                    self._publish(batch, self.client_pool)
            finally:
                sent.set()
                if not going:
                    self._stop()

    def _stop(self) -> None:
        self._going = False
        for task in self._shards:
            task.cancel()
