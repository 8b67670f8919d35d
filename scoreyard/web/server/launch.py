"""Runs the service on Ray Serve for as long as this process lives."""

import os
import secrets
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from scoreyard.cluster.connection import connect, is_attached
from scoreyard.core.errors import InputError, at
from scoreyard.core.home import home
from scoreyard.models.engines.config import EngineConfig
from scoreyard.runs.control import RunObserver
from scoreyard.runs.plan.preflight import read_secrets
from scoreyard.store.database import open_store
from scoreyard.store.owner import new_owner
from scoreyard.web.config import Config
from scoreyard.web.server.listening import listen
from scoreyard.web.server.model_registry import plan_registered

_CLOSING_SECONDS = 15
# Ray sets these for each of its own processes.
_NOT_PASSED_ON = "RAY_", "CUDA_VISIBLE_DEVICES"


def serve_until_stopped(
    config: Config, host: str, port: int, observer: RunObserver, ready: Callable[[], object]
) -> None:
    listen(host, port).close()
    open_store()
    models = list(plan_registered(config).values())
    read_secrets(models)
    hosted = [model for model in models if model.hosted]
    for model in [] if is_attached() else hosted:
        with at(model.name):
            EngineConfig.of(model, gpus=0).fetch()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_PASSED_ON)}
    environment["SCOREYARD_HOME"] = str(home())
    cluster = connect(observer.note, dashboard=True)

    # Ray reads its settings when first imported.
    import ray
    from ray import serve

    from scoreyard.cluster.coordinator import find_coordinator
    from scoreyard.cluster.hosting.applications import resident_app
    from scoreyard.cluster.hosting.deployment import start_serve
    from scoreyard.web.deployment import Order, listener

    order = Order(config, host, port, cluster.embedded, new_owner(), environment)
    app, stopping = f"scoreyard-service-{secrets.token_hex(4)}", threading.Event()
    start_serve()
    holding = threading.Thread(target=_hold, args=(find_coordinator(), app, stopping), daemon=True)
    holding.start()
    handle = None
    # A shell starts background commands with SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        handle = serve.run(
            listener(ray.get_runtime_context().get_node_id()), name=app, route_prefix=None
        )
        _keep_open(handle, order, ready)
    except KeyboardInterrupt:
        observer.note("Stopping. Runs that are under way will go on at the next start.")
    finally:
        # Whatever is missed here ends with the embedded cluster, or when its lease lapses.
        with suppress(Exception):
            if handle:
                handle.close.remote().result(timeout_s=_CLOSING_SECONDS)
            for name in [] if cluster.embedded else [app, *map(resident_app, hosted)]:
                serve.delete(name, _blocking=False)
        stopping.set()
        holding.join()


def _keep_open(handle: Any, order: Any, ready: Callable[[], object]) -> None:
    """Serve replaces a replica that dies, and the new one needs the order again."""
    from ray.exceptions import RayActorError

    opened = False
    while True:
        with suppress(RayActorError):
            if fault := handle.open.remote(order).result():
                raise InputError(fault)
            if not opened:
                opened = True
                ready()
        time.sleep(1)


def _hold(coordinator: Any, app: str, stopping: threading.Event) -> None:
    while True:
        coordinator.hold.remote([app])
        if stopping.wait(2):
            return
