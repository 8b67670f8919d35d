"""The process that runs an embedded Ray cluster. Run as a module, in a session of its own.

It prints the cluster's address, or why it could not start, and waits for its standard input to
close. That happens however the driver ends. It then kills the cluster and deletes its folder.
"""

import json
import os
import shutil
import sys
import traceback
from contextlib import suppress

import psutil


def main(folder: str, dashboard: bool) -> None:
    """Run the cluster, with its files in `folder`, until the driver ends."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        print(json.dumps(_start(folder, dashboard)), file=replies, flush=True)
        sys.stdin.read()  # After a failure too, so that the driver can copy the logs.
    finally:
        _end_session()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def _start(folder: str, dashboard: bool) -> dict[str, str]:
    try:
        from scoreyard.cluster.ray_compat import start_head

        return {"address": start_head(folder, dashboard=dashboard)}
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {error}"}


def _end_session() -> None:
    """Kill the cluster's processes. Ray's own shutdown takes seconds, and leaves agents behind."""
    own = psutil.Process()
    members = set(own.children(recursive=True))
    for _ in range(20):
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if os.getsid(process.pid) == own.pid and process.status() != "zombie":
                    members.add(process)
        if not (members := members - {own}):
            return
        for process in members:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(members, timeout=0.05)
        members = set()


if __name__ == "__main__":
    main(sys.argv[1], dashboard="--dashboard" in sys.argv)
