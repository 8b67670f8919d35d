"""A user's program that uses both Ray and Scoreyard: WHEN ADDRESS SPEC.

It calls `ray.init` for the tests' cluster `before` or `after` its runs, and fails if they leave
anything changed.
"""

import faulthandler
import logging
import os
import signal
import sys
import threading
import time
from pathlib import Path

import ray
import ray.data
import ray.serve
from ray._private import auto_init_hook, ray_constants, worker

import scoreyard

when, address, spec = sys.argv[1:]
real_init, automatic = ray.init, []


def init(*arguments, **options):
    """Record an automatic `ray.init()` instead of starting a cluster with Ray's defaults."""
    if not arguments:
        automatic.append(threading.current_thread().name)
        raise ConnectionError("no automatic start in a test")
    return real_init(*arguments, **options)


def settings():
    loggers = [logging.getLogger(name) for name in ("ray", "ray.data", "ray.serve")]
    return {
        "loggers": [(each.level, each.disabled, each.propagate) for each in loggers],
        "handlers": [[(h, h.level, h.formatter) for h in each.handlers] for each in loggers],
        "printer": worker.print_to_stdstream,
        "own logs only": worker.global_worker._filter_logs_by_job,
        "auto-connect": auto_init_hook.enable_auto_connect,
        "loopback": ray_constants.ENABLE_RAY_CLUSTER,
        "connected": ray.is_initialized(),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "faulthandler": faulthandler.is_enabled(),
        "progress bars": ray.data.DataContext.get_current().enable_progress_bars,
        **os.environ,
    }


ray.init = init
logging.getLogger("ray").handlers[0].setFormatter(logging.Formatter("mine: %(message)s"))
logging.getLogger("ray.data").setLevel(logging.INFO)
if when == "before":
    ray.init(address)
before = settings()
for _ in range(2):
    report = scoreyard.run(spec, executor="ray", fresh=True)
    assert report["status"] == "completed", report
    after = settings()
    assert not [
        (key, after.get(key)) for key in before | after if before.get(key) != after.get(key)
    ]

if when == "after":
    time.sleep(3)  # For any thread that the runs left to call Ray.
    assert automatic == []
    try:
        ray.put(1)
    except ConnectionError:
        print("auto-connect works")
    ray.init(address)

ray.get(ray.remote(lambda: print("from my task")).options(num_cpus=0).remote())
for name in ("ray", "ray.data", "ray.serve"):
    logging.getLogger(name).warning("from the logger %s.", name)
logs = Path(worker._global_node.get_logs_dir_path())
[own] = logs.glob(f"python-core-driver-*_{os.getpid()}.log")
print("backend log:", bool(own.stat().st_size))
time.sleep(2)  # Ray forwards a task's output in the background.
