"""The side channel between workers and the driver.

Ray Data hands over a block only when all of it is done, and a driver can't be called. So workers
call this actor, and the driver keeps asking it for their calls. It dies with the driver.
"""

import asyncio
import itertools
import pickle
from contextlib import suppress
from typing import Any

from scoreyard.core.errors import RunStoppedError
from scoreyard.runs.protocol import ResultBatch, ResultSink, Shard, ShardAttempt

_POLL_SECONDS = 1.0


class Relay:
    """An actor that queues workers' calls for the driver, and carries its replies back."""

    def __init__(self) -> None:
        self._calls: list[tuple[int, bytes]] = []
        self._replies: dict[int, asyncio.Future[bytes]] = {}
        self._arrived, self._numbers = asyncio.Event(), itertools.count()
        self._job = b""
        self._posted = asyncio.Event()

    async def post(self, job: bytes) -> None:
        """Store the job. It stays pickled: unpickling its handles would import Serve here."""
        self._job = job
        self._posted.set()

    async def job(self) -> bytes:
        """Return the pickled job."""
        await self._posted.wait()  # A worker can be up before the job has arrived.
        return self._job

    async def call(self, message: bytes) -> bytes:
        """Queue a worker's pickled call, and return the driver's pickled reply."""
        number = next(self._numbers)
        self._replies[number] = asyncio.Future()
        self._calls.append((number, message))
        self._arrived.set()
        return await self._replies[number]

    async def exchange(self, replies: list[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
        """Deliver the driver's replies, and return the next calls, waiting a second for one."""
        for number, reply in replies:
            if not (waiting := self._replies.pop(number)).done():
                waiting.set_result(reply)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._arrived.wait(), _POLL_SECONDS)
        self._arrived.clear()
        calls, self._calls = self._calls, []
        return calls


async def answer_calls(relay: Any, sink: ResultSink) -> None:
    """Answer the relay's calls from `sink`, in the order of their arrival, until cancelled."""
    replies: list[tuple[int, bytes]] = []
    while True:
        calls, replies = await relay.exchange.remote(replies), []
        for number, message in calls:
            method, arguments = pickle.loads(message)
            try:
                result = await getattr(sink, method)(*arguments)
            except RunStoppedError as error:
                result = error
            replies.append((number, pickle.dumps(result)))


class RemoteResultSink:
    """The driver's `ResultSink`, as a worker calls it through the relay."""

    def __init__(self, relay: Any) -> None:
        self._relay = relay

    async def fetch(self, shard: int) -> Shard | None:
        found: Shard | None = await self._call("fetch", shard)
        return found

    async def deliver(self, batch: ResultBatch) -> bool:
        return bool(await self._call("deliver", batch))

    async def announce(self, attempt: ShardAttempt, position: int) -> None:
        await self._call("announce", attempt, position)

    async def reserve(self, worker: str, amount: float | None) -> int | None:
        reservation: int | None = await self._call("reserve", worker, amount)
        return reservation

    async def _call(self, method: str, *arguments: object) -> Any:
        result = pickle.loads(await self._relay.call.remote(pickle.dumps((method, arguments))))
        if isinstance(result, RunStoppedError):
            raise result
        return result
