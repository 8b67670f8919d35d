"""Joins the user's Ray cluster, or starts one that contacts nothing and lets no one in."""

import atexit
import json
import logging
import os
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from scoreyard.core.errors import InputError
from scoreyard.core.home import USER_HOME, home, token_file

NAMESPACE = "scoreyard"
TOKEN_FILE = "ray-token"


@dataclass(frozen=True)
class Cluster:
    embedded: bool
    dashboard: str | None = None


_embedded: Cluster | None = None
_connecting = threading.Lock()


def is_attached() -> bool:
    """Whether the user chose a cluster: by RAY_ADDRESS, `ray job submit` or `ray.init`."""
    connected = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    return _address() is not None or (connected and _embedded is None)


def connect(note: Callable[[str], None], *, dashboard: bool = False) -> Cluster:
    """Connect once. An embedded cluster serves later runs too, and ends with this process."""
    global _embedded
    with _connecting:
        if is_attached():
            cluster = Cluster(embedded=False, dashboard=_attach())
        elif _embedded is None:
            note("Starting Ray.")
            cluster = _embedded = _start(dashboard or _wants_dashboard())
        else:
            cluster = _embedded
    if cluster.dashboard:
        token = f" (its token is in {token_file(TOKEN_FILE)})" if cluster.embedded else ""
        note(f"Ray dashboard: http://{cluster.dashboard}{token}")
    return cluster


def private_environment(token: Path) -> dict[str, str]:
    """What every process of a private cluster needs, its drivers included."""
    return {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(token),
        "RAY_ENABLE_AUTO_CONNECT": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name: listen on loopback.
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1/",
        "VLLM_NO_USAGE_STATS": "1",
        "VLLM_HOST_IP": "127.0.0.1",
    }


def head_environment(folder: Path) -> dict[str, str]:
    """Unless its HOME holds this file, a head asks cloud metadata addresses where it is."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(folder), USER_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}


def _address() -> str | None:
    address = os.environ.get("RAY_ADDRESS")
    return None if address in (None, "", "local") else address


def _attach() -> str | None:
    import ray

    address = _address()
    if address and not ray.is_initialized():
        if "://" in address:
            raise InputError(
                f"RAY_ADDRESS is {address}. Use `ray job submit` with that address, or run on one "
                "of the cluster's nodes with the head's HOST:PORT (usually 6379) or `auto`."
            )
        try:
            if address != "auto":
                # Ray itself would keep trying for minutes.
                parts = urlsplit(f"//{address}")
                socket.create_connection((parts.hostname, parts.port or 6379), timeout=5).close()
            _init(address)
        except Exception as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"Cannot join the Ray cluster at {address}: {reason}") from None
    from ray._private.worker import get_dashboard_url

    return get_dashboard_url() or None


def warm_up() -> None:
    """Let the embedded cluster start while the data is read, for a run that is sure to need it."""
    if not is_attached():
        _launch(_wants_dashboard())


def _wants_dashboard() -> bool:
    return bool(os.environ.get("SCOREYARD_DASHBOARD"))


@cache
def _launch(dashboard: bool) -> subprocess.Popen[bytes]:
    os.environ.update(private_environment(token_file(TOKEN_FILE)))
    # Ray's sockets go in this folder, and their paths may have about 100 bytes.
    short = len(tempfile.gettempdir()) <= 20
    folder = Path(tempfile.mkdtemp(prefix="sy", dir=None if short else "/tmp"))
    environment = {
        **os.environ,
        **head_environment(folder),
        "SCOREYARD_HOME": str(home()),
        "PYTHONPATH": os.pathsep.join(filter(None, [_own_root(), os.environ.get("PYTHONPATH")])),
    }
    command = [sys.executable, "-P", "-m", "scoreyard.cluster.head", str(folder)]
    with (folder / "head.log").open("w") as log:
        head = subprocess.Popen(
            [*command, "--dashboard"] if dashboard else command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment,
            start_new_session=True,
        )
    atexit.register(_end, head)
    return head


def _start(dashboard: bool) -> Cluster:
    head = _launch(dashboard)
    import ray.data  # Loads while the head starts.
    from ray._private import ray_constants

    ray_constants.ENABLE_RAY_CLUSTER = False  # In case the user imported Ray earlier.
    assert head.stdout
    reply = json.loads(head.stdout.readline() or '{"error": "its process ended"}')
    if "error" in reply:
        _launch.cache_clear()
        raise InputError(f"Ray did not start: {reply['error']}")
    _init(reply["address"])
    atexit.register(ray.shutdown)  # Ray's own would first wait half a second for logs.
    return Cluster(embedded=True, dashboard=reply["dashboard"] or None)


def _own_root() -> str | None:
    """The checkout that this package was imported from, if it isn't installed."""
    root = Path(__file__).parents[2]
    return None if root.name.endswith("-packages") else str(root)


def _init(address: str) -> None:
    import ray

    # Or a thread that outlives `ray.shutdown` starts a new Ray, with all of its defaults.
    ray._private.auto_init_hook.enable_auto_connect = False
    # Ray reports each dead worker on standard output, even with `log_to_driver` off.
    ray._private.worker.print_to_stdstream = lambda *_, **__: None
    handler = signal.getsignal(signal.SIGTERM)
    # Its C++ side logs to the screen unless told not to, and then says that it was told.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    with os.fdopen(os.dup(2), "w") as screen, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            ray.init(
                address, namespace=NAMESPACE, log_to_driver=False, logging_level=logging.CRITICAL
            )
        finally:
            os.dup2(screen.fileno(), 2)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)  # Ray's own would exit without storing anything.


def _end(head: subprocess.Popen[bytes]) -> None:
    if ray := sys.modules.get("ray"):
        ray.shutdown()
    with suppress(subprocess.TimeoutExpired):
        head.communicate(timeout=10)
