"""The cluster-wide actor that outlives drivers, for rate limits and Serve applications' leases."""

import asyncio
import time
from typing import Any

import ray
from ray.exceptions import RayError

from scoreyard.cluster import ray_compat
from scoreyard.models.calling.rate_limiter import RateLimiter, SlotDemand

APP_LEASE_SECONDS = 20


class ClusterCoordinator(RateLimiter):
    """Shares rate limits among runs, and deletes Serve applications whose leases have expired.

    An application outlives its driver and keeps its GPUs, so a driver must keep renewing its lease.
    """

    def __init__(self) -> None:
        super().__init__()
        self._leases: dict[str, float] = {}
        self._deleting: asyncio.Task[None] | None = None

    async def renew_leases(self, apps: list[str]) -> None:
        """Keep these applications for another `APP_LEASE_SECONDS`."""
        self._leases |= dict.fromkeys(apps, time.monotonic() + APP_LEASE_SECONDS)
        self._deleting = self._deleting or asyncio.create_task(self._delete_expired())

    async def drop_lease(self, app: str) -> None:
        """Stop tracking an application that its driver has deleted."""
        self._leases.pop(app, None)

    async def _delete_expired(self) -> None:
        while True:
            await asyncio.sleep(1)
            for app in [app for app, end in self._leases.items() if end < time.monotonic()]:
                if await asyncio.to_thread(try_delete, app):  # Or again in a second.
                    self._leases.pop(app, None)


def try_delete(app: str) -> bool:
    """Ask Serve to delete an application. Return False if Serve can't be reached."""
    from ray.serve.exceptions import RayServeException

    try:
        ray_compat.delete_application(app)
    except RayError, RayServeException:
        return False
    return True


def find_coordinator() -> Any:
    """Return the coordinator's handle, starting it on the head node if there is none."""
    actor = ray.remote(ClusterCoordinator).options(
        # Raise the number when the methods or their arguments change: an older actor may still run.
        name="scoreyard-coordinator-2",
        namespace="scoreyard",
        lifetime="detached",
        get_if_exists=True,
        num_cpus=0,
        resources=ray_compat.ON_HEAD_NODE,
        max_restarts=-1,
        max_task_retries=-1,
    )
    return actor.remote()


class RemoteRateLimiter:
    """The coordinator's rate limiter, as a worker calls it."""

    def __init__(self, coordinator: Any) -> None:
        self._coordinator = coordinator

    async def renew(self, holder: str, demands: dict[str, SlotDemand]) -> dict[str, int]:
        return dict(await self._coordinator.renew.remote(holder, demands))

    async def book(self, limit: str, seconds: float) -> float:
        return float(await self._coordinator.book.remote(limit, seconds))
