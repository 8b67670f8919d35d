"""Joins the user's Ray cluster, or starts an embedded one that is private to this machine."""

import atexit
import json
import os
import shutil
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import urlsplit

from scoreyard.cluster.logs import keep_logs
from scoreyard.core.errors import InputError
from scoreyard.core.home import USER_HOME, home, token_file

NAMESPACE = "scoreyard"
TOKEN_FILE = "ray-token"
# Tells the service's runs, which attach to its embedded cluster, that the logs won't last.
_EMBEDDED_FOLDER = "SCOREYARD_RAY_FOLDER"


@dataclass(frozen=True)
class Cluster:
    """The Ray cluster that this process is connected to."""

    embedded: bool
    """Whether this process started it."""
    dashboard: str | None
    log_folder: Path
    temporary_folder: Path | None
    """Holds an embedded cluster's files, and is deleted with it."""

    def locate_logs(self, secrets: Iterable[str]) -> str:
        """Return a sentence that says where Ray's logs are, having kept them if they won't last."""
        if self.temporary_folder:
            return keep_logs(self.temporary_folder, secrets)
        shown = f", and at http://{self.dashboard}/#/logs" if self.dashboard else ""
        return f"Ray's logs are in {self.log_folder} on each node{shown}"


class _Connection:
    """This process's one connection to Ray, shared by the runs that overlap in its threads."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.cluster: Cluster | None = None
        self.undo = ExitStack()


_connection = _Connection()


def is_attached() -> bool:
    """Whether the user chose a cluster: by RAY_ADDRESS, `ray job submit` or `ray.init`."""
    if cluster := _connection.cluster:
        return not cluster.embedded
    return _address() is not None or ("ray" in sys.modules and sys.modules["ray"].is_initialized())


@contextmanager
def connect(note: Callable[[str], None], *, dashboard: bool = False) -> Iterator[Cluster]:
    """Be connected to Ray, with its logging silenced, until the block ends.

    Ray's state in this process is then as it was: connected only if the caller had connected.
    An embedded cluster stays up for later runs, and ends with this process.
    """
    shared = _connection
    with shared.lock:
        if shared.cluster is None:
            with ExitStack() as stack:
                shared.cluster = _open(stack, note, dashboard or _wants_dashboard())
                shared.undo = stack.pop_all()
        cluster = shared.cluster
        shared.users += 1
    try:
        if cluster.dashboard:
            token = f" (its token is in {token_file(TOKEN_FILE)})" if cluster.embedded else ""
            note(f"Ray dashboard: http://{cluster.dashboard}{token}")
        yield cluster
    finally:
        with shared.lock:
            shared.users -= 1
            if not shared.users:
                try:
                    shared.undo.close()
                finally:
                    shared.cluster = None


def warm_up() -> None:
    """Let the embedded cluster start while the data is read, for a run that is sure to need it."""
    if not is_attached():
        _head(_wants_dashboard())


def private_environment(token: Path) -> dict[str, str]:
    """Return the variables that every process of a private cluster needs, its drivers too."""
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
    """Return the variables that give a head node `folder` as its HOME."""
    # Unless its HOME holds this file, a head asks cloud metadata addresses where it is.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(folder), USER_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}


def _address() -> str | None:
    address = os.environ.get("RAY_ADDRESS")
    return None if address in (None, "", "local") else address


def _wants_dashboard() -> bool:
    return bool(os.environ.get("SCOREYARD_DASHBOARD"))


def _open(stack: ExitStack, note: Callable[[str], None], dashboard: bool) -> Cluster:
    head = None
    if not is_attached():
        note("Starting Ray.")
        head = _head(dashboard)
    import ray  # Loads while the head starts.

    from scoreyard.cluster import driver_settings, ray_compat

    callers_connection = ray.is_initialized()
    if head:
        address = head.address
        stack.enter_context(driver_settings.private_driver(head.environment))
        stack.enter_context(driver_settings.connected(address, NAMESPACE))
    elif (chosen := _address()) and not callers_connection:
        with _joining(chosen):
            stack.enter_context(driver_settings.connected(chosen, NAMESPACE))
    stack.enter_context(driver_settings.quiet_libraries(disconnect=not callers_connection))
    logs = ray_compat.log_folder()
    folder = head.folder if head else Path(os.environ.get(_EMBEDDED_FOLDER, os.devnull))
    temporary = folder if logs.is_relative_to(folder) else None
    return Cluster(head is not None, ray_compat.dashboard_address(), logs, temporary)


@contextmanager
def _joining(address: str) -> Iterator[None]:
    """Check a cluster's address, and turn a failure to join it into an InputError."""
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
        yield
    except Exception as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"Cannot join the Ray cluster at {address}: {reason}") from None


class _EmbeddedHead:
    """The subprocess that runs the embedded cluster. See `scoreyard.cluster.head`."""

    def __init__(self, dashboard: bool) -> None:
        self.environment = private_environment(token_file(TOKEN_FILE))
        # Ray's sockets go in this folder, and their paths may have about 100 bytes.
        short = len(tempfile.gettempdir()) <= 20
        self.folder = Path(tempfile.mkdtemp(prefix="sy", dir=None if short else "/tmp"))
        paths = [_own_root(), os.environ.get("PYTHONPATH")]
        environment = {
            **os.environ,
            **self.environment,
            **head_environment(self.folder),
            _EMBEDDED_FOLDER: str(self.folder),
            "SCOREYARD_HOME": str(home()),
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        }
        command = [sys.executable, "-P", "-m", "scoreyard.cluster.head", str(self.folder)]
        with (self.folder / "head.log").open("w") as log:
            self._process = subprocess.Popen(
                [*command, "--dashboard"] if dashboard else command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
        atexit.register(self._stop)

    @cached_property
    def address(self) -> str:
        """Wait until the cluster is up. Raises InputError if it can't start."""
        assert self._process.stdout
        reply = json.loads(self._process.stdout.readline() or '{"error": "its process ended"}')
        if "error" in reply:
            logs = keep_logs(self.folder)
            self._stop()
            _head.cache_clear()
            raise InputError(f"Ray did not start: {reply['error']}\n{logs}")
        return str(reply["address"])

    def _stop(self) -> None:
        atexit.unregister(self._stop)
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=10)
            shutil.rmtree(self.folder, ignore_errors=True)  # In case the head was killed.


_head = cache(_EmbeddedHead)


def _own_root() -> str | None:
    """Return the checkout that this package was imported from, if it isn't installed."""
    root = Path(__file__).parents[2]
    return None if root.name.endswith("-packages") else str(root)
