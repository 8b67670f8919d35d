"""Runs the service on Ray Serve for as long as this process lives."""

import os
import secrets
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from scoreyard.cluster.connection import connect, is_attached
from scoreyard.core.errors import InputError, at
from scoreyard.core.home import home
from scoreyard.models.engines.config import EngineConfig
from scoreyard.runs.control import RunObserver
from scoreyard.runs.plan.preflight import read_secrets
from scoreyard.spec.plan import PlannedModel
from scoreyard.store.database import open_store
from scoreyard.store.owner import new_owner
from scoreyard.web.config import Config
from scoreyard.web.server.listening import listen
from scoreyard.web.server.model_registry import plan_registered

if TYPE_CHECKING:
    from scoreyard.web.deployment import ListenerSettings

_CLOSING_SECONDS = 15
# Ray sets these for each of its own processes.
_NOT_PASSED_ON = "RAY_", "CUDA_VISIBLE_DEVICES"


def serve_until_stopped(
    config: Config, host: str, port: int, observer: RunObserver, ready: Callable[[], object]
) -> None:
    """Deploy the service, call `ready` once it listens, and return on SIGINT or SIGTERM."""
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
    with connect(observer.note, dashboard=True) as cluster:
        from scoreyard.web.deployment import ListenerSettings

        settings = ListenerSettings(config, host, port, cluster.embedded, new_owner(), environment)
        _serve(settings, hosted, observer, ready)


def _serve(
    settings: ListenerSettings,
    hosted: list[PlannedModel],
    observer: RunObserver,
    ready: Callable[[], object],
) -> None:
    import ray
    from ray import serve
    from ray.exceptions import RayError
    from ray.serve.exceptions import RayServeException

    from scoreyard.cluster.coordinator import find_coordinator, try_delete
    from scoreyard.cluster.hosting.applications import resident_app
    from scoreyard.cluster.hosting.deployment import start_serve
    from scoreyard.web.deployment import listener

    app, stopping = f"scoreyard-service-{secrets.token_hex(4)}", threading.Event()
    start_serve()
    lease = find_coordinator(), app, stopping
    renewing = threading.Thread(target=_renew_lease, args=lease, daemon=True)
    renewing.start()
    handle = None
    # A shell starts background commands with SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        handle = serve.run(
            listener(ray.get_runtime_context().get_node_id()), name=app, route_prefix=None
        )
        _keep_open(handle, settings, ready)
    except KeyboardInterrupt:
        observer.note("Stopping. Runs that are under way will go on at the next start.")
    finally:
        # Whatever is missed here ends with the embedded cluster, or when its lease lapses.
        with suppress(RayError, RayServeException, TimeoutError):
            if handle:
                handle.close.remote().result(timeout_s=_CLOSING_SECONDS)
        for name in [] if settings.private else [app, *map(resident_app, hosted)]:
            try_delete(name)
        stopping.set()
        renewing.join()


def _keep_open(handle: Any, settings: ListenerSettings, ready: Callable[[], object]) -> None:
    """Serve replaces a replica that dies, and the new one needs the settings again."""
    from ray.exceptions import RayActorError

    opened = False
    while True:
        with suppress(RayActorError):
            if fault := handle.open.remote(settings).result():
                raise InputError(fault)
            if not opened:
                opened = True
                ready()
        time.sleep(1)


def _renew_lease(coordinator: Any, app: str, stopping: threading.Event) -> None:
    while True:
        coordinator.renew_leases.remote([app])
        if stopping.wait(2):
            return
