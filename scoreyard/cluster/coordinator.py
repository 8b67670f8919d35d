"""The one actor that outlives drivers. It holds the cluster's ledger, and its models' leases."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import ray

from scoreyard.models.calling.rate_limiter import RateLimiter, SlotDemand

APP_LEASE_SECONDS = 20


class ClusterCoordinator(RateLimiter):
    def __init__(self) -> None:
        super().__init__()
        self._leases: dict[str, float] = {}
        self._sweeper: asyncio.Task[None] | None = None

    async def hold(self, apps: list[str]) -> None:
        """Serve apps outlive their driver and keep their GPUs, so they end unless held."""
        self._leases |= dict.fromkeys(apps, time.monotonic() + APP_LEASE_SECONDS)
        self._sweeper = self._sweeper or asyncio.create_task(self._sweep())

    async def forget(self, app: str) -> None:
        self._leases.pop(app, None)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(1)
            for app in [app for app, end in self._leases.items() if end < time.monotonic()]:
                with suppress(Exception):  # Tried again in a second.
                    await asyncio.to_thread(_delete, app)
                    del self._leases[app]


def _delete(app: str) -> None:
    from ray import serve

    serve.delete(app, _blocking=False)


def find_coordinator() -> Any:
    actor = ray.remote(ClusterCoordinator).options(
        # The number changes with the actor's methods, since an older one may still be running.
        name="scoreyard-keeper-1",
        namespace="scoreyard",
        lifetime="detached",
        get_if_exists=True,
        num_cpus=0,
        resources={"node:__internal_head__": 0.001},
        max_restarts=-1,
        max_task_retries=-1,
    )
    return actor.remote()


class RemoteRateLimiter:
    def __init__(self, coordinator: Any) -> None:
        self._coordinator = coordinator

    async def renew(self, holder: str, demands: dict[str, SlotDemand]) -> dict[str, int]:
        return dict(await self._coordinator.renew.remote(holder, demands))

    async def book(self, limit: str, seconds: float) -> float:
        return float(await self._coordinator.book.remote(limit, seconds))
