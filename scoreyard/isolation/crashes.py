"""Isolates the call that crashes a process: reruns suspects 32 at a time, then singly."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

FREE, FEW, ALONE = math.inf, 32, 1


class CrashIsolator:
    """Limits how many calls run at once, so that a crash can be traced to one of them."""

    def __init__(self) -> None:
        self._queue, self._left = asyncio.Lock(), asyncio.Event()
        self._running, self._limit = 0, FREE

    @asynccontextmanager
    async def enter(self, limit: float) -> AsyncIterator[None]:
        """Wait to run among at most `limit` calls, all of which have that same limit."""
        async with self._queue:
            while self._running and (limit != self._limit or self._running >= limit):
                self._left.clear()
                await self._left.wait()
            self._running, self._limit = self._running + 1, limit
        try:
            yield
        finally:
            self._running -= 1
            self._left.set()
