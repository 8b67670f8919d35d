"""Calls a provider within its limits: slots, rates, money, time and retries."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Protocol

from scoreyard.core.errors import ItemError, RunStoppedError
from scoreyard.core.messages import Message
from scoreyard.core.records import Request, Response, trivial_request
from scoreyard.core.results import Usage
from scoreyard.models.calling.deadlines import Deadlines
from scoreyard.models.calling.rate_limiter import RateLimits
from scoreyard.models.calling.slots import Slots
from scoreyard.models.calling.tokens import estimate_request, most_input_tokens
from scoreyard.models.errors import (
    QuotaError,
    RateLimitError,
    RefusedError,
    TransientError,
    UnreachableError,
)
from scoreyard.models.providers.base import Provider

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
_FAILURES_BEFORE_SLOWING = 8
_LOST_CALLS_BEFORE_PROBING = 50


class Budget(Protocol):
    """The run's budget, as a client sees it."""

    async def reserve(self, amount: float | None) -> int:
        """Wait until a call that may cost this much fits. None stands for any amount.

        Raises RunStoppedError if it never will.
        """

    def settle(self, reservation: int) -> None:
        """Give up a reservation whose call has ended."""


Send = Callable[[Request], Awaitable[Response]]


class ModelClient:
    """One worker's way to one model. It waits for a slot, retries, and counts what is used."""

    def __init__(
        self,
        provider: Provider,
        slots: Slots,
        rate_limits: RateLimits,
        budget: Budget | None = None,
    ) -> None:
        self.provider, self.model, self.usage = provider, provider.model, Usage()
        self.spec = spec = provider.spec
        self.slots, self._rate_limits = slots, rate_limits
        self._budget = budget if spec.price else None
        self._deadlines = Deadlines(spec.timeout or provider.default_timeout)
        self._guarded = bool(self._budget or spec.requests_per_minute or spec.tokens_per_minute)
        self._pacing, self._probing, self._sizing = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()
        self._failures_in_a_row = self._lost_in_a_row = 0
        self._most_input = self._most_output = 0
        self._usual_output = 0.0

    def generate(self, request: Request) -> Coroutine[Any, Any, tuple[Response, float]]:
        """Return the response, and the seconds that the successful try took."""
        return self._call(request, self.provider.generate)

    async def embed(self, texts: list[str]) -> list[list[float]]:
        """Return one vector for each text."""
        vectors: list[list[float]] = []

        async def send(request: Request) -> Response:
            vectors[:] = await self.provider.embed([turn.text for turn in request.messages])
            return Response(input_tokens=estimate_request(request))

        await self._call(Request([Message("user", text) for text in texts]), send)
        return vectors

    async def _call(self, request: Request, send: Send) -> tuple[Response, float]:
        try:
            try:
                return await self._retrying(request, send)
            except ItemError as error:
                await self._check_still_working(error, request, send)
                raise
        except RunStoppedError as error:
            raise RunStoppedError(f"{self.model.name}: {error}") from None

    async def _retrying(
        self, request: Request, send: Send, first: bool = False
    ) -> tuple[Response, float]:
        attempt = 0
        while True:
            await self.slots.acquire(first=first or attempt > 0)
            try:
                return await (self._guard if self._guarded else self._try)(request, send)
            except TransientError as error:
                self._failures_in_a_row += 1
                if error.pushback:
                    self.slots.pushed_back()
                if attempt == self.spec.max_retries:
                    raise
                pause = _pause(attempt, error)
                if self._failures_in_a_row >= _FAILURES_BEFORE_SLOWING:
                    # Keeping the slot stops the queue from spending its tries on an outage.
                    await asyncio.sleep(pause)
                    pause = 0
            finally:
                self.slots.release()
            attempt += 1
            self.usage.retries += 1
            await asyncio.sleep(pause)

    async def _try(self, request: Request, send: Send) -> tuple[Response, float]:
        started = time.perf_counter()
        try:
            with self._deadlines:
                response = await send(request)
        except TimeoutError:
            raise TransientError(f"no reply within {self._deadlines.seconds:g} s") from None
        except ItemError as error:
            if any(error.billed):
                self._count(*error.billed, time.perf_counter() - started)
            raise
        seconds = time.perf_counter() - started
        self._failures_in_a_row = self._lost_in_a_row = 0
        self.slots.succeeded()
        self._count(response.input_tokens, response.output_tokens, seconds)
        return response, seconds

    def _count(self, read: int, written: int, seconds: float) -> None:
        usage = self.usage
        usage.calls += 1
        usage.seconds += seconds
        usage.input_tokens += read
        usage.output_tokens += written
        if self._guarded:
            self._usual_output += (written - self._usual_output) * (0.1 if self._most_input else 1)
            self._most_input = max(self._most_input, read)
            self._most_output = max(self._most_output, written)

    async def _guard(self, request: Request, send: Send) -> tuple[Response, float]:
        """A limit on tokens can't be kept before a reply's size is known, so one goes first."""
        if self.spec.tokens_per_minute and not self._most_input:
            async with self._sizing:
                if not self._most_input:
                    return await self._pace(request, send)
        return await self._pace(request, send)

    async def _pace(self, request: Request, send: Send) -> tuple[Response, float]:
        """Try within the budget and the per-minute limits."""
        limit = self.model.output_limit(1 if request.weigh else request.sampling.max_tokens)
        async with self._pacing:
            if self._budget:
                reservation = await self._budget.reserve(self._worst_cost(request, limit))
            booked = estimate_request(request) + round(self._usual_output)
            await asyncio.sleep(await self._book("tokens", booked))
            await asyncio.sleep(await self._book("requests", 1))
        try:
            response, seconds = await self._try(request, send)
        finally:
            if self._budget:
                self._budget.settle(reservation)
        await self._book("tokens", response.input_tokens + response.output_tokens - booked)
        return response, seconds

    def _worst_cost(self, request: Request, limit: int | None) -> float | None:
        if not (limit or self._most_input):
            return None
        tokens = max(most_input_tokens(request), self._most_input)
        return self.model.cost(tokens, limit or 2 * self._most_output)

    async def _book(self, unit: str, amount: int) -> float:
        if not (rate := getattr(self.spec, f"{unit}_per_minute")):
            return 0
        limit = f"{unit} {self.provider.limit_key}"
        return await self._rate_limits.book(limit, 60 * amount / rate)

    async def _check_still_working(self, error: ItemError, request: Request, send: Send) -> None:
        """Tell a bad item from a model that would fail every item, and stop the run for that."""
        if self.provider.finds_own_outages:
            return
        self._lost_in_a_row += 1
        telling = isinstance(error, UnreachableError | RefusedError | QuotaError)
        if not telling and self._lost_in_a_row < _LOST_CALLS_BEFORE_PROBING:
            return
        async with self._probing:
            if self._lost_in_a_row:
                try:
                    await self._retrying(trivial_request(request.sampling), send, first=True)
                except ItemError as again:
                    raise RunStoppedError(f"every call fails: {again}") from None


def _pause(attempt: int, error: TransientError) -> float:
    if error.wait is not None:
        return error.wait + random.uniform(0, _FIRST_PAUSE)
    if isinstance(error, RateLimitError):
        # The default three pauses must outlast a limit that is counted by the minute.
        return min(_LONGEST_PAUSE, 7.5**attempt) * random.uniform(1, 1.2)
    return min(_LONGEST_PAUSE, _FIRST_PAUSE * 3.0**attempt) * random.uniform(0.5, 1)
