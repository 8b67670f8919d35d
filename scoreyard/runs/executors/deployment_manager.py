"""A run's hosted models: carries out the planner's moves, and keeps watch over the engines."""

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
    start_serve,
    warm_handle,
)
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
_PATIENCE_SECONDS = 15
_WATCH_SECONDS = APP_LEASE_SECONDS / 10
_EAGER_WATCH_SECONDS = 0.2
_LEAVING_SECONDS = 60


class DeploymentManager:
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
        self._warm: dict[str, Any] = {}
        self._hosts: dict[str, ModelDeployment] = {}
        self._leaving: dict[ModelDeployment, asyncio.Task[None]] = {}
        self._unfetched: list[str] = []
        self._gangs: set[ModelGroup] = set()
        self._returns = 0.0
        self._crowded = self._told = False
        self._patience = _PATIENCE_SECONDS * random.uniform(1, 1.5)
        self._longest_wait = _longest_wait()
        self._watched = self._counted = self._progressed = self._yielded = time.monotonic()

    async def open(self) -> list[ModelTask]:
        """Return the work that is left. Raises InputError if some of it can never be placed."""
        await asyncio.to_thread(start_serve)
        statuses = await read_statuses()
        for identity, model in self._models.items():
            if handle := await warm_handle(model, statuses):
                self._driver.observer.note(f"Using the service's {model.name}.")
                self._warm[identity] = handle
        own = {key: model for key, model in self._models.items() if key not in self._warm}
        tasks = tasks_left(self._driver, own)
        self.layout = await asyncio.to_thread(survey, own, tasks)
        self._unfetched, self._gangs = list(self.layout.needs), {task.engines for task in tasks}
        return tasks

    @property
    def giving_way(self) -> bool:
        return time.monotonic() < self._returns

    def state(
        self,
    ) -> tuple[dict[str, EngineState], list[tuple[ReplicaResources, Placements]], bool]:
        engines = {key: EngineState(host.phase, host.spots) for key, host in self._hosts.items()}
        return engines, [(host.seat, host.spots) for host in self._leaving], self._crowded

    def target(self, identity: str) -> Any:
        return self._warm.get(identity) or self._hosts[identity].target

    async def apply(self, moves: SchedulerActions, tasks: Collection[ModelTask]) -> None:
        if moves.releases or moves.handovers:
            self._count_gpu_time()
        for identity in moves.releases:
            self._release(identity)
        for finished, heir in moves.handovers.items():
            self._load(heir, self._hosts.pop(finished))
        for identity, spots in moves.starts.items():
            seat = self.layout.needs[identity].seat
            host = ModelDeployment(self._driver.run.id, seat, spots, self.changed.set)
            await self._coordinator.hold.remote([host.app])
            # Naming the nodes to avoid leaves it free to use those that come up later.
            host.start([n.id for n in self.layout.nodes if n.up and n.id not in seat.nodes])
            self._load(identity, host)
        for each in moves.passes:
            self._fetch_next(each.engines & {k for t in tasks if t.answers for k in t.engines})

    async def tend(self, *, working: bool) -> list[str]:
        """Renew leases and look at the engines. Return the models that turn out not to load."""
        settled = not self._leaving and all(h.phase != "waiting" for h in self._hosts.values())
        if time.monotonic() - self._watched > (_WATCH_SECONDS if settled else _EAGER_WATCH_SECONDS):
            await self._watch()
        waiting = [key for key, host in self._hosts.items() if host.phase == "waiting"]
        if working or not waiting or any(h.phase == "loading" for h in self._hosts.values()):
            self._progressed = self._yielded = time.monotonic()
        else:
            self._bear_with_others(waiting)
        failed = [key for key, host in self._hosts.items() if host.fault]
        for identity in failed:
            self.faults.append(f"{self._models[identity].name}: {self._hosts[identity].fault}")
            if len(self._models) > 1:
                self._driver.observer.note(f"Going on without {self.faults[-1]}")
            self._release(identity)
        return failed

    async def close(self) -> None:
        with suppress(RunStoppedError):
            self._count_gpu_time()
        for identity in list(self._hosts):
            self._release(identity)
        await asyncio.gather(*self._leaving.values())

    def _engine_config(self, identity: str) -> EngineConfig:
        seat = self.layout.needs[identity].seat
        return EngineConfig.of(self._models[identity], seat.gpus, seat.threads)

    def _load(self, identity: str, host: ModelDeployment) -> None:
        gpus, name = host.seat.gpus, self._models[identity].name
        where = f" on {gpus:g} GPU{'s' * (gpus != 1)}" if gpus else ""
        self._driver.observer.note(f"Loading {name}{where}.")
        self._hosts[identity] = host
        self._unfetched = [key for key in self._unfetched if key != identity]
        host.load(self._engine_config(identity))

    def _fetch_next(self, working: Collection[str]) -> None:
        """A candidate's node is where the next model will go, so it gets that model's files."""
        for identity in working:
            family = self.layout.needs[identity].family
            self._unfetched.sort(key=lambda key: self.layout.needs[key].family != family)
            if self._unfetched:
                self._hosts[identity].fetch(self._engine_config(self._unfetched.pop(0)))

    def _release(self, identity: str) -> None:
        host = self._hosts.pop(identity)
        self._leaving[host] = asyncio.create_task(host.end(self._coordinator))

    async def _watch(self) -> None:
        await self._coordinator.hold.remote([host.app for host in self._hosts.values()])
        self._watched = time.monotonic()
        statuses = await read_statuses()
        self._count_gpu_time()
        for host in list(self._leaving):
            if self._watched - host.deleted > (_LEAVING_SECONDS if host.app in statuses else 0):
                del self._leaving[host]
        lost = [key for key, host in self._hosts.items() if host.observe(statuses)]
        lost += (key for key in self._warm if resident_app(self._models[key]) not in statuses)
        if lost:
            name = self._models[lost[0]].name
            raise RunStoppedError(f"{name}: its replicas were lost and did not come back.")

    def _count_gpu_time(self) -> None:
        seconds, self._counted = time.monotonic() - self._counted, time.monotonic()
        usages: Usages = {
            (self._roles[key], self._models[key].name): Usage(gpu_seconds=seconds * held)
            for key, host in self._hosts.items()
            if (held := host.seat.gpus * host.replicas)
        }
        if usages:
            record(self._driver.store, self._driver.run, [], usages)

    def _bear_with_others(self, waiting: list[str]) -> None:
        """Nothing of this run can move until Ray finds room for one of these."""
        now = time.monotonic()
        if not self._told and now - self._progressed > min(self._patience, self._longest_wait / 2):
            self._told = True
            names = ", ".join(self._models[key].name for key in waiting[:3])
            self._driver.observer.note(
                f"Waiting up to {self._longest_wait:g} s for room for {names}: others hold the "
                "GPUs or the memory, or a node is still to come up."
            )
        if now - self._progressed > self._longest_wait:
            for identity in waiting:
                self._hosts[identity].fault = (
                    f"the cluster had no room for it in {self._longest_wait:g} s. "
                    f"To wait longer, set {WAIT_VARIABLE}."
                )
        elif now - self._yielded > self._patience:
            self._give_way(set(waiting))
            self._yielded, self._patience = now, self._patience * random.uniform(1.5, 2.5)

    def _give_way(self, waiting: set[str]) -> None:
        """Another run may be waiting for what this one holds idle."""
        self._crowded, idle = True, self._hosts.keys() - waiting
        # Two runs may each hold half of what they need. Ray's queue is not first come, first
        # served, so this one leaves it altogether, for a time that the other is unlikely to match.
        if any(gang & idle and gang & waiting for gang in self._gangs):
            idle |= waiting
            self._returns = time.monotonic() + _PATIENCE_SECONDS * random.uniform(1, 2)
        for identity in idle:
            self._release(identity)


def _longest_wait() -> float:
    try:
        return float(os.environ.get(WAIT_VARIABLE) or _WAIT_SECONDS)
    except ValueError:
        raise InputError(f"{WAIT_VARIABLE} should be a number of seconds.") from None


def tasks_left(driver: Driver, loaded: Collection[str]) -> list[ModelTask]:
    """`loaded` holds the identities of the models that this run must load itself."""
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
