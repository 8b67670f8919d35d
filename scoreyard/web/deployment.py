"""The service as a Ray Serve application.

`serve deploy` puts it behind Serve's proxy. That proxy's address is the whole cluster's and can't
be changed once it is up, so under `scoreyard serve` the replica listens by itself.
"""

import asyncio
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import uvicorn
from fastapi import FastAPI
from ray import serve

from scoreyard.cluster.ray_compat import ON_HEAD_NODE
from scoreyard.core.errors import ScoreyardError
from scoreyard.core.home import restore_user_home
from scoreyard.store.owner import is_alive
from scoreyard.web.app import create_app
from scoreyard.web.config import Config, load_config
from scoreyard.web.server.listening import listen
from scoreyard.web.server.resident_models import ResidentModels

_SETTINGS = {
    "name": "service",
    # One queue, and with SQLite one disk.
    "num_replicas": 1,
    "max_ongoing_requests": 4096,
    "graceful_shutdown_wait_loop_s": 0.1,
    "graceful_shutdown_timeout_s": 15,
    "logging_config": {"log_level": "WARNING", "enable_access_log": False},
}


def build(args: Mapping[str, Any]) -> Any:
    """The import path for `serve deploy`. Its `args` are the service's config."""
    load_config(args)  # A fault shows in `serve status` at once, with no replica started.
    on_head = {"num_cpus": 0, "resources": ON_HEAD_NODE}
    ingress = serve.ingress()(Ingress)
    return serve.deployment(ingress, **_SETTINGS, ray_actor_options=on_head).bind(dict(args))


class Ingress:
    """The service's replica under `serve deploy`, behind Serve's proxy."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        restore_user_home()
        self._config = load_config(settings)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_app(self._config, ResidentModels(self._config))


@dataclass
class ListenerSettings:
    """What a `Listener` serves. It holds keys, so it is sent in a call, which Ray doesn't store."""

    config: Config
    host: str
    port: int
    private: bool
    """Whether the cluster is the embedded one."""
    owner: str
    """The `scoreyard serve` process, which is on the same node."""
    environment: dict[str, str] = field(repr=False)


def listener(node: str) -> Any:
    """Return the Serve application that runs a `Listener` on this node."""
    on_node = {"num_cpus": 0, "label_selector": {"ray.io/node-id": node}}
    return serve.deployment(Listener, **_SETTINGS, ray_actor_options=on_node).bind()


class Listener:
    """The service's replica under `scoreyard serve`, which listens on a port of its own."""

    def __init__(self) -> None:
        restore_user_home()
        self._open, self._changing = AsyncExitStack(), asyncio.Lock()
        self._watching: asyncio.Task[None] | None = None

    async def open(self, settings: ListenerSettings) -> str | None:
        """Serve, unless it does so already. Return the reason if it can't."""
        async with self._changing:
            if self._watching is None:
                try:
                    await self._start(settings)
                except ScoreyardError as error:
                    await self._open.aclose()
                    return str(error)
                self._watching = asyncio.create_task(self._close_when_owner_ends(settings.owner))
        return None

    async def close(self) -> None:
        """Stop serving, and stop the runs that are under way."""
        async with self._changing:
            await self._open.aclose()

    async def _start(self, settings: ListenerSettings) -> None:
        os.environ.update(settings.environment)
        socket = self._open.enter_context(listen(settings.host, settings.port))
        models = await asyncio.to_thread(ResidentModels, settings.config, settings.private)
        app = await asyncio.to_thread(create_app, settings.config, models)
        await self._open.enter_async_context(app.state.service.running())
        quiet: dict[str, Any] = {"access_log": False, "log_level": "warning", "ws": "none"}
        server = _Server(uvicorn.Config(app, lifespan="off", timeout_graceful_shutdown=2, **quiet))
        serving = asyncio.create_task(server.serve([socket]))

        async def stop() -> None:
            server.should_exit = True
            await serving

        self._open.push_async_callback(stop)

    async def _close_when_owner_ends(self, owner: str) -> None:
        while is_alive(owner, time.time()):  # noqa: ASYNC110
            await asyncio.sleep(0.5)
        await self.close()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Ray handles this process's signals.
