"""Finds which piece of work crashes a process, by giving suspects less and less company."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

FREE, FEW, ALONE = math.inf, 32, 1


class CrashIsolator:
    def __init__(self) -> None:
        self._queue, self._left = asyncio.Lock(), asyncio.Event()
        self._inside, self._company = 0, FREE

    @asynccontextmanager
    async def enter(self, company: float) -> AsyncIterator[None]:
        """Run beside work of the same `company` only, and at most that many at once."""
        async with self._queue:
            while self._inside and (company != self._company or self._inside >= company):
                self._left.clear()
                await self._left.wait()
            self._inside, self._company = self._inside + 1, company
        try:
            yield
        finally:
            self._inside -= 1
            self._left.set()
