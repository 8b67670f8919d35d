"""A worker's clients for the run's candidates and judges, and the slots that they lease."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from scoreyard.core.records import Message, Request, Response
from scoreyard.core.results import Usage, Usages
from scoreyard.models.calling.client import Budget, ModelClient
from scoreyard.models.calling.rate_limiter import LEASE_SECONDS, RateLimits
from scoreyard.models.calling.slots import Slots
from scoreyard.runs.protocol import WorkerJob
from scoreyard.solvers.requests import with_system
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.plan import ModelRole, PlannedModel

if TYPE_CHECKING:
    from scoreyard.models.providers.openai_chat import OpenAIChatProvider

_ENDPOINT_SLOTS = 24
# Twice vLLM's largest batch, so that the next requests are always waiting inside the engine.
_HOSTED_SLOTS = 2048
_RENEWAL_SECONDS = 0.1


def slot_count(model: PlannedModel) -> int:
    default = _HOSTED_SLOTS * model.options.get("replicas", 1) if model.hosted else _ENDPOINT_SLOTS
    return int(model.options.get("max_concurrency", default)) if model.answers else 0


def open_endpoint(spec: ModelSpec, secrets: dict[str, str]) -> OpenAIChatProvider:
    from scoreyard.models.providers.openai_chat import (
        OpenAIChatProvider,  # Runs that call none are spared aiohttp.
    )

    return OpenAIChatProvider(spec, secrets)


class JudgeClient:
    """A client as metrics see it, which adds the judge's own system prompt and settings."""

    def __init__(self, client: ModelClient) -> None:
        self._client, self._sampling = client, client.spec.generation.samplings()[0]
        self.hosted, self.max_retries = bool(client.spec.hosted), client.spec.max_retries

    async def ask(
        self, messages: list[Message], *, choices: Sequence[str] = (), weigh: bool = False
    ) -> Response:
        messages = with_system(self._client.spec.system_prompt, messages)
        request = Request(messages, self._sampling, choices=list(choices), weigh=weigh)
        return (await self._client.generate(request))[0]

    async def embed(self, texts: list[str]) -> list[list[float]]:
        return await self._client.embed(texts)


class ClientPool:
    def __init__(
        self, worker: str, job: WorkerJob, rate_limits: RateLimits, budget: Budget | None
    ) -> None:
        self._worker, self._rate_limits = worker, rate_limits
        self._slots: dict[str, Slots] = {}
        self.clients: dict[tuple[ModelRole, str], ModelClient] = {}
        for role, model in job.plan.participants():
            if (role, model.name) not in job.called:
                continue
            spec = ModelSpec.model_validate(model.options)
            engine = (
                job.hosted[model.identity] if model.hosted else open_endpoint(spec, job.secrets)
            )
            # Entries for one endpoint share its cap, but a judge's cap is its own.
            target = f"{job.run} {model.name}" if model.hosted else f"{spec.base_url} {spec.model}"
            pool = f"{role} {target}"
            slots = self._slots.setdefault(pool, Slots(slot_count(model)))
            slots.cap = min(slots.cap, slot_count(model))
            self.clients[role, model.name] = ModelClient(
                model, spec, engine, slots, rate_limits, budget
            )
        self.judges = {
            name: JudgeClient(client)
            for (role, name), client in self.clients.items()
            if role == "judge"
        }

    async def renew_forever(self) -> None:
        while self._slots:
            asked = time.monotonic()
            demands = {pool: slots.demand for pool, slots in self._slots.items()}
            # Without an answer the lease lapses, and no call starts until one comes.
            with suppress(Exception):
                for pool, share in (await self._rate_limits.renew(self._worker, demands)).items():
                    self._slots[pool].lease(share, asked + LEASE_SECONDS)
            await asyncio.sleep(_RENEWAL_SECONDS)

    def take_usages(self) -> Usages:
        usages = {
            key: client.usage for key, client in self.clients.items() if client.usage != Usage()
        }
        for key in usages:
            self.clients[key].usage = Usage()
        return usages

    async def close(self) -> None:
        for client in self.clients.values():
            if not client.spec.hosted:
                await client.engine.close()
