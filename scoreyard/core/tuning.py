"""Settings for speed. A user's own program gets its settings back when a call returns."""

import atexit
import gc
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Thousands of calls wait at once, and the default would scan them all many times a second.
# The first figure is above what the imports allocate, so a small run never scans those.
_RARELY = 250_000, 8, 100


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Collect garbage less often during bulk work. The first thread in restores the setting."""
    before = gc.get_threshold()
    if raised := 0 < before[0] < _RARELY[0]:
        gc.set_threshold(*_RARELY)
    try:
        yield
    finally:
        if raised:
            gc.set_threshold(*before)


def tune_process() -> None:
    """Tune a process that Scoreyard owns, for good: garbage collection, threads and open files."""
    gc.set_threshold(*_RARELY)
    # The statistics gain nothing from BLAS threads, and starting them takes longer than a report.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for pydantic's plug-ins reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # Or Python spends a tenth of a second looking for garbage as it exits.
    atexit.register(gc.freeze)
    # Each call in flight is a socket, and the usual soft limit is 1,024 files.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
