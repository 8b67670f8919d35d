"""The worker: a plain async class, the same in this process and in a Ray Data actor."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from scoreyard.errors import Halt
from scoreyard.models.ledger import Shares
from scoreyard.models.quarantine import ALONE, FEW, FREE, Quarantine
from scoreyard.results import Results
from scoreyard.runs.evaluation import Answerer, Bench, Evaluation, together
from scoreyard.runs.messages import Delivery, Desk, Job, Shard, Ticket, Work
from scoreyard.runs.roster import Roster
from scoreyard.scoring.metric import Metric
from scoreyard.scoring.registry import build_metric
from scoreyard.scoring.services import Services
from scoreyard.spec.plan import PlannedDataset

DELIVERY_SECONDS = 0.1
"""How long a result may wait in a worker, and so the most work that a crash can lose."""
_IDLE_DELIVERY_SECONDS = 0.5
_UNWATCHED_ATTEMPTS = 2
_STRIKES_ALLOWED = 3


class Worker:
    def __init__(
        self,
        job: Job,
        desk: Desk,
        shares: Shares,
        publish: Callable[[Delivery, Roster], None] | None = None,
    ) -> None:
        self.name = f"{job.run}-{secrets.token_hex(4)}"
        self._job, self._desk, self._publish = job, desk, publish
        self.roster = Roster(self.name, job, shares, self if job.plan.budget else None)
        self._services = Services(self.roster.judges)
        if job.resources is not None:
            self._services = Services(self.roster.judges, _resources=job.resources)
        self._metrics = cache(self._build_metrics)
        self._quarantine = Quarantine()
        self._outbox: defaultdict[Ticket, Results] = defaultdict(Results)
        self._closed: list[Ticket] = []
        self._settled: list[int] = []
        self._halt: str | None = None
        self._going = True
        self._delivering, self._delivered = asyncio.Lock(), time.monotonic()
        self._sent = asyncio.Event()
        """Set once what is in the outbox now has been delivered."""
        self._shards: set[asyncio.Task[None]] = set()
        chores = self.roster.renew_forever(), self._deliver_forever()
        self._chores = [asyncio.create_task(chore) for chore in chores]

    async def run(self, number: int) -> None:
        """Do what is left of a shard. On return, its results are stored."""
        shard = await self._desk.fetch(number) if self._going else None
        if shard is None:
            return
        task = asyncio.create_task(self._work(shard))
        self._shards.add(task)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            self._shards.discard(task)
        self._closed.append(shard.ticket)
        # A delivery costs as much as dozens of items, so while there is work, shards share one.
        if len(self._closed) < len(self._shards):
            await self._sent.wait()
        else:
            await self._deliver()
        if not task.cancelled():
            task.result()

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        if self._job.resources is None:
            await self._services.close()
        await self.roster.close()

    async def reserve(self, amount: float | None) -> int:
        while (reservation := await self._desk.reserve(self.name, amount)) is None:  # noqa: ASYNC110
            await asyncio.sleep(DELIVERY_SECONDS / 2)
        return reservation

    def settle(self, reservation: int) -> None:
        self._settled.append(reservation)

    def _build_metrics(self, place: int) -> dict[int, Metric]:
        dataset = self._job.plan.datasets[place]
        return {
            m: build_metric(dataset.metrics[m].options) for m in self._job.scope.metrics(dataset)
        }

    def _answerer(self, dataset: PlannedDataset, model: str) -> Answerer | None:
        client = self.roster.clients.get(("candidate", model))
        if client and dataset.command:
            from scoreyard.runs.harness.cell import Cell

            return Cell(dataset, client, self._job.note or (lambda _: None))
        return client

    async def _work(self, shard: Shard) -> None:
        plan = self._job.plan
        bench = Bench(
            plan,
            self._job.scope,
            shard.dataset,
            plan.datasets[shard.dataset],
            self._metrics(shard.dataset),
            [self._answerer(plan.datasets[shard.dataset], model.name) for model in plan.models],
            self._services,
            lambda: self._outbox[shard.ticket],
        )
        try:
            if shard.ticket.attempt > _UNWATCHED_ATTEMPTS:
                await together([self._watch(shard, bench, work) for work in shard.work])
            else:
                async with self._quarantine.enter(FREE):
                    await together([Evaluation(bench, work).run() for work in shard.work])
        except Halt as halt:
            self._halt = self._halt or str(halt)
            self._stop()

    async def _watch(self, shard: Shard, bench: Bench, work: Work) -> None:
        """Workers keep dying on this shard, so the driver is told of each item before it starts."""
        strikes = shard.strikes.get(work.position, 0)
        if strikes >= _STRIKES_ALLOWED:
            return await Evaluation(bench, work, "this item crashed its worker each time").run()
        async with self._quarantine.enter(ALONE if strikes else FEW):
            await self._desk.announce(shard.ticket, work.position)
            await Evaluation(bench, work).run()
            if strikes:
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
            usages = self.roster.take_usages()
            results = dict(self._outbox)
            delivery = Delivery(self.name, results, usages, self._closed, self._settled, self._halt)
            self._outbox.clear()
            self._closed, self._settled, self._delivered = [], [], time.monotonic()
            sent, self._sent, going = self._sent, asyncio.Event(), False
            try:
                going = await self._desk.deliver(delivery)
                if self._publish:
                    self._publish(delivery, self.roster)
            finally:
                sent.set()
                if not going:
                    self._stop()

    def _stop(self) -> None:
        self._going = False
        for task in self._shards:
            task.cancel()
