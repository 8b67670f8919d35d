"""Runs on a real Ray: the embedded one, a user's cluster, and `ray job submit`."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import scoreyard
from tests.endpoint import failure
from tests.ray_cluster import RAY, alive, wait_until
from tests.support import ROOT, SMALL_MODEL

KEY = "sk-0123456789abcdef-hush"
CAPITALS = [
    {"prompt": "What is the capital of France?", "completion": "Paris"},
    {"prompt": "What is the capital of Italy?", "completion": "Rome"},
    {"prompt": "Repeat this: " + "la " * 900, "completion": "la"},
]
APPS = "from ray import serve; print(len(serve.status().applications))"


@pytest.mark.ray
def test_a_hosted_model_answers_and_judges_on_the_embedded_ray(make_spec, launch, tmp_path):
    metrics = {
        "has": {"type": "match", "op": "contains"},
        "similar": {"type": "judge_score", "rubric": "semantic_similarity"},
        "right": {"type": "judge_label"},
    }
    spec = make_spec(
        CAPITALS,
        metrics,
        models={"small": {"hosted": SMALL_MODEL}},
        judges={"same": {"hosted": SMALL_MODEL}},
        generation={"max_tokens": 12},
        max_model_len=800,
    )
    command, replicas, tree = launch("run", spec, "--json"), set(), set()

    def watch():
        for process in psutil.Process(command.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                tree.add(process)
                replicas.update([process] if "ServeReplica" in str(process.cmdline()) else [])
        return command.process.poll() is not None

    wait_until(watch, "the run", 220)
    outcome = command.wait()
    assert outcome.json["progress"] == {"total": 3, "done": 2, "failed": 1}, outcome.err
    *answered, too_long = scoreyard.items("latest")
    assert [item["metrics"]["has"]["value"] for item in answered] == [1, 1]
    assert "800" in too_long["error"]
    assert len(replicas) == 1 and not alive(tree)
    own = ("Run ", "Starting Ray", "Loading", "inferred")
    assert [line for line in outcome.err.splitlines() if not line.startswith(own)] == []

    spec.write_text(spec.read_text().replace('"small"', '"renamed"'))
    (tmp_path / "sums.jsonl").write_text("\n".join(map(json.dumps, CAPITALS[:2])))
    again = launch("run", spec, "--json").wait()
    assert again.json["reused"] == {"responses": 2, "scores": 6} and "Ray" not in again.err


@pytest.mark.ray
def test_the_embedded_ray_is_private_and_ends_with_its_driver(make_spec, endpoint, launch, home):
    endpoint.latency = 60
    command = launch("run", make_spec(), "--executor", "ray")
    wait_until(endpoint.calls, "the first call", 150)
    driver = psutil.Process(command.process.pid)
    tree, addresses = driver.children(recursive=True), set()
    for process in [driver, *tree]:
        with suppress(psutil.Error):
            addresses |= {connection.laddr.ip for connection in process.net_connections()}
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    [gcs] = [process for process in tree if process.name() == "gcs_server"]
    settings = gcs.environ()
    assert settings["RAY_AUTH_MODE"] == "token" and settings["RAY_USAGE_STATS_ENABLED"] == "0"
    assert os.path.exists(f"{settings['HOME']}/ray_bootstrap_config.yaml")  # noqa: PTH110
    assert (home / "ray-token").stat().st_mode & 0o077 == 0
    command.process.kill()
    wait_until(lambda: not alive(tree), "Ray to end", 20)


def test_both_executors_store_the_same_and_a_key_reaches_only_the_endpoint(
    make_spec, endpoint, launch, cluster, monkeypatch
):
    endpoint.key = KEY
    monkeypatch.setenv("KEY", KEY)  # After the cluster started, so its nodes don't have it.
    spec = make_spec(
        300,
        {"right": {"type": "number"}, "bleu": {"type": "bleu"}, "quality": {"type": "judge_score"}},
        models={name: endpoint.model(name, api_key_env="KEY") for name in ("half", "good")},
        judges={"big": endpoint.model("judge", api_key_env="KEY")},
        generation={"n": 2, "temperature": 1},
        workers=2,
    )
    on_ray = launch("run", spec, "--json", environment=cluster.environment).wait()
    assert on_ray.code == 0, on_ray.err
    here = scoreyard.run(spec, executor="local")
    assert list(scoreyard.items(on_ray.json["run"])) == list(scoreyard.items(here["run"]))
    assert cluster.dashboard in on_ray.err
    logs = [path for path in cluster.folder.rglob("*") if path.is_file()]
    assert logs and not any(KEY.encode() in path.read_bytes() for path in logs)
    state = (
        "from ray.util.state import list_actors, list_jobs, list_runtime_envs\n"
        "print([page(detail=True) for page in (list_actors, list_jobs, list_runtime_envs)])"
    )
    shown = cluster.python(state)
    assert "InferAndScore" in shown and KEY not in shown


@pytest.mark.long
def test_simultaneous_runs_share_one_cap_and_show_as_metrics(make_spec, endpoint, launch, cluster):
    async def fail_once(*_):
        return failure(500) if endpoint.calls() == 1 else None

    endpoint.latency, endpoint.behave = 0.15, fail_once
    spec = make_spec(600, max_concurrency=10, workers=2)
    commands = [launch("run", spec, "--json", environment=cluster.environment) for _ in range(2)]
    drawn = set(re.findall(r"ray_scoreyard_\w+", (ROOT / "cluster" / "grafana.json").read_text()))
    wait_until(lambda: drawn <= set(re.findall(r"\w+", cluster.metrics())), f"the metrics {drawn}")
    reports = [command.wait().json for command in commands]
    assert [report["progress"]["done"] for report in reports] == [600, 600]
    assert reports[0]["run"] != reports[1]["run"] and endpoint.peak == {"half": 10}


def test_a_submitted_jobs_results_outlive_it(make_spec, cluster, tmp_path, home):
    make_spec()
    work = tmp_path / "work"
    shutil.copytree(ROOT / "jobs", work / "jobs")
    for name in ("spec.yaml", "sums.jsonl"):
        shutil.copy(tmp_path / name, work)
    options = ["--runtime-env-json", json.dumps({"env_vars": {"SCOREYARD_HOME": str(home)}})]
    subprocess.run(
        [
            RAY,
            "job",
            "submit",
            *options,
            "--working-dir",
            ".",
            "--",
            sys.executable,
            "jobs/sweep.py",
            "spec.yaml",
        ],
        cwd=work,
        env={**os.environ, **cluster.environment, "RAY_ADDRESS": cluster.dashboard},
        check=True,
    )
    assert scoreyard.report("latest")["models"]["half"]["score"] == 50


@pytest.mark.parametrize(
    "needs", [{"gpus": 4}, pytest.param({"resources": {"absent": 1}}, marks=pytest.mark.long)]
)
def test_a_model_that_can_never_be_placed_is_refused(
    make_spec, launch, cli, cluster, tiny_model, needs
):
    spec = make_spec(models={"tiny": {"hosted": str(tiny_model), **needs}})
    outcome = launch("run", spec, environment=cluster.environment).wait()
    assert outcome.code == 2 and "tiny" in outcome.err and "Traceback" not in outcome.err
    assert cli("runs", "--json").json == []


@pytest.mark.long
def test_a_killed_drivers_model_is_taken_down(make_spec, launch, cluster, tiny_model):
    spec = make_spec(5000, models={"tiny": {"hosted": str(tiny_model)}})
    command = launch("run", spec, environment=cluster.environment)
    replicas = wait_until(lambda: cluster.processes("ray::ServeReplica"), "a replica", 150)
    command.process.kill()
    wait_until(lambda: not alive(replicas), "the lease to lapse")
    wait_until(lambda: cluster.python(APPS) == "0", "the application to go")
