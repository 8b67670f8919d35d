"""Child processes that handle what users send, with limits on their time and memory.

A workbook, a schema or a regular expression can take any amount of either. At worst that kills
one child process, and the service goes on answering.
"""

import asyncio
import os
import resource
import sys
from collections.abc import Callable
from typing import Any, Concatenate, cast

from scoreyard.core.errors import InputError, ScoreyardError
from scoreyard.isolation.pool import PoolTimeoutError, ProcessDiedError, ProcessPool
from scoreyard.web.config import Config


class RequestPool(ProcessPool):
    """A process pool that gives each call `seconds` and the config's `memory_mb`."""

    def __init__(self, config: Config, seconds: float) -> None:
        super().__init__()
        self._config, self._seconds = config, seconds
        # With two, one slow request never holds up all the others.
        self._slots = asyncio.Semaphore(min(max(os.process_cpu_count() or 2, 2), 8))

    async def call[**P, T](
        self, handler: Callable[Concatenate[Config, P], T], *args: P.args, **options: P.kwargs
    ) -> T:
        """Run a module-level function, with the config as its first argument, in a child."""
        call = handler, self._config, args, options
        try:
            outcome = await self.run(_within_limits, *call, timeout=self._seconds)
        except PoolTimeoutError:
            raise InputError(
                "It took over the limit of {seconds:g} s.",
                code="over_time_limit",
                seconds=self._seconds,
            ) from None
        except ProcessDiedError:
            raise _out_of_memory(self._config) from None
        if isinstance(outcome, ScoreyardError):
            raise outcome
        return cast(T, outcome)


def _within_limits(handler: Any, config: Config, args: Any, options: Any) -> Any:
    if sys.platform == "linux":
        highest = resource.getrlimit(resource.RLIMIT_DATA)[1]
        wanted = config.limits.memory_mb * 2**20
        limit = wanted if highest == resource.RLIM_INFINITY else min(wanted, highest)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, highest))
    try:
        return handler(config, *args, **options)
    except ScoreyardError as error:
        return error
    except MemoryError:
        pass  # Outside this block its frames are freed, and there is memory for the reply.
    return _out_of_memory(config)


def _out_of_memory(config: Config) -> InputError:
    return InputError(
        "It needs more than the limit of {megabytes:,} MiB of memory.",
        code="over_memory_limit",
        megabytes=config.limits.memory_mb,
    )
