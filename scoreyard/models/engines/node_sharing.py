"""How the engines of one node get along, whichever runs they belong to. They meet in a folder."""

import fcntl
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LOOK_SECONDS = 0.25
_SILENCE_SECONDS = 30


def _meeting_place() -> Path:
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
    with (_meeting_place() / f"card-{card}").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class CoreShare:
    """Divides the cores among the engines that are busy now. More threads than cores crawl."""

    def __init__(self, cores: int) -> None:
        self._cores = self._share = cores
        self._mark = _meeting_place() / f"busy-{os.getpid()}-{secrets.token_hex(4)}"
        self._looked = -_LOOK_SECONDS

    def claim(self) -> int:
        """Show that this engine is busy, and return the threads that it should use."""
        if time.monotonic() - self._looked >= _LOOK_SECONDS:
            self._looked = time.monotonic()
            with suppress(OSError):  # A neighbour's mark may go at any moment.
                self._mark.touch()
                busy = sum(map(_is_busy, self._mark.parent.glob("busy-*")))
                self._share = max(1, self._cores // max(1, busy))
        return self._share

    def release(self) -> None:
        self._mark.unlink(missing_ok=True)
        self._looked = -_LOOK_SECONDS


def _is_busy(mark: Path) -> bool:
    """A killed engine leaves its mark behind."""
    with suppress(ProcessLookupError):
        os.kill(int(mark.name.split("-")[1]), 0)
        if time.time() - mark.stat().st_mtime < _SILENCE_SECONDS:
            return True
    mark.unlink(missing_ok=True)
    return False
