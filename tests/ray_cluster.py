"""A real Ray cluster on this machine, private in the same ways as the embedded one."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from urllib.request import Request, urlopen

import psutil

from scoreyard.cluster.connection import head_environment, private_environment

RAY = str(Path(sys.executable).with_name("ray"))

# `ray start` adds no node to a cluster that listens on loopback only.
_NODE = """
import json, signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
ports = dict(min_worker_port=0, max_worker_port=0, dashboard_agent_listen_port=0)
options = RayParams(object_store_memory=200_000_000, **ports, **json.loads(sys.argv[1]))
node = Node(options, head=False, shutdown_at_exit=False, spawn_reaper=False)
print("runtime started")
signal.pause()
"""


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=90, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(pause)
    return found


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            found += [process] if process.status() != "zombie" else []
    return found


def kill_tree(pid):
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [*root.children(recursive=True), root]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Cluster:
    """A head with a dashboard. `environment` is what a driver needs to join it."""

    def __init__(self, *head_options):
        self.folder = Path(tempfile.mkdtemp(prefix="sy", dir="/tmp"))
        (self.folder / "token").write_text(secrets.token_hex(32))
        port, dashboard_port = free_port(), free_port()
        self.dashboard = f"http://127.0.0.1:{dashboard_port}"
        self.environment = {
            **private_environment(self.folder / "token"),
            "RAY_ADDRESS": f"127.0.0.1:{port}",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        self.nodes, self._metrics_ports = [], [free_port()]
        self.head = self._start(
            *(RAY, "start", "--block", "--object-store-memory=200000000", "--num-gpus=0"),
            *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
            *("--head", f"--port={port}", f"--temp-dir={self.folder}"),
            f"--dashboard-port={dashboard_port}",
            f"--ray-client-server-port={free_port()}",
            f"--metrics-export-port={self._metrics_ports[0]}",
            *head_options,
        )

    def add_node(self, environment=None, **options):
        """Takes Ray's own names: num_cpus, num_gpus, resources, labels."""
        self._metrics_ports.append(port := free_port())
        options = {"num_gpus": 0, "metrics_export_port": port, **options}
        where = {"gcs_address": self.environment["RAY_ADDRESS"], "temp_dir": str(self.folder)}
        return self._start(
            sys.executable, "-c", _NODE, json.dumps(where | options), more=environment
        )

    @contextmanager
    def added_node(self, **options):
        node = self.add_node(**options)
        try:
            yield node
        finally:
            self.remove_node(node)
            # Until Ray sees that a node is dead, the next test's run would count on it.
            living = 'sum(node["Alive"] for node in ray.nodes())'
            self.python(f"import time\nwhile {living} > {len(self.nodes)}: time.sleep(0.1)")

    def replace_second_node(self):
        for node in self.nodes[1:]:
            self.remove_node(node)
        self.add_node(num_cpus=2, resources={"second": 10})

    def remove_node(self, node):
        kill_tree(node.pid)
        node.wait()
        self.nodes.remove(node)

    def processes(self, title, nodes=None):
        """Return this cluster's processes whose titles hold the text."""
        found = []
        for node in nodes or self.nodes:
            for process in psutil.Process(node.pid).children(recursive=True):
                with suppress(psutil.Error):
                    if title in " ".join(process.cmdline()):
                        found.append(process)
        return found

    def metrics(self):
        """Return what Prometheus would read from all the nodes."""
        time.sleep(1)
        headers = {"Authorization": f"Bearer {(self.folder / 'token').read_text()}"}
        pages = []
        for port in self._metrics_ports:
            with (
                suppress(OSError),
                urlopen(Request(f"http://127.0.0.1:{port}/metrics", None, headers)) as page,
            ):
                pages.append(page.read().decode())
        return "\n".join(pages)

    def python(self, code):
        """Run code in a driver of its own, and return what it prints."""
        joined = f"import ray; ray.init(log_to_driver=False, logging_level=50)\n{code}"
        command, environment = [sys.executable, "-c", joined], {**os.environ, **self.environment}
        return subprocess.check_output(command, env=environment, text=True, timeout=120).strip()

    def close(self):
        for node in self.nodes[::-1]:
            self.remove_node(node)
        rmtree(self.folder, ignore_errors=True)

    def _start(self, *command, more=None):
        log = self.folder / f"node-{secrets.token_hex(4)}.log"
        environment = {
            **os.environ,
            **self.environment,
            **head_environment(self.folder),
            "PYTHONUNBUFFERED": "1",
            # So that a killed node is noticed in seconds.
            "RAY_health_check_period_ms": "1000",
            "RAY_metrics_report_interval_ms": "2000",
            **(more or {}),
        }
        del environment["RAY_ADDRESS"]
        with log.open("w") as output:
            node = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        self.nodes.append(node)
        wait_until(lambda: "runtime started" in log.read_text() or node.poll(), "a Ray node")
        assert node.poll() is None, log.read_text()
        return node
