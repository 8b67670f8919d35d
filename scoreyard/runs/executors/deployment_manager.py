"""A run's Serve deployments: applies the scheduler's actions, and monitors the replicas."""

import asyncio
import os
import random
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from scoreyard.cluster.coordinator import APP_LEASE_SECONDS
from scoreyard.cluster.hosting.applications import resident_app
from scoreyard.cluster.hosting.deployment import (
    ModelDeployment,
    read_statuses,
    resident_handle,
    start_serve,
)
from scoreyard.cluster.logs import SEE_LOGS
from scoreyard.cluster.placement.capacity import Placements, ReplicaResources
from scoreyard.cluster.placement.scheduler import (
    EngineState,
    ModelGroup,
    ModelTask,
    SchedulerActions,
)
from scoreyard.cluster.placement.sizing import ClusterLayout
from scoreyard.cluster.placement.survey import survey
from scoreyard.core.errors import InputError, RunStoppedError
from scoreyard.core.results import ModelRole, Usage, Usages
from scoreyard.models.engines.config import EngineConfig
from scoreyard.runs.driver.backlog import unfinished_parts
from scoreyard.runs.driver.driver import Driver
from scoreyard.runs.protocol import WorkerJob
from scoreyard.spec.plan import PlannedModel
from scoreyard.store.results import record

WAIT_VARIABLE = "SCOREYARD_WAIT_SECONDS"
_WAIT_SECONDS = 3600
_BACKOFF_SECONDS = 15
_POLL_SECONDS = APP_LEASE_SECONDS / 10
_QUICK_POLL_SECONDS = 0.2
_STOPPING_SECONDS = 60


