"""Ends calls that take too long, with one timer for all of them.

`asyncio.timeout` sets a timer for each, which is a twentieth of the cost of a quick call.
"""

import asyncio
import time
from typing import Any


class Deadlines:
    """A context manager that many tasks may be inside at once. Raises TimeoutError in the late."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._due: dict[Any, float] = {}
        """By task, soonest first, since all get the same time."""
        self._late: set[Any] = set()
        self._timed = False

    def __enter__(self) -> None:
        self._due[asyncio.current_task()] = time.monotonic() + self.seconds
        if not self._timed:
            self._end_late_calls()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        task: Any = asyncio.current_task()
        if self._due.pop(task, None) is None and task in self._late:
            self._late.remove(task)
            if not task.uncancel() and kind is asyncio.CancelledError:
                raise TimeoutError

    def _end_late_calls(self) -> None:
        while self._due:
            task, due = next(iter(self._due.items()))
            if (left := due - time.monotonic()) > 0:
                # A timer holds this object, so it isn't left to wait long after the last call.
                asyncio.get_running_loop().call_later(min(left, 10), self._end_late_calls)
                break
            del self._due[task]
            self._late.add(task)
            task.cancel()
        self._timed = bool(self._due)
