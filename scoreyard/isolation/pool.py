"""Runs functions in child processes, for work that may hang, crash or need a main thread.

The standard pools can't end one overdue call, break as a whole when a child dies, and import the
user's main script again. These children leave when their parent does, however it ends.
"""

import asyncio
import os
import pickle
import signal
import sys
import threading
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from scoreyard.core.errors import ItemError

_HEADER_BYTES = 8
_BEGUN = b"."
# Starting a child and importing the function's module are not charged to the call.
_START_SECONDS = 120.0


class PoolTimeoutError(ItemError):
    """A call took longer than it was given."""


class ProcessDiedError(ItemError):
    """The process ended in the middle of a call."""


def _frame(value: object) -> bytes:
    payload = pickle.dumps(value)
    return len(payload).to_bytes(_HEADER_BYTES) + payload


class ProcessPool:
    """Runs up to one call a core in child processes, which start on demand and are reused."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(os.process_cpu_count() or 1)
        self._idle: list[Process] = []

    async def run[T](self, function: Callable[..., T], *args: Any, timeout: float) -> T:
        """Call a module-level function. Raise ItemError if it fails, dies or is overdue."""
        call = _frame((function, args))
        async with self._slots:
            self._idle = [child for child in self._idle if child.returncode is None]
            child = self._idle.pop() if self._idle else await self._start()
            assert child.stdin and child.stdout
            try:
                async with asyncio.timeout(_START_SECONDS) as deadline:
                    child.stdin.write(call)
                    await child.stdout.readexactly(len(_BEGUN))
                    deadline.reschedule(asyncio.get_running_loop().time() + timeout)
                    size = int.from_bytes(await child.stdout.readexactly(_HEADER_BYTES))
                    error, result = pickle.loads(await child.stdout.readexactly(size))
            except BaseException as cause:
                status = await self._end(child)
                if isinstance(cause, TimeoutError):
                    raise PoolTimeoutError(f"no result within {timeout:g} s") from None
                if isinstance(cause, Exception):
                    raise ProcessDiedError(
                        f"the scoring process ended with status {status}"
                    ) from None
                raise
            self._idle.append(child)
        if error is not None:
            raise ItemError(error)
        return cast(T, result)

    async def close(self) -> None:
        """Kill the idle children."""
        while self._idle:
            await self._end(self._idle.pop())

    @staticmethod
    async def _start() -> Process:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        code = f"from {__name__} import serve; serve({os.getpid()})"
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-u", "-c", code),
            stdin=PIPE,
            stdout=PIPE,
            env=environment,
            start_new_session=True,
        )

    @staticmethod
    async def _end(child: Process) -> int:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        assert child.stdin and child.stdout
        child.stdin.close()
        await child.stdout.read()  # With a reply left unread, the wait would never end.
        return await child.wait()


def serve(parent: int) -> None:
    """The child's side: answer calls until the parent is gone."""
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a user's function reads or prints must not touch the channel.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    while header := calls.read(_HEADER_BYTES):
        payload = calls.read(int.from_bytes(header))
        try:
            try:
                function, args = pickle.loads(payload)
            finally:
                os.write(replies.fileno(), _BEGUN)
            reply = _frame((None, function(*args)))
        except ItemError as error:
            reply = _frame((str(error), None))
        except Exception as error:
            reply = _frame((f"{type(error).__name__}: {error}", None))
        replies.write(reply)
        replies.flush()


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)
