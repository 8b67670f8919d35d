"""A real server in a process of its own, with a store of its own."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from scoreyard.client import Client, ServiceError
from tests.endpoint import sums
from tests.ray_cluster import free_port, kill_tree, wait_until

TOKEN, KEY = "the-operators-token", "the-endpoints-key"


class Server:
    """Plain uvicorn, or with `on_ray`, `scoreyard serve`."""

    def __init__(self, folder, config=None, on_ray=False, **environment):
        self.folder, self.port = folder, free_port()
        self.url, self.log = f"http://127.0.0.1:{self.port}", folder / "server.log"
        (folder / "service.yaml").write_text(json.dumps(config or {}))
        outside = "SCOREYARD_DATABASE_URL", "RAY_ADDRESS"
        self.environment = {
            **{name: value for name, value in os.environ.items() if name not in outside},
            "SCOREYARD_HOME": str(folder / "home"),
            "SCOREYARD_CONFIG": str(folder / "service.yaml"),
            "SCOREYARD_TOKEN": TOKEN,
            **environment,
        }
        plain = "uvicorn", "--factory", "scoreyard.web.app:create_app", "--no-access-log"
        self._command = [sys.executable, "-m", *(("scoreyard", "serve") if on_ray else plain)]
        self.client, self.http = Client(self.url, TOKEN), self.browser(TOKEN)
        self.start()

    def browser(self, token=None):
        """Return a bare HTTP client that keeps cookies."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def token(self, name, role):
        return self.client.call("POST", "/tokens", {"name": name, "role": role})["token"]

    def start(self):
        with self.log.open("a") as log:
            command = [*self._command, "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        wait_until(self._answers, "the server", 180)

    def end(self, signal):
        self.process.send_signal(signal)
        return self.process.wait(60)

    def close(self):
        if self.process.poll() is None:
            kill_tree(self.process.pid)
            self.process.wait()
        self.client.close()
        self.http.close()

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get("/api/v1/me")
        except httpx.TransportError:
            return None


@contextmanager
def refused(status, words=""):
    with pytest.raises(ServiceError) as raised:
        yield
    assert (raised.value.status, words in str(raised.value)) == (status, True), str(raised.value)


def sums_spec(count=10, models=("half",), **more):
    dataset = {"items": sums(count), "metrics": {"right": {"type": "number"}}}
    return {"models": list(models), "datasets": {"sums": dataset}, **more}


def descendants(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def wait_until_gone(processes):
    def gone(process):
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == "zombie"
        return True

    wait_until(lambda: all(map(gone, processes)), "the service's processes to end", 40)
