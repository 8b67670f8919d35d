"""A hosted model inside Ray Serve, and the engine that callers reach it through.

A Serve call costs about a millisecond, so requests travel in chunks, and replies come back in
small groups as they finish.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException

from scoreyard.cluster.logs import SEE_LOGS
from scoreyard.core.errors import InputError, ItemError, RunStoppedError, ScoreyardError
from scoreyard.core.home import restore_user_home
from scoreyard.core.records import Request, Response, Sampling, trivial_request
from scoreyard.core.tuning import tune_process
from scoreyard.isolation.crashes import ALONE, FEW, FREE, CrashIsolator
from scoreyard.models.engines.base import Engine
from scoreyard.models.engines.config import EngineConfig
from scoreyard.models.engines.manager import EngineManager
from scoreyard.models.errors import EngineDiedError

_CHUNK = 64
_GATHER_SECONDS = 0.005
_LIMIT_BY_CRASHES = (FREE, FREE, FEW, ALONE, ALONE)
# More than one, since another worker's request may be what kills the engine under a probe.
_PROBES = 3

Call = Request | list[str]
"""A request to answer, or texts to embed."""


class ModelHandle(NamedTuple):
    """A Serve handle, and the model that calls through it are for."""

    handle: Any
    engine_config: EngineConfig | None


class ModelReplica:
    """The Serve replica class. It runs one engine, and swaps models when a call asks for another.

    Each chunk of calls names its weights, so that after a restart or a swap no other model answers
    it.
    """

    async def __init__(self, engine_config: EngineConfig | None) -> None:  # type: ignore[misc]
        restore_user_home()
        tune_process()
        self._own, self._manager = engine_config, EngineManager()
        if engine_config:
            await self.fault()

    async def __del__(self) -> None:
        await self._manager.close()  # vLLM's own processes hold the card.

    async def fault(self, engine_config: EngineConfig | None = None) -> str | None:
        """Load a model, and return why that failed. Serve would say only that something did."""
        async with self._manager.using(engine_config or self._own):
            return self._manager.fault

    async def fetch(self, engine_config: EngineConfig) -> None:
        """Download and check the next model's files while this one works."""
        with suppress(InputError):  # Loading it will report that.
            await asyncio.to_thread(engine_config.fetch)

    async def check_health(self) -> None:
        self._manager.check_health()

    async def answer(
        self, calls: list[Call], engine_config: EngineConfig | None = None
    ) -> AsyncIterator[list[tuple[int, Any]]]:
        """Yield each call's place in the chunk with its result, which may be an error."""
        async with self._manager.using(engine_config or self._own) as engine:
            waiting = {asyncio.create_task(self._answer(engine, *c)) for c in enumerate(calls)}
            try:
                while waiting:
                    finished, waiting = await asyncio.wait(waiting, return_when="FIRST_COMPLETED")
                    yield [task.result() for task in finished]
                    if waiting:
                        await asyncio.sleep(_GATHER_SECONDS)
            finally:
                for task in waiting:
                    task.cancel()

    async def _answer(self, engine: Engine | None, place: int, call: Call) -> tuple[int, Any]:
        if engine is None:
            return place, RunStoppedError(
                f"the model could not be loaded again: {self._manager.fault}"
            )
        try:
            if isinstance(call, Request):
                return place, await engine.generate(call)
            return place, await engine.embed(call)
        except ScoreyardError as error:
            return place, error
        except Exception as error:
            return place, ItemError(f"{type(error).__name__}: {error}")


class RemoteEngine:
    """An `Engine` that sends its calls to Serve replicas.

    When a replica or its engine dies, the calls in it are sent again without using up their
    retries: at last one at a time, to find a request that causes it.
    """

    def __init__(self, handle: Any) -> None:
        target = handle if isinstance(handle, ModelHandle) else ModelHandle(handle, None)
        self._engine_config = target.engine_config
        self._handle = target.handle.options(stream=True, method_name="answer")
        self._queue: list[tuple[Call, asyncio.Future[Any]]] = []
        self._sending: set[asyncio.Task[None]] = set()
        self._isolator = CrashIsolator()

    async def generate(self, request: Request) -> Response:
        response: Response = await self._call(request)
        return response

    async def embed(self, texts: list[str]) -> list[list[float]]:
        vectors: list[list[float]] = await self._call(texts)
        return vectors

    async def close(self) -> None:
        for task in self._sending:
            task.cancel()

    async def _call(self, call: Call) -> Any:
        for limit in _LIMIT_BY_CRASHES:
            async with self._isolator.enter(limit):
                result = await self._submit(call)
                if isinstance(result, EngineDiedError) and limit != FREE:
                    await self._check_still_working(call)
            if not isinstance(result, ScoreyardError):
                return result
            if not isinstance(result, EngineDiedError):
                raise result
        raise ItemError(f"the model died each time it was given this request. {result}")

    async def _check_still_working(self, call: Call) -> None:
        """Stop the run if the model dies of a trivial request too, and not just of this one."""
        [turn] = trivial_request(Sampling()).messages
        probe = replace(call, messages=[turn]) if isinstance(call, Request) else [turn.text]
        for _ in range(_PROBES):
            if not isinstance(result := await self._submit(probe), EngineDiedError):
                return
        raise RunStoppedError(f"the model dies whatever it is asked. {result} {SEE_LOGS}")

    def _submit(self, call: Call) -> asyncio.Future[Any]:
        loop = asyncio.get_running_loop()
        if not self._queue:
            loop.call_later(_GATHER_SECONDS, self._dispatch)
        self._queue.append((call, reply := loop.create_future()))
        return reply

    def _dispatch(self) -> None:
        queue, self._queue = self._queue, []
        for start in range(0, len(queue), _CHUNK):
            task = asyncio.create_task(self._send(dict(enumerate(queue[start : start + _CHUNK]))))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)

    async def _send(self, chunk: dict[int, tuple[Call, asyncio.Future[Any]]]) -> None:
        def resolve(place: int, result: Any) -> None:
            if not (reply := chunk.pop(place)[1]).done():
                reply.set_result(result)

        def abandon(_: object) -> None:
            # Once no one waits for what is left of the chunk, the engine needn't finish it.
            if chunk and all(reply.done() for _, reply in chunk.values()):
                groups.cancel()

        groups = self._handle.remote([call for call, _ in chunk.values()], self._engine_config)
        for _, reply in chunk.values():
            reply.add_done_callback(abandon)
        try:
            async for group in groups:
                for place, result in group:
                    resolve(place, result)
        except RayError, RayServeException:
            pass
        finally:
            for place in list(chunk):
                resolve(place, EngineDiedError("Its replica ended."))
