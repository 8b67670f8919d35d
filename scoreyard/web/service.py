"""The state that all routes share, and the FastAPI dependencies that give access to it."""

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

_PREVIEWS_AT_ONCE = 64


class Service:
    """One per app: its config, store, users, run queue, models and process pools."""

    def __init__(self, config: Config, registry: ModelRegistry) -> None:
        self.config, self.registry, self.store = config, registry, open_store()
        self.users = Users(self.store)
        self.queue = RunQueue(self.store, config.limits, registry)
        # Separate, so that reading a large dataset never delays an on-demand evaluation.
        self.scoring_pool = RequestPool(config, config.limits.scoring_seconds)
        self.planning_pool = RequestPool(config, config.limits.planning_seconds)
        self._preview_threads = ThreadPoolExecutor(_PREVIEWS_AT_ONCE, "preview")
        self._in_flight = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start the models and the run queue, and shut everything down after the block."""
        await self.registry.start()
        working = asyncio.create_task(self.queue.work())
        warming = asyncio.create_task(self.scoring_pool.call(handlers.warm_up))
        try:
            yield
        finally:
            self.queue.close()
            warming.cancel()
            await asyncio.gather(working, warming, return_exceptions=True)
            await asyncio.gather(
                self.scoring_pool.close(), self.planning_pool.close(), self.registry.close()
            )
            self._preview_threads.shutdown(wait=False, cancel_futures=True)

    @contextmanager
    def request_slot(self) -> Iterator[None]:
        """Count a request as in flight, or raise `BusyError` if too many are."""
        if self._in_flight >= self.config.limits.requests:
            raise BusyError(
                "{requests} requests are under way, which is the limit. Try again.",
                code="too_many_requests",
                requests=self._in_flight,
            )
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1

    async def preview(
        self,
        pool: RequestPool,
        spec: SentSpec,
        count: int,
        dataset: str | None = None,
        indices: Sequence[int] = (),
        output: str | None = None,
    ) -> handlers.Records:
        """Answer and score a few items without storing them. `pool` reads the spec and its data."""
        found = await pool.call(handlers.preview_spec, spec, count, dataset, indices, output)
        if isinstance(found, list):
            return found
        # A thread calls the models: waiting would tie up a process of the pool, and a judge's
        # rule could block this event loop.
        plan, previews = found
        calls = self._preview_threads.submit(
            lambda: run_async(self._call_models(plan, previews, output))
        )
        await asyncio.wrap_future(calls)
        return await self.scoring_pool.call(
            handlers.finish_preview, plan, previews, output, "rules"
        )

    async def _call_models(
        self, plan: Plan, previews: list[DatasetPreview], output: str | None
    ) -> None:
        engines = self.registry.engines(model for _, model in plan.participants())
        async with answering_within(self.config.limits.answer_seconds):
            await preview_items(plan, previews, output, engines, part="calls")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_service)]


async def _take_request_slot(service: CurrentService) -> AsyncIterator[None]:
    with service.request_slot():
        yield


REQUEST_SLOT = Depends(_take_request_slot)
"""A dependency for costly routes. Requests beyond `limits.requests` at once get 429."""


def _named_run(run: str, service: CurrentService) -> Run:
    try:
        return find_run(service.store, run)
    except InputError as error:
        raise NotFoundError(error.message) from None


NamedRun = Annotated[Run, Depends(_named_run)]
"""The run that `{run}` in the path stands for: its id, the start of that, its name or `latest`."""
