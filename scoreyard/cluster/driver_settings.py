"""Changes Ray's process-wide settings for a run, and puts each back afterwards."""

import faulthandler
import logging
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import ray
import ray.data  # Importing it resets its logger, so that must come before we set the logger.

from scoreyard.cluster import ray_compat
from scoreyard.cluster.ray_compat import patched


@contextmanager
def private_driver(environment: Mapping[str, str]) -> Iterator[None]:
    """Give this process the embedded cluster's token, and keep its ports on loopback."""
    try:
        with _variables(environment), ray_compat.loopback_only():
            ray_compat.reload_authentication()
            yield
    finally:
        ray_compat.reload_authentication()


@contextmanager
def connected(address: str, namespace: str) -> Iterator[None]:
    """Call `ray.init` silently. At the end, disconnect and undo what it changed in this process."""
    logger = logging.getLogger("ray")
    with ExitStack() as stack:
        stack.enter_context(ray_compat.no_auto_init())
        stack.enter_context(ray_compat.no_error_printing())
        # Its C++ side logs to the screen unless told not to, and then says that it was told.
        level = os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")
        stack.enter_context(_variables({"RAY_BACKEND_LOG_LEVEL": level}, also="PYTHONBREAKPOINT"))
        stack.callback(logger.setLevel, logger.level)
        for handler in logger.handlers:
            stack.callback(handler.setFormatter, handler.formatter)
        if not faulthandler.is_enabled():
            stack.callback(faulthandler.disable)
        stack.callback(ray.shutdown)
        with _no_stderr(), _keeping_sigterm_handler():
            ray.init(
                address, namespace=namespace, log_to_driver=False, logging_level=logging.CRITICAL
            )
        yield


@contextmanager
def quiet_libraries(*, disconnect: bool) -> Iterator[None]:
    """Silence Serve's logger, and send Ray Data's errors to a file among Ray's logs.

    At the end, while they are still silent, stop our datasets and, if asked, disconnect.
    """
    data = logging.getLogger("ray.data")
    file = logging.FileHandler(ray_compat.log_folder() / "scoreyard-ray-data.log", delay=True)
    with (
        closing(file),
        patched(data, "handlers", [file]),
        patched(logging.getLogger("ray.serve"), "disabled", True),
        ray_compat.keeping_log_filter(),
        ExitStack() as stack,
    ):
        stack.callback(data.setLevel, data.level)
        data.setLevel(logging.ERROR)
        if disconnect:
            stack.callback(ray_compat.disconnect)
        stack.callback(ray_compat.stop_datasets)
        yield


@contextmanager
def _variables(values: Mapping[str, str], also: str | None = None) -> Iterator[None]:
    """Set environment variables. At the end, restore them and `also`, which Ray sets."""
    before = {name: os.environ.get(name) for name in filter(None, [*values, also])}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _no_stderr() -> Iterator[None]:
    with os.fdopen(os.dup(2), "w") as screen, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(screen.fileno(), 2)


@contextmanager
def _keeping_sigterm_handler() -> Iterator[None]:
    """Ray's own handler would exit without storing anything."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
