"""Does a job on Ray: loads its hosted models as the planner says, and streams items to them."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scoreyard.errors import Halt
from scoreyard.runs.driver import Driver
from scoreyard.runs.keeper import find_keeper
from scoreyard.runs.messages import Job, Scope
from scoreyard.runs.placement.waves import Pass, State, next_moves, without
from scoreyard.runs.stream import stream

if TYPE_CHECKING:
    from scoreyard.runs.fleet import Fleet

_LOOK_SECONDS = 0.2
_LAST_DELIVERY_SECONDS = 5


async def run_on_ray(job: Job, driver: Driver) -> None:
    keeper = find_keeper()
    try:
        if not any(model.hosted for model in job.called_models()):
            await stream(job, driver, keeper)
            return
        from scoreyard.runs.fleet import Fleet  # Serve takes a second to import.

        fleet = Fleet(job, driver, keeper)
        try:
            await _Sweep(job, driver, keeper, fleet).run()
        finally:
            await fleet.close()
    finally:
        for worker in driver.workers:
            keeper.leave.remote(worker)


class _Sweep:
    def __init__(self, job: Job, driver: Driver, keeper: Any, fleet: Fleet) -> None:
        self._job, self._driver, self._keeper, self._fleet = job, driver, keeper, fleet
        self._passes: dict[asyncio.Task[None], Pass] = {}

    async def run(self) -> None:
        fleet, control = self._fleet, self._driver.control
        tasks, decided = await fleet.open(), None
        try:
            while tasks and not control.reason:
                for finished in [each for each in self._passes if each.done()]:
                    done = self._passes.pop(finished).tasks
                    finished.result()
                    tasks = [task for task in tasks if task not in done]
                for identity in await fleet.tend(working=bool(self._passes)):
                    tasks = without(tasks, identity)
                state = State(tasks, list(self._passes.values()), *fleet.state())
                if state != decided and not fleet.giving_way:
                    moves, decided = next_moves(fleet.layout, state), state
                    await fleet.apply(moves, tasks)
                    for each in moves.passes:
                        self._start(each)
                    continue
                with suppress(TimeoutError):
                    await asyncio.wait_for(fleet.changed.wait(), _LOOK_SECONDS)
                fleet.changed.clear()
        except Halt as halt:
            control.halt(str(halt))
        finally:
            await self._end_passes()
        if fleet.faults:
            # The run can be continued, and then does only what these models left undone.
            control.halt("\n".join(fleet.faults))

    def _start(self, each: Pass) -> None:
        job = self._job
        answering = (job.plan.models[task.model].name for task in each.tasks if task.answers)
        called = {("candidate", name) for name in answering} | {("judge", j) for j in each.judges}
        scope = Scope(tuple(sorted(each.models)), each.judges)
        part = replace(job, scope=scope, called=job.called.intersection(called))
        hosted = {model.identity for model in part.called_models() if model.hosted}
        part.hosted = {identity: self._fleet.target(identity) for identity in hosted}
        running = asyncio.create_task(stream(part, self._driver, self._keeper))
        running.add_done_callback(lambda _: self._fleet.changed.set())
        self._passes[running] = each

    async def _end_passes(self) -> None:
        """After a stop, workers get a moment to deliver what they hold."""
        if self._passes and self._driver.control.reason:
            await asyncio.wait(self._passes, timeout=_LAST_DELIVERY_SECONDS)
        for running in self._passes:
            running.cancel()
        await asyncio.gather(*self._passes, return_exceptions=True)
