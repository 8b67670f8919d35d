"""Running coroutines, from plain code and side by side."""

import asyncio
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import uvloop


def run_async[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """Run to the end, even if the caller has an event loop of its own, as a notebook does."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(uvloop.run, coroutine).result()
    return uvloop.run(coroutine)


async def together[T](coroutines: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
    """Run side by side; a failure ends the rest."""
    tasks = list(map(asyncio.get_running_loop().create_task, coroutines))
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        for task in tasks:
            task.cancel()
        raise
