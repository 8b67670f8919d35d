"""Fails when Ray changes a private part that Scoreyard uses, or another module starts using one."""

import ast
import inspect
import pkgutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import ray
import ray.data
from ray import serve
from ray._private import auto_init_hook, ray_constants, services, worker
from ray._private.node import Node
from ray.data._internal.execution.streaming_executor import StreamingExecutor
from ray.serve._private.client import ServeControllerClient
from ray.util.annotations import _get_annotation_type

from scoreyard.cluster import ray_compat
from tests.support import ROOT

DEVELOPER_METHODS = {
    name
    for kind in (ray.data.Dataset, serve.handle.DeploymentHandle, ray.actor.ActorHandle)
    for name, method in vars(kind).items()
    if inspect.isfunction(method) and _get_annotation_type(method) == "DeveloperAPI"
}


def is_private(name):
    if any(part.startswith("_") for part in name.split(".")):
        return True
    found = pkgutil.resolve_name(name)
    return hasattr(found, "__name__") and _get_annotation_type(found) == "DeveloperAPI"


def private_uses(source):
    nodes, names = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import):
            names |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    names = {local: name for local, name in names.items() if name.split(".")[0] == "ray"}
    found = list(filter(is_private, names.values()))
    for node in nodes:
        match node:
            case ast.Constant(str(text)) if "node:__internal" in text:
                found.append(text)
            case ast.keyword(str(name)) if names and name.startswith("_"):
                found.append(name)
            case ast.Attribute(attr=name) if name in DEVELOPER_METHODS:
                found.append(name)
            case ast.Call(ast.Name("setattr" | "patched" as name)) if names:
                patch = ast.unparse(node.args[0])
                found += [f"{name} {patch}"] if patch.split(".")[0] in names else []
            case ast.Attribute() if "(" not in (text := ast.unparse(node)):
                root, _, rest = text.partition(".")
                if root in names:
                    name = f"{names[root]}.{rest}"
                    found += [name] if isinstance(node.ctx, ast.Store) or is_private(name) else []
    return sorted(found)


def test_no_other_module_uses_a_private_part_of_ray():
    found = {
        str(path.relative_to(ROOT)): uses
        for folder in ("scoreyard", "jobs")
        for path in (ROOT / folder).rglob("*.py")
        if path.name != "ray_compat.py" and (uses := private_uses(path.read_text()))
    }
    assert found == {}


@pytest.mark.parametrize(
    "source",
    [
        "from ray._private.state import state",
        "import ray; ray._private.worker",
        "import ray; ray.nodes()",
        "import ray; ray.init = None",
        "import ray; setattr(ray, 'init', None)",
        "from ray import serve; serve.run_many([])",
        "from ray import serve; serve.delete('app', _blocking=False)",
        "data.iter_internal_ref_bundles()",
        "resources = {'node:__internal_head__': 1}",
    ],
)
def test_each_kind_of_private_use_is_noticed(source):
    assert private_uses(source)


def test_patching_a_name_that_is_gone_fails():
    with pytest.raises(AttributeError), ray_compat.patched(worker, "no_such_name", None):
        pytest.fail("the block ran")
    assert not hasattr(worker, "no_such_name")


@pytest.mark.parametrize(
    ("reader", "text"),
    [
        (Node.start_head_processes, "self.start_api_server("),
        (Node.start_head_processes, "self.start_monitor("),
        (Node.start_ray_processes, "self.start_log_monitor("),
        (services.start_raylet, "utils.get_dashboard_dependency_error()"),
        (services.get_node_ip_address, "ray_constants.ENABLE_RAY_CLUSTER"),
        (ray_constants, '"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"'),
        (worker.init, '"_system_config"'),
        (worker.init, '"_temp_dir"'),
        (worker.listen_error_messages, "print_to_stdstream("),
        (serve.context._connect, "global_worker._filter_logs_by_job = False"),
        (serve.context._set_global_client, "_global_client = client"),
        (ServeControllerClient, "def shutdown_cached_handles(self)"),
        (StreamingExecutor, "def shutdown(self, force: bool"),
        (StreamingExecutor, "threading.Thread):"),
        (StreamingExecutor, "self._dataset_id = "),
        (serve.delete, "blocking=_blocking"),
    ],
)
def test_ray_still_uses_what_is_patched_or_passed(reader, text):
    assert text in inspect.getsource(reader)


def test_ray_still_reads_the_file_that_keeps_it_from_cloud_metadata():
    source = Path(ray.__file__).with_name("dashboard") / "modules/usage_stats/usage_stats_head.py"
    assert "~/ray_bootstrap_config.yaml" in source.read_text()


def test_a_datasets_settings_still_exist():
    dataset = SimpleNamespace(context=ray.data.DataContext.get_current().copy())
    ray_compat.configure_dataset(dataset)
    assert dataset.context.max_consecutive_actor_init_deaths == 5


def test_labels_match_as_selectors():
    assert ray_compat.labels_match({"zone": "a"}, {"zone": "!in(b,c)"})
    assert not ray_compat.labels_match({"zone": "b"}, {"zone": "!in(b,c)"})


def test_only_threads_left_from_a_run_lose_the_automatic_start(monkeypatch):
    callers, resume = [], threading.Event()
    monkeypatch.setattr(ray, "init", lambda: callers.append(threading.current_thread().name))
    monkeypatch.setattr(auto_init_hook, "enable_auto_connect", True)
    call_ray = auto_init_hook.wrap_auto_init(lambda: None)
    leftover = threading.Thread(target=lambda: resume.wait() and call_ray(), daemon=True)
    with ray_compat.no_auto_init():
        call_ray()
        leftover.start()
    resume.set()
    leftover.join()
    assert callers == []
    call_ray()
    assert callers == [threading.current_thread().name]


ON_A_CLUSTER = """
import time
from ray import serve
from scoreyard.cluster import ray_compat as compat

nodes, free = compat.live_nodes(), compat.free_resources()
assert {node["NodeID"] for node in nodes} == set(free) and all(node["Labels"] for node in nodes)
assert compat.cluster_cpus() == sum(node["Resources"]["CPU"] for node in nodes) > 0
assert sum(compat.ON_HEAD_NODE.keys() <= node["Resources"].keys() for node in nodes) == 1
assert (compat.log_folder() / "gcs_server.out").is_file()

data = ray.data.from_items([1, 2, 3], override_num_blocks=3)
compat.configure_dataset(data)
assert not data.context.enable_progress_bars and len(list(compat.finished_blocks(data))) == 3

serve.start(proxy_location="Disabled")
unplaceable = {"num_cpus": 0, "resources": {"absent": 1}}
app = serve.deployment(lambda: 1, name="one", ray_actor_options=unplaceable).bind()
compat.run_application(app, "compat", {"log_level": "WARNING"})
assert serve.status().applications["compat"].status.value == "DEPLOYING"
compat.delete_application("compat")
while "compat" in serve.status().applications:
    time.sleep(0.1)

print(compat.dashboard_address())
compat.disconnect()
assert not ray.is_initialized()
"""


def test_the_calls_work_on_a_real_cluster(cluster):
    assert cluster.dashboard == f"http://{cluster.python(ON_A_CLUSTER).splitlines()[-1]}"
