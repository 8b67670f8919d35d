"""Checks keys and endpoints before any work starts."""

import asyncio
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

from scoreyard.core.errors import InputError, ItemError, RunStoppedError, at, suggest
from scoreyard.core.records import Sampling
from scoreyard.models.calling.client import trivial_request
from scoreyard.models.engines.base import QuotaError, TransientError, UnreachableError
from scoreyard.runs.worker.clients import open_endpoint
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.plan import Plan, PlannedModel

if TYPE_CHECKING:
    from scoreyard.models.providers.openai_chat import OpenAIChatProvider

_LISTING_SECONDS, _ANSWER_SECONDS = 20, 120


def read_secrets(models: Iterable[PlannedModel]) -> dict[str, str]:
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
    """Listing models is free, so a model is asked only with `ask`, or if the list raises doubt."""
    distinct = {model.identity: model for model in models if model.answers and not model.hosted}
    checks = (_check(model, secrets, _sampling(plan, model), ask) for model in distinct.values())
    for outcome in await asyncio.gather(*checks, return_exceptions=True):
        if outcome is not None:
            raise outcome


def _sampling(plan: Plan, model: PlannedModel) -> Sampling:
    """The run's own settings, since a service may refuse others, but for a short answer."""
    if model in plan.models:
        planned = plan.datasets[0].askings[plan.models.index(model)].samplings[0]
    else:
        planned = ModelSpec.model_validate(model.options).generation.samplings()[0]
    return msgspec.structs.replace(planned, max_tokens=planned.max_tokens and 16)


async def _check(
    model: PlannedModel, secrets: dict[str, str], sampling: Sampling, ask: bool
) -> None:
    spec = ModelSpec.model_validate(model.options)
    endpoint = open_endpoint(spec, secrets)
    try:
        with at(model.name):
            doubt = await _look(endpoint, spec)
            if ask or doubt is not None:
                await _ask(endpoint, None if model.embeds else sampling, doubt or "", strict=ask)
    finally:
        await endpoint.close()


async def _look(endpoint: OpenAIChatProvider, spec: ModelSpec) -> str | None:
    """Return a hint if something seems wrong."""
    try:
        async with asyncio.timeout(_LISTING_SECONDS):
            listed = await endpoint.list_models()
    except UnreachableError as error:
        raise InputError(f"{error}.") from None
    except TimeoutError:
        raise InputError(f"{spec.base_url} gave no answer in {_LISTING_SECONDS} s.") from None
    except RunStoppedError:
        return ""  # Some keys may call a model but not list them.
    except ItemError:
        return None  # Many services have no such list.
    return suggest(spec.model or "", listed[:20]) if listed and spec.model not in listed else None


async def _ask(
    endpoint: OpenAIChatProvider, sampling: Sampling | None, hint: str, strict: bool
) -> None:
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            if sampling is None:
                await endpoint.embed(["OK"])
            else:
                await endpoint.generate(trivial_request(sampling))
    except TimeoutError:
        raise InputError(f"it gave no answer in {_ANSWER_SECONDS} s.") from None
    except (RunStoppedError, ItemError) as error:
        if strict or isinstance(error, QuotaError) or not isinstance(error, TransientError):
            raise InputError(f"{error} {hint}".strip()) from None
