"""A worker's clients for the run's candidates and judges, and the slots that they lease."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from scoreyard.core.messages import Message, with_system
from scoreyard.core.records import Request, Response
from scoreyard.core.results import ModelRole, Usage, Usages
from scoreyard.models.calling.client import Budget, ModelClient
from scoreyard.models.calling.rate_limiter import LEASE_SECONDS, RateLimits
from scoreyard.models.calling.slots import Slots
from scoreyard.models.providers.base import Capability, ProviderContext
from scoreyard.models.providers.registry import concurrency, open_provider
from scoreyard.runs.protocol import WorkerJob

_RENEWAL_SECONDS = 0.1


class JudgeClient:
    """A client as metrics see it, which adds the judge's own system prompt and settings."""

    def __init__(self, client: ModelClient) -> None:
        self._client, self._sampling = client, client.spec.generation.samplings()[0]
        self.constrained = Capability.CONSTRAIN in client.provider.capabilities
        self.max_retries = client.spec.max_retries

    async def ask(
        self, messages: list[Message], *, choices: Sequence[str] = (), weigh: bool = False
    ) -> Response:
        messages = with_system(self._client.spec.system_prompt, messages)
        request = Request(messages, self._sampling, choices=list(choices), weigh=weigh)
        return (await self._client.generate(request))[0]

    async def embed(self, texts: list[str]) -> list[list[float]]:
        return await self._client.embed(texts)


class ClientPool:
    """One `ModelClient` for each model that a job calls."""

    def __init__(
        self, worker: str, job: WorkerJob, rate_limits: RateLimits, budget: Budget | None
    ) -> None:
        self._worker, self._rate_limits = worker, rate_limits
        self._slots: dict[str, Slots] = {}
        self.clients: dict[tuple[ModelRole, str], ModelClient] = {}
        context = ProviderContext(job.secrets, job.hosted, job.run)
        for role, model in job.plan.participants():
            if (role, model.name) not in job.called:
                continue
            provider = open_provider(model, context)
            # Entries for one endpoint share its cap, but a judge's cap is its own.
            pool, cap = f"{role} {provider.limit_key}", concurrency(model)
            slots = self._slots.setdefault(pool, Slots(cap))
            slots.cap = min(slots.cap, cap)
            self.clients[role, model.name] = ModelClient(provider, slots, rate_limits, budget)
        self.judges = {
            name: JudgeClient(client)
            for (role, name), client in self.clients.items()
            if role == "judge"
        }

    async def renew_forever(self) -> None:
        """Keep renewing the leases on all the clients' slots."""
        while self._slots:
            asked = time.monotonic()
            demands = {pool: slots.demand for pool, slots in self._slots.items()}
            # Without an answer the lease lapses, and no call starts until one comes.
            with suppress(Exception):
                for pool, share in (await self._rate_limits.renew(self._worker, demands)).items():
                    self._slots[pool].lease(share, asked + LEASE_SECONDS)
            await asyncio.sleep(_RENEWAL_SECONDS)

    def take_usages(self) -> Usages:
        """Return what each client has used since the last call."""
        usages = {
            key: client.usage for key, client in self.clients.items() if client.usage != Usage()
        }
        for key in usages:
            self.clients[key].usage = Usage()
        return usages

    async def close(self) -> None:
        for client in self.clients.values():
            await client.provider.close()
