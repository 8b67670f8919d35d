"""The process that holds an embedded Ray. Run as a module, in a session of its own.

It writes the cluster's address, and waits for its standard input to close. That happens however
the driver ends, and then it takes every process of the cluster with it.
"""

import json
import os
import shutil
import sys
from contextlib import suppress

import psutil


def main(folder: str, dashboard: bool) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        import ray

        if not dashboard:
            _skip_unused_services()
        context = ray.init(
            address="local",
            include_dashboard=dashboard,
            log_to_driver=False,
            # Workers exchange small messages only.
            object_store_memory=2**29,
            _system_config={"enable_metrics_collection": dashboard},
            _temp_dir=folder,
        )
        reply = {"address": context.address_info["gcs_address"], "dashboard": context.dashboard_url}
        print(json.dumps(reply), file=replies, flush=True)
        sys.stdin.read()
    except Exception as error:
        print(json.dumps({"error": f"{type(error).__name__}: {error}"}), file=replies, flush=True)
    finally:
        _end_session()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def _skip_unused_services() -> None:
    """Ray has no switch for these, and they take a third of its start-up."""
    from ray._private import utils
    from ray._private.node import Node

    for starter in ("start_api_server", "start_monitor", "start_log_monitor"):
        setattr(Node, starter, lambda *_, **__: None)
    # Ray then starts its node agent without the dashboard's modules.
    utils.get_dashboard_dependency_error = ImportError


def _end_session() -> None:
    """Ray's own shutdown takes seconds, and leaves agents behind. Nothing here needs saving."""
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
