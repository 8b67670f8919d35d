"""Keeps a replica's one engine loaded with the model that its callers ask for."""

import asyncio
import gc
import logging
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress

from scoreyard.core.errors import InputError, ScoreyardError
from scoreyard.models.engines.base import Engine, SwappableEngine
from scoreyard.models.engines.config import EngineConfig
from scoreyard.models.engines.node_sharing import gpu_load_lock
from scoreyard.models.errors import EngineDiedError
from scoreyard.models.weights.inspection import architecture

_log = logging.getLogger(__name__)
# A failed load is not tried again sooner, or every waiting caller would repeat it.
_RETRY_SECONDS = 15


class EngineManager:
    """Owns one engine: swaps its weights or replaces it for another model, or when it dies."""

    def __init__(self) -> None:
        self.fault: str | None = None
        """Why the model that was last asked for is not loaded."""
        self._engine_config: EngineConfig | None = None
        self._engine: Engine | None = None
        self._architecture: str | None = None
        self._changing: asyncio.Task[None] | None = None
        self._lock, self._idle = asyncio.Lock(), asyncio.Event()
        self._users, self._retry_at = 0, 0.0
        self._idle.set()

    @asynccontextmanager
    async def using(self, engine_config: EngineConfig | None) -> AsyncIterator[Engine | None]:
        """Yield this config's engine, or None if it can't be loaded. No swap happens meanwhile."""
        assert engine_config, "An empty replica must be told what to load."
        async with self._lock:
            # Shielded, because a change that stopped halfway would leave mixed weights.
            if self._changing:
                await asyncio.shield(self._changing)
            retry = self.fault is not None and time.monotonic() >= self._retry_at
            if engine_config != self._engine_config or self._died() or retry:
                await self._idle.wait()
                self._changing = asyncio.create_task(self._change(engine_config))
                await asyncio.shield(self._changing)
            self._users += 1
            self._idle.clear()
        try:
            yield self._engine
        finally:
            self._users -= 1
            if not self._users:
                self._idle.set()

    def check_health(self) -> None:
        if check := getattr(self._engine, "check_health", None):
            check()

    async def close(self) -> None:
        if self._engine:
            await self._engine.close()

    def _died(self) -> bool:
        try:
            self.check_health()
        except ScoreyardError as error:
            return isinstance(error, EngineDiedError)
        return False

    async def _change(self, engine_config: EngineConfig) -> None:
        old, engine, died = self._engine_config, self._engine, self._died()
        self._engine_config, self._engine, self.fault = engine_config, None, None
        if old and engine:
            try:
                if not died and await self._swap(engine, old, engine_config):
                    self._engine = engine
                    return
            except Exception as error:
                _log.warning("Starting a new engine, since the swap failed: %s", error)
            with suppress(Exception):
                await engine.close()
            del engine
            gc.collect()
        try:
            files = await asyncio.to_thread(engine_config.fetch)
            self._architecture = await asyncio.to_thread(architecture, files.folder)
            self._engine = await asyncio.to_thread(engine_config.start)
            if finish_loading := getattr(self._engine, "load_adapter", None):
                await finish_loading()
        except Exception as error:
            with suppress(Exception):
                await self.close()
            self._engine = None
            known = isinstance(error, InputError)
            self.fault = str(error) if known else f"{type(error).__name__}: {error}"
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    async def _swap(self, engine: Engine, old: EngineConfig, new: EngineConfig) -> bool:
        if not isinstance(engine, SwappableEngine) or (old.engine, old.load) != (
            new.engine,
            new.load,
        ):
            return False
        files, same_base = await asyncio.to_thread(new.fetch), old.fingerprint == new.fingerprint
        if not same_base:
            found = await asyncio.to_thread(architecture, files.folder)
            # vLLM quantises as it starts, which a reload is not sure to repeat.
            if found is None or found != self._architecture or new.load.quantization:
                return False
        with ExitStack() as stack:
            await asyncio.to_thread(stack.enter_context, gpu_load_lock(new.load.gpus))
            await engine.swap(files, same_base=same_base)
        return True
