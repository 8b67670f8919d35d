"""All that the routes share."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from typing import Annotated

from fastapi import Depends, Request

from scoreyard.core.concurrency import run_async
from scoreyard.core.errors import InputError
from scoreyard.runs.preview import DatasetPreview, preview_items
from scoreyard.spec.plan import Plan
from scoreyard.store.database import open_store
from scoreyard.store.runs import Run, find_run
from scoreyard.web.auth.users import Users
from scoreyard.web.config import Config
from scoreyard.web.errors import BusyError, NotFoundError
from scoreyard.web.jobs.queue import RunQueue
from scoreyard.web.server.model_registry import ModelRegistry, answering_within
from scoreyard.web.server.request_pool import RequestPool
from scoreyard.web.submissions import handlers
from scoreyard.web.submissions.schemas import SentSpec

_TRIALS_AT_ONCE = 64


class Service:
    def __init__(self, config: Config, hosting: ModelRegistry) -> None:
        self.config, self.hosting, self.store = config, hosting, open_store()
        self.users = Users(self.store)
        self.queue = RunQueue(self.store, config.limits, hosting)
        # Apart, so that reading a large dataset never delays an on-demand evaluation.
        self.scorers = RequestPool(config, config.limits.scoring_seconds)
        self.planners = RequestPool(config, config.limits.planning_seconds)
        self._trials = ThreadPoolExecutor(_TRIALS_AT_ONCE, "trial")
        self._under_way = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.hosting.start()
        working = asyncio.create_task(self.queue.work())
        warming = asyncio.create_task(self.scorers.do(handlers.warm_up))
        try:
            yield
        finally:
            self.queue.close()
            warming.cancel()
            await asyncio.gather(working, warming, return_exceptions=True)
            await asyncio.gather(self.scorers.close(), self.planners.close(), self.hosting.close())
            self._trials.shutdown(wait=False, cancel_futures=True)

    @contextmanager
    def turn(self) -> Iterator[None]:
        if self._under_way >= self.config.limits.requests:
            raise BusyError(
                f"{self._under_way} requests are under way, which is the limit. Try again."
            )
        self._under_way += 1
        try:
            yield
        finally:
            self._under_way -= 1

    async def try_spec(
        self,
        clerks: RequestPool,
        spec: SentSpec,
        count: int,
        dataset: str | None = None,
        indices: Sequence[int] = (),
        output: str | None = None,
    ) -> handlers.Records:
        found = await clerks.do(handlers.preview_spec, spec, count, dataset, indices, output)
        if isinstance(found, list):
            return found
        # Waiting for a model would hold a clerk up, and a judge's rule could hold up this loop.
        plan, tried = found
        calls = self._trials.submit(lambda: run_async(self._call_models(plan, tried, output)))
        await asyncio.wrap_future(calls)
        return await self.scorers.do(handlers.finish_preview, plan, tried, output, "rules")

    async def _call_models(
        self, plan: Plan, tried: list[DatasetPreview], output: str | None
    ) -> None:
        engines = self.hosting.engines(model for _, model in plan.participants())
        async with answering_within(self.config.limits.answer_seconds):
            await preview_items(plan, tried, output, engines, part="calls")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_service)]


async def _take_turn(service: CurrentService) -> AsyncIterator[None]:
    with service.turn():
        yield


TURN = Depends(_take_turn)
"""For routes that do real work: too many at once get 429."""


def _named_run(run: str, service: CurrentService) -> Run:
    try:
        return find_run(service.store, run)
    except InputError as error:
        raise NotFoundError(str(error).partition(" `scoreyard")[0]) from None


NamedRun = Annotated[Run, Depends(_named_run)]
"""The run that `{run}` in the path stands for: its id, the start of that, its name or `latest`."""
