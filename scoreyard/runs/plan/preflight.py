"""Checks keys and endpoints before any work starts."""

import asyncio
import os
from collections.abc import Iterable

import msgspec

from scoreyard.core.errors import InputError, at
from scoreyard.core.records import Sampling
from scoreyard.models.providers.base import ProviderContext
from scoreyard.models.providers.registry import open_provider
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.plan import Plan, PlannedModel


def read_secrets(models: Iterable[PlannedModel]) -> dict[str, str]:
    """Return the values of the environment variables that these models name."""
    secrets = {}
    for model in models:
        options = model.options
        for name in filter(
            None, [options.get("api_key_env"), *options.get("headers_env", {}).values()]
        ):
            secrets[name] = os.environ.get(name, "").strip()
            if not secrets[name]:
                # A key pasted in place of the name is not echoed.
                shown = name if name.isupper() or len(name) < 20 else "that it names"
                raise InputError(f"{model.name}: the environment variable {shown} is not set.")
            if not (secrets[name].isascii() and secrets[name].isprintable()):
                raise InputError(f"{model.name}: {name} holds characters that no key has.")
    return secrets


async def check_endpoints(
    models: Iterable[PlannedModel], secrets: dict[str, str], plan: Plan, *, ask: bool = False
) -> None:
    """Raise InputError if a model is sure to fail. With `ask`, each endpoint gets a short call."""
    distinct = {model.identity: model for model in models if model.is_called}
    checks = (_check(model, secrets, _sampling(plan, model), ask) for model in distinct.values())
    for outcome in await asyncio.gather(*checks, return_exceptions=True):
        if outcome is not None:
            raise outcome


def _sampling(plan: Plan, model: PlannedModel) -> Sampling:
    """The run's own settings, since a service may refuse others, but for a short answer."""
    if model in plan.models:
        planned = plan.datasets[0].generations[plan.models.index(model)].samplings[0]
    else:
        planned = ModelSpec.model_validate(model.options).generation.samplings()[0]
    return msgspec.structs.replace(planned, max_tokens=planned.max_tokens and 16)


async def _check(
    model: PlannedModel, secrets: dict[str, str], sampling: Sampling, ask: bool
) -> None:
    provider = open_provider(model, ProviderContext(secrets))
    try:
        with at(model.name):
            await provider.check(sampling, ask=ask)
    finally:
        await provider.close()
