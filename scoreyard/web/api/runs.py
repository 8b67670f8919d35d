"""Submitting, watching, stopping, resuming and deleting runs."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Header, Query, Response
from fastapi.sse import EventSourceResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from scoreyard.core.keys import digest
from scoreyard.spec.run import Name
from scoreyard.store import runs, schema, submissions
from scoreyard.store.runs import Run
from scoreyard.web.auth.users import ADMINS, READERS
from scoreyard.web.errors import ConflictError, api_router
from scoreyard.web.service import REQUEST_SLOT, CurrentService, NamedRun, Service
from scoreyard.web.submissions import handlers
from scoreyard.web.submissions.schemas import RequestModel, SentSpec

router = api_router("runs", READERS)

_WATCH_SECONDS, _STOP_SECONDS = 0.25, 10


class Submission(RequestModel):
    """A spec to run, and how much of it to sample or reuse."""

    spec: SentSpec
    limit: int | None = Field(None, ge=1)
    """Sample this many items from each dataset."""
    reuse: Name | None = None
    """A run whose endpoint calls are to be reused."""
    fresh: bool = False
    """Reuse nothing."""

    def parts(self) -> tuple[SentSpec, int | None, str | None, bool]:
        """Return the arguments of `enqueue_run` and `forecast_run` in `handlers`."""
        return self.spec, self.limit, self.reuse, self.fresh


@router.post("/runs", status_code=201, dependencies=[ADMINS, REQUEST_SLOT])
async def submit_run(
    sent: Submission,
    service: CurrentService,
    response: Response,
    key: Annotated[str | None, Header(alias="Idempotency-Key", max_length=200)] = None,
) -> dict[str, Any]:
    """Check a spec and its data, and queue the run. A repeated key gives the first run again."""
    queue, key, request = service.queue, key or None, digest(sent.model_dump_json()).hex()
    if (run := await run_in_threadpool(queue.check, key, request)) is None:
        new = await service.planning_pool.call(handlers.enqueue_run, *sent.parts())
        if (run := await run_in_threadpool(queue.add, new, key, request)) is new:
            queue.wake()
            return run.summary()
    response.status_code = 200
    return run.summary()


@router.post("/forecast", dependencies=[ADMINS, REQUEST_SLOT])
async def forecast_run(sent: Submission, service: CurrentService) -> dict[str, Any]:
    """Estimate the calls, tokens and cost of a submission, without running it."""
    return await service.planning_pool.call(handlers.forecast_run, *sent.parts())


@router.get("/runs")
def list_runs(
    service: CurrentService,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    name: str | None = None,
) -> list[dict[str, Any]]:
    """List runs, newest first, wherever they were started."""
    named = [] if name is None else [schema.runs.c.name == name]
    found = runs.list_runs(service.store, *named, limit=limit, offset=offset)
    return [run.summary() for run in found]


@router.get("/runs/{run}")
def describe_run(found: NamedRun) -> dict[str, Any]:
    """Show a run's status and progress."""
    return found.summary()


@router.get("/runs/{run}/events", response_class=EventSourceResponse)
async def watch_run(found: NamedRun, service: CurrentService) -> AsyncIterator[dict[str, Any]]:
    """Server-sent events: the run's summary each time it changes, until it has ended."""
    sent, same = None, schema.runs.c.number == found.number
    while now := await run_in_threadpool(runs.list_runs, service.store, same):
        if (summary := now[0].summary()) != sent:
            yield (sent := summary)
        if not await run_in_threadpool(_will_go_on, service, now[0]):
            return
        await asyncio.sleep(_WATCH_SECONDS)


@router.post("/runs/{run}/stop", dependencies=[ADMINS])
def stop_run(found: NamedRun, service: CurrentService) -> dict[str, Any]:
    """Stop a run. What is done stays stored, and the run can be resumed."""
    return runs.stop_run(service.store, found, _STOP_SECONDS).summary()


@router.post("/runs/{run}/resume", dependencies=[ADMINS])
def resume_run(found: NamedRun, service: CurrentService) -> dict[str, Any]:
    """Queue what a run lacks, its failed items included."""
    if found.status != "running" and (found.status != "completed" or found.failed):
        service.queue.requeue(found)
    return runs.find_run(service.store, found.id).summary()


@router.delete("/runs/{run}", status_code=204, dependencies=[ADMINS])
def delete_run(run: str, found: NamedRun, service: CurrentService) -> None:
    """Delete a run. It takes the whole id, so that a repeated request never deletes another."""
    if run != found.id:
        raise ConflictError(f"Delete a run by its id. The newest match for {run!r} is {found.id}.")
    if found.status != "running":
        found = runs.stop_run(service.store, found, _STOP_SECONDS)  # Takes it off the queue.
    if found.status == "running":
        raise ConflictError(
            "Run {run} is running. Stop it first.", code="delete_running", run=found.id
        )
    runs.delete_run(service.store, found)


def _will_go_on(service: Service, run: Run) -> bool:
    """A run whose driver has crashed reads as stopped until the queue takes it up again."""
    if run.status in ("queued", "running"):
        return True
    pending = submissions.pending_runs(service.store) if run.interrupted else []
    return any(each.id == run.id for each in pending)
