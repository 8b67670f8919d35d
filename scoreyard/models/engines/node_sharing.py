"""Shares a node's GPUs and cores among its engines, of any run, through files in one folder."""

import fcntl
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_POLL_SECONDS = 0.25
_STALE_SECONDS = 30


def _shared_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"scoreyard-engines-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def gpu_load_lock(gpus: float) -> Iterator[None]:
    """Engines size their caches by the free memory, so those on one card load one at a time."""
    if not 0 < gpus < 1:
        yield
        return
    card = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].encode().hex()
    with (_shared_folder() / f"card-{card}").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class CoreShare:
    """Divides the cores among the engines that are busy now: more threads than cores are slow."""

    def __init__(self, cores: int) -> None:
        self._cores = self._share = cores
        self._marker = _shared_folder() / f"busy-{os.getpid()}-{secrets.token_hex(4)}"
        self._polled = -_POLL_SECONDS

    def claim(self) -> int:
        """Show that this engine is busy, and return the threads that it should use."""
        if time.monotonic() - self._polled >= _POLL_SECONDS:
            self._polled = time.monotonic()
            with suppress(OSError):  # Another engine's marker may go at any moment.
                self._marker.touch()
                busy = sum(map(_is_busy, self._marker.parent.glob("busy-*")))
                self._share = max(1, self._cores // max(1, busy))
        return self._share

    def release(self) -> None:
        """Show that this engine is idle."""
        self._marker.unlink(missing_ok=True)
        self._polled = -_POLL_SECONDS


def _is_busy(marker: Path) -> bool:
    """A killed engine leaves its marker file behind."""
    with suppress(ProcessLookupError):
        os.kill(int(marker.name.split("-")[1]), 0)
        if time.time() - marker.stat().st_mtime < _STALE_SECONDS:
            return True
    marker.unlink(missing_ok=True)
    return False
