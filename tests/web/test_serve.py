"""The service on real Ray."""

import json
import signal
import socket

import httpx
import openai
import pytest

from scoreyard.spec.base import read_yaml
from scoreyard.web.config import load_config
from tests.endpoint import sums
from tests.ray_cluster import wait_until
from tests.support import ROOT
from tests.web.server import KEY, TOKEN, descendants, sums_spec, wait_until_gone


def ask_dashboard(server, path):
    address = server.log.read_text().rpartition("Ray dashboard: ")[2].split()[0]
    token = {"Authorization": f"Bearer {(server.folder / 'home/ray-token').read_text()}"}
    return httpx.get(address + path, headers=token, trust_env=False, timeout=60).json()


def replicas(server):
    apps = ask_dashboard(server, "/api/serve/applications/")["applications"].values()
    return [
        len(app["deployments"]["engine"]["replicas"]) for app in apps if "resident" in app["name"]
    ]


@pytest.mark.timeout(400)
@pytest.mark.ray
@pytest.mark.long
def test_serve_hosts_a_model_and_survives_a_restart(start_server, tiny_model, endpoint):
    endpoint.key, endpoint.latency = KEY, 0.5
    half = endpoint.model("half", api_key_env="UPSTREAM_KEY", max_concurrency=1)
    config = {"models": {"tiny": {"hosted": str(tiny_model)}, "half": half}}
    server = start_server(config, on_ray=True, UPSTREAM_KEY=KEY)
    client, short = server.client, {"max_tokens": 4}
    assert server.browser().get("/api/v1/runs").status_code == 401
    slow = client.submit(sums_spec(1000))
    with openai.OpenAI(base_url=f"{server.url}/api/v1", api_key=TOKEN) as outside:
        question = [{"role": "user", "content": sums(1)[0]["prompt"]}]
        reply = outside.chat.completions.create(model="tiny", messages=question, **short)
    assert (reply.usage.completion_tokens, reply.choices[0].finish_reason) == (4, "length")
    [tried] = client.evaluate(sums(1), {"m": {"type": "f1"}}, models=["tiny"], generation=short)
    hosted = client.wait(client.submit(sums_spec(1, ["tiny"], generation=short)))
    assert hosted["status"] == "completed", hosted["message"]
    [stored] = client.items(hosted["run"])
    assert stored["output"] == tried["output"] == reply.choices[0].message.content

    pages = (
        "/api/serve/applications/",
        "/api/jobs/",
        "/api/v0/runtime_envs",
        "/api/v0/actors?detail=1",
    )
    shown = json.dumps([ask_dashboard(server, page) for page in pages])
    assert ("scoreyard-resident" in shown, KEY in shown, TOKEN in shown) == (True, False, False)
    assert replicas(server) == [1]
    assert client.status(slow)["progress"]["done"] > 0
    processes = descendants(server)
    assert server.end(signal.SIGINT) == 0
    wait_until_gone(processes)

    endpoint.latency = 0
    (server.folder / "service.yaml").write_text(json.dumps({**config, "idle_seconds": 1}))
    server.start()
    assert client.wait(slow)["models"]["half"]["score"] == 50
    assert endpoint.calls() <= 1002
    wait_until(lambda: replicas(server) == [0], "the idle model to go")
    assert client.call("POST", "/models/tiny/test")["ok"]
    processes = descendants(server)
    server.end(signal.SIGKILL)
    wait_until_gone(processes)


def test_faults_are_told_before_ray_starts(cli, tmp_path, endpoint):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = cli("serve", "--port", port)
    assert (outcome.code, f"Port {port} is taken" in outcome.err) == (2, True)
    config = tmp_path / "service.yaml"
    for settings, words in [
        ({"model": {}}, "Did you mean 'models'"),
        (
            {"models": {"a": endpoint.model("a", api_key_env="NO_SUCH_KEY")}},
            "NO_SUCH_KEY is not set",
        ),
        ({"metrics": {"a": {"type": "mach"}}}, "metrics.a: unknown metric type"),
    ]:
        config.write_text(json.dumps(settings))
        outcome = cli("serve", "--port", port, "--config", config)
        assert (outcome.code, words in outcome.err) == (2, True), outcome.err


def test_the_shipped_configs_are_valid():
    config = load_config(ROOT / "serve/service.yaml")
    assert (config.folder / config.datasets["gsm8k-sample"].path).is_dir()
    assert (config.folder / config.metrics["brevity"].file).is_file()
    [app] = read_yaml(ROOT / "serve/config.yaml")["applications"]
    assert load_config(app["args"]).models == config.models
