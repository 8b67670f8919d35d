"""The process that drives one queued run. Run as a module, with the run's id.

Its standard input closes when the service ends, however that happens, and then it stops the run.
"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

from scoreyard.core.errors import InputError
from scoreyard.core.tuning import tune_process
from scoreyard.runs.commands import resume
from scoreyard.runs.control import RunObserver
from scoreyard.store.database import open_store
from scoreyard.store.runs import find_run

_STOPPING_SECONDS = 10


def main(run_id: str) -> None:
    """Execute the run, unless it has left the queue meanwhile."""
    tune_process()
    threading.Thread(target=_exit_with_service, daemon=True).start()
    store = open_store()
    # Either the run holds the reason as its message, or it is no longer this driver's to do.
    with suppress(InputError):
        if (run := find_run(store, run_id)).status == "queued":
            resume(store, run, "auto", RunObserver())


def _exit_with_service() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_STOPPING_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
