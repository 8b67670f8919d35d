"""One of a run's Serve applications, whose replicas hold one hosted model after another."""

import asyncio
import math
import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Literal

from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException

from scoreyard.cluster.coordinator import try_delete
from scoreyard.cluster.hosting.applications import (
    DEPLOYMENT,
    actor_options,
    deploy_replicas,
    resident_app,
)
from scoreyard.cluster.hosting.replica import ModelHandle
from scoreyard.cluster.logs import SEE_LOGS
from scoreyard.cluster.placement.capacity import Placements, ReplicaResources
from scoreyard.models.engines.config import EngineConfig
from scoreyard.spec.plan import PlannedModel

_LOAD_SECONDS = 3 * 3600
_LOAD_ATTEMPTS = 2
_RECOVERY_SECONDS = 900
_RESIDENT_CHECK_SECONDS = 10
_DIED = (
    "its replica died while loading, most likely out of memory. Raise `gpus`, or choose a smaller "
    f"`dtype` or a `quantization`. {SEE_LOGS}"
)

# Its own thread, so that a long queue of deployments never holds up the renewal of leases.
_deployer = ThreadPoolExecutor(1)

Statuses = dict[str, Any]
"""Serve's view of each application, by name."""


def start_serve() -> None:
    """Start Serve without an HTTP proxy, unless it runs already."""
    serve.start(proxy_location="Disabled")


async def read_statuses() -> Statuses:
    """Return the status of every Serve application on the cluster."""
    return dict((await asyncio.to_thread(serve.status)).applications)


async def resident_handle(model: PlannedModel, statuses: Statuses) -> Any | None:
    """Return the handle of the service's copy of a model, if it has one that works."""
    found = statuses.get(resident_app(model))
    if found is None or found.status.value not in ("RUNNING", "DEPLOYING"):
        return None
    try:
        handle = await asyncio.to_thread(serve.get_app_handle, resident_app(model))
        # One that is slow to answer is still loading, which is no reason to load another.
        with suppress(TimeoutError):
            async with asyncio.timeout(_RESIDENT_CHECK_SECONDS):
                if await handle.fault.remote():
                    return None
    except RayError, RayServeException:
        return None
    return handle


class ModelDeployment:
    """A Serve application that keeps its resources while it loads one model after another.

    `changed` is called when a model has loaded or failed to.
    """

    def __init__(
        self,
        run: str,
        demand: ReplicaResources,
        placements: Placements,
        changed: Callable[[], None],
    ) -> None:
        self.app = f"scoreyard-{run}-{secrets.token_hex(3)}"
        self.demand, self.placements = demand, placements
        self.phase: Literal["waiting", "loading", "ready"] = "waiting"
        self.fault: str | None = None
        """Why its model could not be loaded."""
        self.replicas = 0
        """How many are running."""
        self.target = ModelHandle(None, None)
        self.deleted = math.inf
        """When Serve was told to end it."""
        self._changed = changed
        self._placed, self._seen = asyncio.Event(), time.monotonic()
        self._deploying: asyncio.Future[Any] | None = None
        self._loading: asyncio.Task[None] | None = None
        self._fetching: Any = None

    def start(self, excluded_nodes: list[str]) -> None:
        """Ask Serve for the replicas, on any nodes but these."""
        demand = self.demand
        labels = {"ray.io/node-id": f"!in({','.join(excluded_nodes)})"} if excluded_nodes else {}
        actor = actor_options(demand.gpus, dict(demand.resources), labels | dict(demand.labels))
        actor |= {"memory": demand.memory} if demand.memory else {}
        options = {"num_replicas": demand.replicas, "ray_actor_options": actor}
        deploying = _deployer.submit(deploy_replicas, self.app, None, **options)
        self._deploying = asyncio.wrap_future(deploying)

    def load(self, engine_config: EngineConfig) -> None:
        """Begin to load a model. `phase` and `fault` show how that goes."""
        self.phase, self.fault = "loading" if self._placed.is_set() else "waiting", None
        self._loading = asyncio.create_task(self._load(engine_config))

    def fetch(self, engine_config: EngineConfig) -> None:
        """Have a replica download a model's files ahead of need."""
        self._fetching = self.target.handle.fetch.remote(engine_config)

    def observe(self, statuses: Statuses) -> bool:
        """Update from Serve's statuses. Return whether a model that was ready is lost for good."""
        found = statuses.get(self.app)
        deployment = found.deployments.get(DEPLOYMENT) if found else None
        self.replicas = deployment.replica_states.get("RUNNING", 0) if deployment else 0
        if self.replicas:
            self._seen = time.monotonic()
            # Work begins with the first replica. Two runs that waited for all could deadlock.
            self._placed.set()
        elif deployment and found and found.status.value == "DEPLOY_FAILED":
            reason = (deployment.message.strip() or "no reason given").splitlines()[-1]
            self.fault = self.fault or f"its replica did not start: {reason} {SEE_LOGS}"
            self._changed()
        gone = found is None or time.monotonic() - self._seen > _RECOVERY_SECONDS
        return self.phase == "ready" and gone

    async def end(self, coordinator: Any) -> None:
        """Delete the application and drop its lease."""
        if self._loading:
            self._loading.cancel()
        if self._deploying:
            await asyncio.wait([self._deploying])  # Or it would come up after its deletion.
        # If either call fails, the application ends when its lease lapses.
        if await asyncio.to_thread(try_delete, self.app):
            with suppress(RayError):
                await coordinator.drop_lease.remote(self.app)
        self.deleted = time.monotonic()

    async def _load(self, engine_config: EngineConfig) -> None:
        try:
            assert self._deploying
            self.target = ModelHandle(await asyncio.shield(self._deploying), engine_config)
            await self._placed.wait()
            self.phase = "loading"
            async with asyncio.timeout(_LOAD_SECONDS):
                self.fault = await self._load_replicas(engine_config)
        except TimeoutError:
            self.fault = f"it did not load within {_LOAD_SECONDS // 3600} hours."
        except Exception as error:
            self.fault = f"{type(error).__name__}: {error}"
        self.phase = "ready" if self.fault is None else self.phase
        self._changed()

    async def _load_replicas(self, engine_config: EngineConfig) -> str | None:
        """Return why the model didn't load, if it didn't. Later replicas load it on first use."""
        handle = self.target.handle
        for _ in range(_LOAD_ATTEMPTS):
            with suppress(RayError, RayServeException):
                # Unlike a broadcast, this waits for a replica.
                first = handle.fault.remote(engine_config)
                faults = []
                if self.demand.replicas > 1:
                    with suppress(RayError, RayServeException):
                        faults = await handle.broadcast("fault", engine_config).results_async()
                return next(filter(None, [await first, *faults]), None)
        return _DIED
