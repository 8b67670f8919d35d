"""Sweeps on a real Ray, with GPUs that are only declared."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

import scoreyard
from tests.models.hosted_support import TOKENS, expected, hosted
from tests.ray_cluster import wait_until
from tests.support import ROOT

SHORT = {"max_tokens": TOKENS}
JUDGED = {"right": {"type": "number"}, "verdict": {"type": "judge_label", "judge": "judge"}}
ON_THE_CPU = {"PYTHONPATH": f"{Path(__file__).with_name('declared_gpus')}{os.pathsep}{ROOT}"}
HOLD = """
holder = ray.remote(type("Holder", (), {}))
holder = holder.options(num_gpus=1, name="holder", namespace="others", lifetime="detached")
ray.get(holder.remote().__ray_ready__.remote())
"""


@pytest.fixture(scope="module")
def card(cluster):
    """A node with one card of 16 GiB, which two tiny models can share."""
    labels = {"scoreyard/gpu-memory": "16"}
    with cluster.added_node(num_cpus=2, num_gpus=1, labels=labels, environment=ON_THE_CPU) as node:
        yield node


@pytest.fixture
def start(launch, cluster):
    def begin(spec, **environment):
        return launch("run", spec, "--json", environment=cluster.environment | environment)

    return begin


def replicas(cluster, card):
    return cluster.processes("ray::ServeReplica", [card])


def loads(outcome):
    return re.findall(r"Loading (.*)\.", outcome.err)


@pytest.mark.long
def test_checkpoints_share_an_engine_beside_the_judge_and_survive_its_death(
    make_spec, start, cluster, card, save_checkpoint, tiny_model, tmp_path
):
    folders = [save_checkpoint(tmp_path / f"checkpoint-{step}", step) for step in (5, 20, 100)]
    models, judges = (
        {"tuned": hosted("checkpoint-*")},
        {"judge": hosted(tiny_model, max_model_len=999)},
    )
    command = start(make_spec(4, JUDGED, models=models, judges=judges, generation=SHORT))
    seen = set()

    def second_is_loading():
        seen.update(replicas(cluster, card))
        return "checkpoint-20" in command.err or command.process.poll() is not None

    wait_until(second_is_loading, "the second checkpoint", 200)
    assert len(seen) == 2, command.err
    for replica in seen:
        replica.kill()
    outcome = command.wait()
    assert outcome.json["progress"] == {"total": 12, "done": 12, "failed": 0}, outcome.err
    names = [f"tuned-{folder.name}" for folder in folders]
    assert sorted(loads(outcome)) == sorted(f"{name} on 0.5 GPUs" for name in [*names, "judge"])
    items = list(scoreyard.items("latest"))
    assert len({item["output"] for item in items if item["index"] == 0}) == 3
    for item in items:
        assert item["output"] == expected(folders[names.index(item["model"])], item["prompt"])
    [line] = scoreyard.history("tuned")["lines"]
    assert [point["step"] for point in line["points"]] == [5, 20, 100]


@pytest.mark.long
def test_waves_go_on_without_a_model_that_fails_and_a_judge_comes_last(
    make_spec, start, card, endpoint, save_checkpoint, tmp_path
):
    models = {
        name: hosted(save_checkpoint(tmp_path / name, len(name)), gpus=1)
        for name in ("judge", "good", "bad")
    }
    (tmp_path / "bad" / "config.json").write_text(json.dumps({"model_type": "unheard-of"}))
    models["remote"] = endpoint.model("half")
    wins = {"type": "judge_pair", "judge": "judge", "baseline": "good"}
    outcome = start(make_spec(3, JUDGED | {"wins": wins}, models=models, generation=SHORT)).wait()
    assert outcome.code == 1 and "bad: Can't load" in outcome.json["message"], outcome.err
    assert loads(outcome) == ["good on 1 GPU", "bad on 1 GPU", "judge on 1 GPU"]
    assert outcome.json["progress"] == {"total": 12, "done": 9, "failed": 0}
    assert endpoint.calls() == 3


@pytest.mark.long
def test_a_held_gpu_is_waited_for_until_the_deadline_and_endpoints_do_not_wait(
    make_spec, start, cluster, card, endpoint, tiny_model
):
    models = {"tiny": hosted(tiny_model, gpus=1), "remote": endpoint.model("half")}
    cluster.python(HOLD)
    outcome = start(make_spec(3, models=models), SCOREYARD_WAIT_SECONDS="3").wait()
    cluster.python('ray.kill(ray.get_actor("holder", "others"))')
    assert "Waiting up to 3 s for room for tiny" in outcome.err
    assert "no room" in outcome.json["message"] and outcome.json["progress"]["done"] == 3


@pytest.mark.long
def test_stop_when_is_refused_if_its_models_cannot_be_up_together(
    make_spec, start, cli, card, save_checkpoint, tmp_path
):
    for step in (1, 2):
        save_checkpoint(tmp_path / f"step-{step}", step)
    spec = make_spec(models={"tuned": hosted("step-*", gpus=1)}, stop_when={"decided": True})
    outcome = start(spec).wait()
    assert outcome.code == 2 and "`stop_when` needs all its models" in outcome.err
    assert cli("runs", "--json").json == []


@pytest.mark.long
def test_an_explicit_gpus_waits_for_a_node_to_come_up_and_a_stop_frees_it(
    make_spec, start, cluster, tiny_model
):
    managed = cluster.add_node(num_cpus=0, labels={"ray.io/node-group": "head"})
    try:
        model = hosted(tiny_model, gpus=2, labels={"pool": "new"})
        command = start(make_spec(5000, models={"tiny": model}))
        wait_until(lambda: "Loading tiny on 2 GPUs" in command.err, "the request for a node")
    finally:
        cluster.remove_node(managed)
    pool = {"pool": "new"}
    with cluster.added_node(num_cpus=2, num_gpus=2, labels=pool, environment=ON_THE_CPU) as grown:
        wait_until(lambda: cluster.processes("InferAndScore"), "the stream", 150)
        assert replicas(cluster, grown)
        command.process.send_signal(signal.SIGINT)
        assert command.wait().json["status"] == "stopped"
        wait_until(lambda: not replicas(cluster, grown), "the GPUs to be freed", 15)
