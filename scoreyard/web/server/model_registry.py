"""The registered models, and the engines through which the service calls them."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from scoreyard.core.errors import InputError, RunStoppedError, suggest
from scoreyard.models.engines.base import Engine
from scoreyard.models.providers.base import Provider, ProviderContext
from scoreyard.models.providers.registry import open_provider
from scoreyard.runs.plan.preflight import read_secrets
from scoreyard.runs.plan.resolver import ModelResolver
from scoreyard.spec.dataset import DatasetSpec
from scoreyard.spec.plan import Plan, PlannedModel
from scoreyard.spec.run import Spec, SpecSource
from scoreyard.web.config import Config
from scoreyard.web.errors import ConflictError, NotFoundError


def plan_registered(config: Config) -> dict[str, PlannedModel]:
    """Resolve the config's models, by name.

    Also pins each hub model's revision in the config, so that later runs use the same weights.
    """
    planned = {}
    for name, model in (config.models | config.embedders).items():
        spec = Spec(judges={name: model}, datasets={"none": DatasetSpec()})
        planned[name] = ModelResolver(SpecSource(spec, config.folder)).judge(
            name, embeds=name in config.embedders
        )
        if model.hosted and not os.path.isabs(planned[name].options["hosted"]):  # noqa: PTH117
            model.revision = planned[name].weights
    return planned


class ModelRegistry:
    """The registered models. This class calls endpoints only: `ResidentModels` adds hosted ones."""

    def __init__(self, config: Config) -> None:
        self.models = plan_registered(config)
        self.handles: dict[str, Any] = {}
        """Serve handles, by model identity."""

    async def start(self) -> None:
        """Make the models ready for calls."""
        if hosted := [name for name, model in self.models.items() if model.hosted]:
            raise InputError(f"{hosted[0]} is hosted, which needs Ray. Use `scoreyard serve`.")

    async def close(self) -> None:
        """Release what `start` acquired."""

    def address_for(self, plan: Plan) -> str | None:
        """Return the address of the Ray cluster that this plan's driver should join, if any."""
        return os.environ.get("RAY_ADDRESS")

    def find(self, name: str) -> PlannedModel:
        """Return a registered model, or raise `NotFoundError`."""
        if name not in self.models:
            raise NotFoundError(
                "There is no model {model!r}. {hint}",
                code="no_registered_model",
                model=name,
                hint=suggest(name, self.models),
            )
        return self.models[name]

    def engines(self, models: Iterable[PlannedModel]) -> dict[str, Engine]:
        """Return the hosted models' engines, by identity. Use each from one event loop only."""
        return {model.identity: self._engine(model) for model in models if model.hosted}

    @asynccontextmanager
    async def provider(self, model: PlannedModel, seconds: float) -> AsyncIterator[Provider]:
        """Open a model's provider for calls that may take `seconds` in all."""
        context = ProviderContext(read_secrets([model]), self.engines([model]))
        provider = open_provider(model, context)
        try:
            async with answering_within(seconds):
                yield provider
        finally:
            await asyncio.gather(
                provider.close(), *(each.close() for each in context.engines.values())
            )

    def _engine(self, model: PlannedModel) -> Engine:
        if model.identity not in self.handles:
            raise ConflictError(
                f"{model.name} is not the model that the service holds. If its files have "
                "changed, restart the service."
            )
        from scoreyard.cluster.hosting.replica import RemoteEngine

        return RemoteEngine(self.handles[model.identity])


@asynccontextmanager
async def answering_within(seconds: float) -> AsyncIterator[None]:
    """Cancel the block after `seconds`, and raise `RunStoppedError`."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise RunStoppedError(
            "There was no answer within {seconds:g} s.", code="no_answer_in_time", seconds=seconds
        ) from None
