"""One worker's calls in flight to one model."""

import asyncio
import time
from collections import deque

from scoreyard.models.calling.rate_limiter import SlotDemand

_CALM_SECONDS = 1.0


class Slots:
    """A semaphore whose size is the leased share, or less while the service pushes back."""

    def __init__(self, cap: int) -> None:
        self.cap, self.used = cap, 0
        self._share, self._expiry = 0, 0.0
        self._tolerated, self._pushed = float(cap), 0.0
        self._waiting: deque[asyncio.Future[None]] = deque()

    @property
    def demand(self) -> SlotDemand:
        return SlotDemand(
            self.cap, self.used, min(self.used + len(self._waiting), int(self._tolerated))
        )

    def lease(self, share: int, expiry: float) -> None:
        """Allow `share` calls in flight until `expiry`, on the monotonic clock."""
        self._share, self._expiry = share, expiry
        self._admit()

    async def acquire(self, *, first: bool = False) -> None:
        """Wait for a slot. With `first`, go ahead of the others that wait."""
        if not self._waiting and self._has_room():
            self.used += 1
            return
        turn = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if first else self._waiting.append)(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled():
                self.release()
            raise

    def release(self) -> None:
        self.used -= 1
        self._admit()

    def succeeded(self) -> None:
        """Win back one slot for each round of calls, and half as many again once it is calm."""
        if self._tolerated < self.cap:
            calm = time.monotonic() - self._pushed > _CALM_SECONDS
            self._tolerated = min(
                self.cap, self._tolerated + (0.5 if calm else 1 / self._tolerated)
            )

    def pushed_back(self) -> None:
        """Give up one slot for each refusal, so that one burst finds the service's real limit."""
        self._tolerated = max(1.0, min(self._tolerated, max(self._share, self.used)) - 1)
        self._pushed = time.monotonic()

    def _has_room(self) -> bool:
        fits = self.used < self._share and self.used + 1 <= self._tolerated
        return fits and time.monotonic() < self._expiry

    def _admit(self) -> None:
        while self._waiting and self._has_room():
            if not (turn := self._waiting.popleft()).done():
                self.used += 1
                turn.set_result(None)
