"""Settings for the processes that Scoreyard owns. A user's own program is left as it is."""

import atexit
import gc
import os
import resource
from contextlib import suppress


def tune_process() -> None:
    # Thousands of calls wait at once, and the default would scan them all many times a second.
    gc.set_threshold(100_000, 20, 100)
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
