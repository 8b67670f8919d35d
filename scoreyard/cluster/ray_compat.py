"""Every use of Ray that its public API doesn't cover: private names, patches and developer APIs.

Any release of Ray may change these. tests/cluster/test_ray_compat.py fails when one does, and when
another module makes such a call. Ray Data and Serve are slow to import, so functions import them.
"""

import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakSet

import ray
from ray._private import auto_init_hook, ray_constants, state, utils, worker
from ray._private.node import Node
from ray._raylet import (  # type: ignore[attr-defined]
    AuthenticationTokenLoader,
    Config,
    node_labels_match_selector,
)
from ray.util.metrics import Counter as Counter
from ray.util.metrics import Gauge as Gauge

ON_HEAD_NODE = {"node:__internal_head__": 0.001}
"""The `resources` that place an actor on the head node."""
DATASET_PREFIX, DATASET_THREAD = "scoreyard-", "scoreyard-dataset"
"""`stop_datasets` knows our datasets, and the threads that read them, by these names."""

_DATASET_STOP_SECONDS = 5

_auto_init = auto_init_hook.auto_init_ray
_leftover_threads: WeakSet[threading.Thread] = WeakSet()


def replace(owner: Any, name: str, value: Any) -> Any:
    """Set an attribute and return its old value. Raises AttributeError if there was none."""
    old = getattr(owner, name)
    setattr(owner, name, value)
    return old


@contextmanager
def patched(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Replace an existing attribute until the block ends."""
    old = replace(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, old)


def _do_nothing(*_: object, **__: object) -> None:
    pass


def start_head(folder: str, *, dashboard: bool) -> str:
    """Start a head node with its files in `folder`. Return its address."""
    if not dashboard:
        # Ray has no switch for these services, and they take a third of its start-up.
        for starter in ("start_api_server", "start_monitor", "start_log_monitor"):
            replace(Node, starter, _do_nothing)
        # Ray then starts its node agent without the dashboard's modules.
        replace(utils, "get_dashboard_dependency_error", ImportError)
    context = ray.init(
        address="local",
        include_dashboard=dashboard,
        log_to_driver=False,
        object_store_memory=2**29,  # Workers exchange small messages only.
        _system_config={"enable_metrics_collection": dashboard},
        _temp_dir=folder,
    )
    return str(context.address_info["gcs_address"])


def reload_authentication() -> None:
    """Make Ray read its authentication mode and token from the environment again."""
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def loopback_only() -> Any:
    """Return a context in which a driver listens on loopback. Ray reads the variable on import."""
    return patched(ray_constants, "ENABLE_RAY_CLUSTER", False)


def no_error_printing() -> Any:
    """Return a context in which dead workers aren't printed. `log_to_driver` doesn't stop that."""
    return patched(worker, "print_to_stdstream", _do_nothing)


def keeping_log_filter() -> Any:
    """Return a context that undoes Serve's switch to printing every job's logs in this driver."""
    own = worker.global_worker
    return patched(own, "_filter_logs_by_job", own._filter_logs_by_job)


@contextmanager
def no_auto_init() -> Iterator[None]:
    """Turn off Ray's automatic `ray.init()`: for good in daemon threads that the block leaves.

    Ray Data's and Serve's threads outlive `ray.shutdown`. Their next call would start a new
    cluster with all of Ray's defaults, which contact cloud metadata addresses.
    """
    before = set(threading.enumerate())
    with patched(auto_init_hook, "enable_auto_connect", False):
        try:
            yield
        finally:
            _leftover_threads.update(t for t in set(threading.enumerate()) - before if t.daemon)
            replace(auto_init_hook, "auto_init_ray", _auto_init_unless_leftover)


def _auto_init_unless_leftover() -> None:
    if threading.current_thread() not in _leftover_threads:
        _auto_init()


def stop_datasets() -> None:
    """Stop our datasets that a stopped run has left executing, and wait for their threads."""
    from ray.data._internal.execution.streaming_executor import StreamingExecutor

    deadline = time.monotonic() + _DATASET_STOP_SECONDS
    while time.monotonic() < deadline:
        threads = threading.enumerate()
        for each in threads:
            if isinstance(each, StreamingExecutor) and each._dataset_id.startswith(DATASET_PREFIX):
                each.shutdown(force=True)
        if all(each.name != DATASET_THREAD for each in threads):
            return
        time.sleep(0.01)


def disconnect() -> None:
    """Stop this driver's Serve routers, which would go on calling the cluster, and leave it."""
    if (context := sys.modules.get("ray.serve.context")) and context._global_client:
        context._global_client.shutdown_cached_handles()
    ray.shutdown()


def dashboard_address() -> str | None:
    """Return the HOST:PORT of the connected cluster's dashboard, if it has one."""
    return worker.get_dashboard_url() or None


def log_folder() -> Path:
    """Return the folder in which this node keeps the connected cluster's logs."""
    return Path(worker._global_node.get_logs_dir_path())


def live_nodes() -> list[dict[str, Any]]:
    """Return the cluster's live nodes, each with its `NodeID`, `Resources` and `Labels`."""
    return [node for node in ray.nodes() if node["Alive"]]


def free_resources() -> dict[str, dict[str, float]]:
    """Return the resources that nothing holds, by node id."""
    return dict(state.available_resources_per_node())


def cluster_cpus() -> float:
    """Return how many CPUs the cluster has in all."""
    return float(ray.cluster_resources().get("CPU", 0))


def labels_match(labels: Mapping[str, str], selector: Mapping[str, str]) -> bool:
    """Whether a node's labels satisfy a label selector, with operators such as `!in(a,b)`."""
    return bool(node_labels_match_selector(labels, selector))


def configure_dataset(dataset: Any) -> None:
    """Turn off a dataset's printing and its stall timeout, and let actors fail to start 5 times."""
    settings = {
        "enable_progress_bars": False,
        "print_on_execution_start": False,
        "execution_no_progress_timeout_s": -1,  # Each call has its own deadline.
        "max_consecutive_actor_init_deaths": 5,
    }
    for name, value in settings.items():
        replace(dataset.context, name, value)


def finished_blocks(dataset: Any) -> Iterator[object]:
    """Execute a dataset, and yield as its blocks finish, without fetching them."""
    yield from dataset.iter_internal_ref_bundles()


def run_application(application: Any, name: str, logging_config: Mapping[str, Any]) -> Any:
    """Deploy a Serve application with no HTTP route. Return its handle before any replica is up."""
    from ray import serve

    target = serve.RunTarget(application, name, route_prefix=None, logging_config=logging_config)
    return serve.run_many([target], wait_for_applications_running=False)[0]


def delete_application(name: str) -> None:
    """Ask Serve to delete an application, without waiting for its replicas to stop."""
    from ray import serve

    serve.delete(name, _blocking=False)
