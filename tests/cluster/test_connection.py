"""What a run on Ray leaves behind: the caller's settings as they were, and logs if it failed."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from scoreyard.cluster import logs
from scoreyard.cluster.logs import keep_logs
from scoreyard.core.home import token_file
from tests.ray_cluster import wait_until

KEY = "sk-0123456789abcdef-hush"
PROGRAM = Path(__file__).with_name("callers_program.py")
# Python imports this in every process. It prints the secrets in Ray's workers, and breaks them.
BREAKS_WORKERS = """
import os, sys
if sys.orig_argv[1:2] and sys.orig_argv[1].endswith("default_worker.py"):
    from scoreyard.runs.executors.relay import RemoteResultSink

    async def fetch(self, shard, fetch=RemoteResultSink.fetch):
        if await fetch(self, shard):
            token = open(os.environ["RAY_AUTH_TOKEN_PATH"]).read()
            print("last words", token, os.environ["MINE"], file=sys.stderr, flush=True)
            {}

    RemoteResultSink.fetch = fetch
"""


def run_program(when, spec, cluster):
    environment = {**os.environ, **cluster.environment}
    address = environment.pop("RAY_ADDRESS")
    del environment["RAY_ENABLE_AUTO_CONNECT"]
    command = [sys.executable, PROGRAM, when, address, spec]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "from my task" in done.stdout and "backend log: True" in done.stdout
    for name in ("ray", "ray.data", "ray.serve"):
        assert f"from the logger {name}." in done.stderr
    return done


def kept(message, home):
    """Return the files in the folder that a message names, by name."""
    folder = Path(re.search(r"Ray's logs are in (\S+)", message)[1])
    assert folder.parent == home / "ray-logs" and "See Ray's logs" not in message
    assert all(path.stat().st_mode & 0o077 == 0 for path in [folder, *folder.rglob("*")])
    return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_caller_that_connected_first_keeps_its_settings(make_spec, cluster):
    run_program("before", make_spec(), cluster)


@pytest.mark.parametrize("hosted", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_caller_can_use_ray_as_usual_after_the_embedded_one(
    make_spec, cluster, home, hosted, request
):
    spec = make_spec()
    if hosted:
        tiny = {"hosted": str(request.getfixturevalue("tiny_model")), "gpus": 0}
        spec = make_spec(2, models={"tiny": tiny}, generation={"max_tokens": 2})
    assert "auto-connect works" in run_program("after", spec, cluster).stdout
    assert not (home / "ray-logs").exists()


@pytest.mark.ray
@pytest.mark.parametrize(
    ("ending", "message", "log"),
    [
        ("raise KeyError('broken')", "Ray Data failed: KeyError", "scoreyard-ray-data.log"),
        pytest.param("os._exit(1)", "Workers keep dying", "raylet.out", marks=pytest.mark.long),
    ],
)
def test_the_logs_of_failing_workers_are_kept_without_secrets(
    make_spec, endpoint, launch, home, tmp_path, ending, message, log
):
    (tmp_path / "sitecustomize.py").write_text(BREAKS_WORKERS.format(ending))
    endpoint.key = KEY
    spec = make_spec(models={"half": endpoint.model("half", api_key_env="MINE")})
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    environment = {"PYTHONPATH": paths, "MINE": KEY}
    outcome = launch("run", spec, "--executor", "ray", environment=environment).wait()
    assert outcome.code and message in outcome.err and "Traceback" not in outcome.err
    files = kept(outcome.err, home)
    assert files[log]
    everything = "".join(files.values())
    assert "last words *** ***" in everything
    assert KEY not in everything and (home / "ray-token").read_text() not in everything


@pytest.mark.ray
def test_the_logs_of_a_cluster_that_did_not_start_are_kept(make_spec, launch, home):
    environment = {"RAY_OVERRIDE_RESOURCES": "not JSON"}
    outcome = launch("run", make_spec(), "--executor", "ray", environment=environment).wait()
    assert outcome.code == 2 and "Ray did not start" in outcome.err
    assert "Traceback" in kept(outcome.err, home)["head.log"]


@pytest.mark.long
@pytest.mark.ray
def test_the_logs_of_a_replica_that_dies_while_loading_are_kept(
    make_spec, launch, home, tiny_model
):
    command = launch("run", make_spec(models={"tiny": {"hosted": str(tiny_model), "gpus": 0}}))

    def kill_loading_replicas():
        for process in psutil.Process(command.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                replica = "ServeReplica" in str(process.cmdline())
                if replica and any("libtorch" in each.path for each in process.memory_maps()):
                    process.kill()
        return command.process.poll() is not None

    wait_until(kill_loading_replicas, "the run", 200, pause=0.2)
    outcome = command.wait()
    assert "its replica died while loading" in outcome.err
    assert any(name.startswith("controller") for name in kept(outcome.err, home))


def lose_workers(command, endpoint, cluster):
    endpoint.latency = 60
    wait_until(endpoint.calls, "the first call", 150)
    for relay in cluster.processes("ray::Relay"):
        relay.kill()
    return command.wait()


def test_a_run_on_the_services_embedded_cluster_keeps_its_logs(
    make_spec, endpoint, launch, cluster, home
):
    inherited = cluster.environment | {"SCOREYARD_RAY_FOLDER": str(cluster.folder)}
    outcome = lose_workers(launch("run", make_spec(), environment=inherited), endpoint, cluster)
    assert kept(outcome.err, home)["raylet.out"]


def test_a_failure_on_the_users_cluster_names_its_log_folder(
    make_spec, endpoint, launch, cluster, home
):
    command = launch("run", make_spec(), environment=cluster.environment)
    outcome = lose_workers(command, endpoint, cluster)
    folder = Path(re.search(r"Ray's logs are in (\S+) on each node", outcome.err)[1])
    assert folder.is_relative_to(cluster.folder) and (folder / "gcs_server.out").is_file()
    assert not (home / "ray-logs").exists() and "INFO" not in outcome.err


@pytest.fixture
def session(tmp_path):
    (folder := tmp_path / "session_latest" / "logs").mkdir(parents=True)
    return folder


def test_kept_logs_hold_no_password_or_key(session, tmp_path, home, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_0123456789")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    token = token_file("token").read_text()
    (session / "a.log").write_text(f"postgresql://me:p@ss@db/x hf_0123456789 {token} short false")
    files = kept(keep_logs(tmp_path, ["short"]), home)
    assert files == {"a.log": "postgresql://me:***@db/x *** *** *** false"}


def test_kept_logs_are_bounded(session, tmp_path, home, monkeypatch):
    monkeypatch.setattr(logs, "MOST_FILE_BYTES", 25)
    monkeypatch.setattr(logs, "MOST_BYTES", 25)
    for age, name in enumerate(["newest", "newer", "old"]):
        (session / name).write_text(f"start\n{KEY}\nlast line\n")
        os.utime(session / name, (0, 100 - age))
    messages = [keep_logs(tmp_path, [KEY]) for _ in range(logs.MOST_FAILURES + 2)]
    assert kept(messages[-1], home) == {"newest": "last line\n", "newer": "last line\n"}
    assert len(list((home / "ray-logs").iterdir())) == logs.MOST_FAILURES


def test_logs_that_cannot_be_kept_do_not_hide_the_failure(tmp_path, home):
    home.mkdir()
    (home / "ray-logs").write_text("in the way")
    assert keep_logs(tmp_path).startswith("Ray's logs could not be kept")
