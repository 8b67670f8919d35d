"""Keeps the service's hosted models on Serve: loaded while in use, at zero replicas when idle."""

import asyncio
import logging
from typing import Any

import ray

from scoreyard.cluster.coordinator import APP_LEASE_SECONDS, find_coordinator
from scoreyard.cluster.hosting.applications import deploy, resident_app
from scoreyard.cluster.hosting.deployment import read_statuses
from scoreyard.cluster.placement.scheduler import ModelTask
from scoreyard.cluster.placement.sizing import ClusterLayout
from scoreyard.cluster.placement.survey import survey
from scoreyard.core.errors import InputError
from scoreyard.models.engines.config import EngineConfig
from scoreyard.spec.plan import Plan, PlannedModel
from scoreyard.web.config import Config
from scoreyard.web.server.model_registry import ModelRegistry

_REQUESTS_A_REPLICA = 8

log = logging.getLogger(__name__)


class ResidentModels(ModelRegistry):
    """A model registry that gives each hosted model an autoscaling Serve application.

    `private` says that the cluster is the embedded one.
    """

    def __init__(self, config: Config, private: bool = False) -> None:
        super().__init__(config)
        self._idle_seconds, self._private = config.idle_seconds, private
        self.apps = {resident_app(model): model for model in self.models.values() if model.hosted}
        self._layout = ClusterLayout((), {})
        self._renewing: asyncio.Task[None] | None = None

    async def start(self) -> None:
        if self.apps:
            self._layout = await asyncio.to_thread(self._lay_out)
            coordinator = await asyncio.to_thread(find_coordinator)
            await self._renew(coordinator, again=True)
            self._renewing = asyncio.create_task(self._renew_forever(coordinator))

    async def close(self) -> None:
        """Stop renewing the leases. They expire unless the service's next replica renews them."""
        if self._renewing:
            self._renewing.cancel()

    def address_for(self, plan: Plan) -> str | None:
        """Return the cluster's address, or None for a run that would gain nothing from Ray."""
        needed = plan.workers or any(model.hosted for _, model in plan.participants())
        return ray.get_runtime_context().gcs_address if needed or not self._private else None

    async def _renew_forever(self, coordinator: Any) -> None:
        while True:
            await asyncio.sleep(APP_LEASE_SECONDS / 10)
            try:
                await self._renew(coordinator)
            except Exception:
                log.exception("The hosted models could not be renewed.")

    async def _renew(self, coordinator: Any, again: bool = False) -> None:
        """Renew the leases, and deploy what is missing."""
        present = {} if again else await read_statuses()
        for app, model in self.apps.items():
            await coordinator.renew_leases.remote(list(self.apps))
            if app not in present:
                self.handles[model.identity] = await asyncio.to_thread(self._deploy, app, model)

    def _deploy(self, app: str, model: PlannedModel) -> Any:
        scaling = {
            "min_replicas": 0,
            "initial_replicas": 1,
            "max_replicas": model.options.get("replicas", 1),
            "target_ongoing_requests": _REQUESTS_A_REPLICA,
            "upscale_delay_s": 0,
            "downscale_delay_s": self._idle_seconds,
        }
        demand = self._layout.allocations[model.identity].demand
        engine_config = EngineConfig.of(model, demand.gpus, demand.threads)
        return deploy(app, model, engine_config, num_replicas="auto", autoscaling_config=scaling)

    def _lay_out(self) -> ClusterLayout:
        """Models that don't all fit take turns, each when another has gone idle."""
        models = {model.identity: model for model in self.apps.values()}
        try:
            return survey(models, [ModelTask(0, frozenset(models))])
        except InputError:
            return survey(models, [ModelTask(0, frozenset([identity])) for identity in models])
