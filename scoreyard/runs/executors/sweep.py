"""Does a job on Ray: loads its hosted models as the scheduler says, and streams items to them."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scoreyard.cluster.coordinator import find_coordinator
from scoreyard.cluster.placement.scheduler import DataPass, SchedulerState, next_actions, without
from scoreyard.core.errors import RunStoppedError
from scoreyard.runs.driver.driver import Driver
from scoreyard.runs.executors.ray_data import stream
from scoreyard.runs.protocol import Scope, WorkerJob

if TYPE_CHECKING:
    from scoreyard.runs.executors.deployment_manager import DeploymentManager

_POLL_SECONDS = 0.2
_LAST_DELIVERY_SECONDS = 5


async def run_on_ray(job: WorkerJob, driver: Driver) -> None:
    """Do the job on the connected cluster, and release all that it held there."""
    coordinator = find_coordinator()
    try:
        if not any(model.hosted for model in job.called_models()):
            await stream(job, driver, coordinator)
            return
        from scoreyard.runs.executors.deployment_manager import DeploymentManager

        deployments = DeploymentManager(job, driver, coordinator)
        try:
            await _Sweep(job, driver, coordinator, deployments).run()
        finally:
            await deployments.close()
    finally:
        for worker in driver.workers:
            coordinator.leave.remote(worker)


class _Sweep:
    """The loop that asks the scheduler for actions and runs its passes, until no task is left."""

    def __init__(
        self, job: WorkerJob, driver: Driver, coordinator: Any, deployments: DeploymentManager
    ) -> None:
        self._job, self._driver = job, driver
        self._coordinator, self._deployments = coordinator, deployments
        self._passes: dict[asyncio.Task[None], DataPass] = {}

    async def run(self) -> None:
        deployments, control = self._deployments, self._driver.control
        tasks, decided = await deployments.open(), None
        try:
            while tasks and not control.reason:
                for finished in [each for each in self._passes if each.done()]:
                    done = self._passes.pop(finished).tasks
                    finished.result()
                    tasks = [task for task in tasks if task not in done]
                for identity in await deployments.monitor(working=bool(self._passes)):
                    tasks = without(tasks, identity)
                state = SchedulerState(tasks, list(self._passes.values()), *deployments.state())
                if state != decided and not deployments.backing_off:
                    actions, decided = next_actions(deployments.layout, state), state
                    await deployments.apply(actions, tasks)
                    for each in actions.passes:
                        self._start(each)
                    continue
                with suppress(TimeoutError):
                    await asyncio.wait_for(deployments.changed.wait(), _POLL_SECONDS)
                deployments.changed.clear()
        except RunStoppedError as error:
            control.stop(str(error))
        finally:
            await self._end_passes()
        if deployments.faults:
            # The run can be continued, and then does only what these models left undone.
            control.stop("\n".join(deployments.faults))

    def _start(self, each: DataPass) -> None:
        job = self._job
        answering = (job.plan.models[task.model].name for task in each.tasks if task.answers)
        called = {("candidate", name) for name in answering} | {("judge", j) for j in each.judges}
        scope = Scope(tuple(sorted(each.models)), each.judges)
        part = replace(job, scope=scope, called=job.called.intersection(called))
        hosted = {model.identity for model in part.called_models() if model.hosted}
        part.hosted = {identity: self._deployments.target(identity) for identity in hosted}
        running = asyncio.create_task(stream(part, self._driver, self._coordinator))
        running.add_done_callback(lambda _: self._deployments.changed.set())
        self._passes[running] = each

    async def _end_passes(self) -> None:
        """After a stop, workers get a moment to deliver what they hold."""
        if self._passes and self._driver.control.reason:
            await asyncio.wait(self._passes, timeout=_LAST_DELIVERY_SECONDS)
        for running in self._passes:
            running.cancel()
        await asyncio.gather(*self._passes, return_exceptions=True)