class DeploymentManager:
    """Creates, hands over and deletes the deployments of one run's hosted models.

    A model that the service keeps resident is used as it is. `faults` says which models could not
    be loaded, and why.
    """

    def __init__(self, job: WorkerJob, driver: Driver, coordinator: Any) -> None:
        self.layout = ClusterLayout((), {})
        self.changed = asyncio.Event()
        self.faults: list[str] = []
        self._driver, self._coordinator = driver, coordinator
        self._models: dict[str, PlannedModel] = {}
        self._roles: dict[str, ModelRole] = {}
        for role, model in job.plan.participants():
            if model.hosted and (role, model.name) in job.called:
                self._models.setdefault(model.identity, model)
                self._roles.setdefault(model.identity, role)
        self._resident: dict[str, Any] = {}
        self._deployments: dict[str, ModelDeployment] = {}
        self._stopping: dict[ModelDeployment, asyncio.Task[None]] = {}
        self._unfetched: list[str] = []
        self._groups: set[ModelGroup] = set()
        self._backoff_ends = 0.0
        self._contended = self._wait_noted = False
        self._backoff_after = _BACKOFF_SECONDS * random.uniform(1, 1.5)
        self._longest_wait = _longest_wait()
        self._polled = self._counted = self._progressed = self._backed_off = time.monotonic()

    async def open(self) -> list[ModelTask]:
        """Return the work that is left. Raises InputError if some of it can never be placed."""
        await asyncio.to_thread(start_serve)
        statuses = await read_statuses()
        for identity, model in self._models.items():
            if handle := await resident_handle(model, statuses):
                self._driver.observer.note(f"Using the service's {model.name}.")
                self._resident[identity] = handle
        own = {key: model for key, model in self._models.items() if key not in self._resident}
        tasks = tasks_left(self._driver, own)
        self.layout = await asyncio.to_thread(survey, own, tasks)
        self._unfetched = list(self.layout.allocations)
        self._groups = {task.engines for task in tasks}
        return tasks

    @property
    def backing_off(self) -> bool:
        """Whether the run has withdrawn its demands for a while, so that another can go first."""
        return time.monotonic() < self._backoff_ends

    def state(
        self,
    ) -> tuple[dict[str, EngineState], list[tuple[ReplicaResources, Placements]], bool]:
        """Return the `engines`, `stopping` and `contended` of a `SchedulerState`."""
        engines = {k: EngineState(d.phase, d.placements) for k, d in self._deployments.items()}
        return engines, [(d.demand, d.placements) for d in self._stopping], self._contended

    def target(self, identity: str) -> Any:
        """Return the handle through which workers call a model."""
        return self._resident.get(identity) or self._deployments[identity].target

    async def apply(self, actions: SchedulerActions, tasks: Collection[ModelTask]) -> None:
        """Carry out all of the actions but the passes, for which it only prefetches files."""
        if actions.releases or actions.handovers:
            self._count_gpu_time()
        for identity in actions.releases:
            self._release(identity)
        for finished, successor in actions.handovers.items():
            self._load(successor, self._deployments.pop(finished))
        for identity, placements in actions.starts.items():
            demand = self.layout.allocations[identity].demand
            deployment = ModelDeployment(self._driver.run.id, demand, placements, self.changed.set)
            await self._coordinator.renew_leases.remote([deployment.app])
            # Naming the nodes to avoid leaves it free to use those that come up later.
            deployment.start([n.id for n in self.layout.nodes if n.up and n.id not in demand.nodes])
            self._load(identity, deployment)
        for each in actions.passes:
            self._fetch_next(each.engines & {k for t in tasks if t.answers for k in t.engines})

    async def monitor(self, *, working: bool) -> list[str]:
        """Renew leases and check the deployments. Return the models that failed to load."""
        settled = not self._stopping and not self._in_phase("waiting")
        if time.monotonic() - self._polled > (_POLL_SECONDS if settled else _QUICK_POLL_SECONDS):
            await self._poll()
        waiting = self._in_phase("waiting")
        if working or not waiting or self._in_phase("loading"):
            self._progressed = self._backed_off = time.monotonic()
        else:
            self._wait_for_resources(waiting)
        failed = [key for key, deployment in self._deployments.items() if deployment.fault]
        for identity in failed:
            fault = self._deployments[identity].fault
            self.faults.append(f"{self._models[identity].name}: {fault}")
            if len(self._models) > 1:
                self._driver.observer.note(f"Going on without {self.faults[-1]}")
            self._release(identity)
        return failed

    async def close(self) -> None:
        """Record the GPU time used, and delete every deployment."""
        with suppress(RunStoppedError):
            self._count_gpu_time()
        for identity in list(self._deployments):
            self._release(identity)
        await asyncio.gather(*self._stopping.values())

    def _in_phase(self, phase: str) -> list[str]:
        return [key for key, each in self._deployments.items() if each.phase == phase]

    def _engine_config(self, identity: str) -> EngineConfig:
        demand = self.layout.allocations[identity].demand
        return EngineConfig.of(self._models[identity], demand.gpus, demand.threads)

    def _load(self, identity: str, deployment: ModelDeployment) -> None:
        gpus, name = deployment.demand.gpus, self._models[identity].name
        where = f" on {gpus:g} GPU{'s' * (gpus != 1)}" if gpus else ""
        self._driver.observer.note(f"Loading {name}{where}.")
        self._deployments[identity] = deployment
        self._unfetched = [key for key in self._unfetched if key != identity]
        deployment.load(self._engine_config(identity))

    def _fetch_next(self, working: Collection[str]) -> None:
        """A candidate's node is where the next model will go, so it gets that model's files."""
        for identity in working:
            family = self.layout.allocations[identity].family
            self._unfetched.sort(key=lambda key: self.layout.allocations[key].family != family)
            if self._unfetched:
                self._deployments[identity].fetch(self._engine_config(self._unfetched.pop(0)))

    def _release(self, identity: str) -> None:
        deployment = self._deployments.pop(identity)
        self._stopping[deployment] = asyncio.create_task(deployment.end(self._coordinator))

    async def _poll(self) -> None:
        await self._coordinator.renew_leases.remote([d.app for d in self._deployments.values()])
        self._polled = time.monotonic()
        statuses = await read_statuses()
        self._count_gpu_time()
        for deployment in list(self._stopping):
            grace = _STOPPING_SECONDS if deployment.app in statuses else 0
            if self._polled - deployment.deleted > grace:
                del self._stopping[deployment]
        lost = [key for key, each in self._deployments.items() if each.observe(statuses)]
        lost += (key for key in self._resident if resident_app(self._models[key]) not in statuses)
        if lost:
            name = self._models[lost[0]].name
            raise RunStoppedError(
                f"{name}: its replicas were lost and did not come back. {SEE_LOGS}"
            )

    def _count_gpu_time(self) -> None:
        seconds, self._counted = time.monotonic() - self._counted, time.monotonic()
        usages: Usages = {
            (self._roles[key], self._models[key].name): Usage(gpu_seconds=seconds * held)
            for key, deployment in self._deployments.items()
            if (held := deployment.demand.gpus * deployment.replicas)
        }
        if usages:
            record(self._driver.store, self._driver.run, [], usages)

    def _wait_for_resources(self, waiting: list[str]) -> None:
        """The run is blocked until Ray places one of these: say so, back off, then give up."""
        now, quiet_seconds = time.monotonic(), min(self._backoff_after, self._longest_wait / 2)
        if not self._wait_noted and now - self._progressed > quiet_seconds:
            self._wait_noted = True
            names = ", ".join(self._models[key].name for key in waiting[:3])
            self._driver.observer.note(
                f"Waiting up to {self._longest_wait:g} s for room for {names}: others hold the "
                "GPUs or the memory, or a node is still to come up."
            )
        if now - self._progressed > self._longest_wait:
            for identity in waiting:
                self._deployments[identity].fault = (
                    f"the cluster had no room for it in {self._longest_wait:g} s. "
                    f"To wait longer, set {WAIT_VARIABLE}."
                )
        elif now - self._backed_off > self._backoff_after:
            self._back_off(set(waiting))
            self._backed_off = now
            self._backoff_after *= random.uniform(1.5, 2.5)

    def _back_off(self, waiting: set[str]) -> None:
        """Release idle deployments, which another run may be waiting for."""
        self._contended, idle = True, self._deployments.keys() - waiting
        # Two runs may each hold half of what they need. Ray's queue is not first come, first
        # served, so this one leaves it altogether, for a time that the other is unlikely to match.
        if any(group & idle and group & waiting for group in self._groups):
            idle |= waiting
            self._backoff_ends = time.monotonic() + _BACKOFF_SECONDS * random.uniform(1, 2)
        for identity in idle:
            self._release(identity)


def _longest_wait() -> float:
    try:
        return float(os.environ.get(WAIT_VARIABLE) or _WAIT_SECONDS)
    except ValueError:
        raise InputError(f"{WAIT_VARIABLE} should be a number of seconds.") from None


def tasks_left(driver: Driver, loaded: Collection[str]) -> list[ModelTask]:
    """Return the run's unfinished tasks. `loaded` names the models that it must load itself."""
    plan, tasks = driver.plan, set()
    places = {model.name: place for place, model in enumerate(plan.models)}
    judges = {judge.name: judge.identity for judge in plan.judges}
    for model, metric in unfinished_parts(driver.store, driver.run, plan):
        if metric:
            engines = frozenset(judges[name] for name in metric.judges).intersection(loaded)
            names = frozenset(metric.judges)
            tasks.add(ModelTask(places[model.name], engines, False, names, metric.baseline))
        else:
            own = frozenset([] if plan.rescoring else [model.identity]).intersection(loaded)
            tasks.add(ModelTask(places[model.name], own, answers=True))
    if plan.stop_when:  # It looks at every model's scores, item by item.
        tasks = {task for task in tasks if not task.answers}
        tasks |= {ModelTask(place, frozenset(loaded), answers=True) for place in places.values()}
    return list(tasks)
