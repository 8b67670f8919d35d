"""Whole runs on vLLM, through Ray Data and Serve."""

from contextlib import suppress

import psutil
import pytest

import scoreyard
from tests.ray_cluster import alive, wait_until
from tests.support import progress
from tests.vllm.support import GPUS, on_vllm

pytestmark = [pytest.mark.vllm, pytest.mark.timeout(900)]

REPLICA = "ray::ServeReplica"


@pytest.fixture(scope="module")
def node(cluster):
    """Its one `seat` makes the models that ask for it take turns in one replica."""
    with cluster.added_node(num_cpus=4, num_gpus=int(GPUS > 0), resources={"seat": 1}) as added:
        yield added


def engine_cores(cluster):
    """Found by their parents, since vLLM's own process titles don't always take."""
    found = []
    for replica in cluster.processes(REPLICA):
        with suppress(psutil.Error):
            found += [
                child
                for child in replica.children()
                if any(sign in " ".join(child.cmdline()) for sign in ("EngineCore", "spawn_main"))
            ]
    return found


def questions(count):
    asked = "Question {}. What is the capital of France?"
    return [{"prompt": asked.format(n), "completion": "Paris"} for n in range(count)]


def test_checkpoints_take_turns_in_a_replica_and_a_judge_gives_verdicts(
    make_spec, launch, cluster, node, tmp_path, base, save_confused
):
    capitals = {"tuned-step-1": "Madrid", "tuned-step-2": "Rome"}
    save_confused(tmp_path / "step-1", "Spain")
    save_confused(tmp_path / "step-2", "Italy")
    metrics = {
        "held": {"type": "judge_label", "mode": "verdict"},
        "weighed": {"type": "judge_score", "mode": "expected"},
    }
    spec = make_spec(
        questions(3),
        metrics,
        models={"tuned": on_vllm("step-*", resources={"seat": 1})},
        judges={"judge": on_vllm(base)},
        generation={"max_tokens": 12},
    )
    command, cores = launch("run", spec, "--json", environment=cluster.environment), set()

    def ended():
        cores.update(engine_cores(cluster))
        return command.process.poll() is not None

    wait_until(ended, "the run", 800, pause=1)
    outcome = command.wait()
    assert outcome.json["progress"] == {"total": 6, "done": 6, "failed": 0}, outcome.err
    assert len(cores) == 2
    for item in scoreyard.items("latest"):
        assert capitals[item["model"]] in item["output"]
        held, weighed = item["metrics"]["held"], item["metrics"]["weighed"]
        assert held["steps"]["reply"] == held["label"] and held["label"] in ("Correct", "Incorrect")
        assert 1 < weighed["value"] < 5 and weighed["value"] % 1
    wait_until(lambda: not alive(cores), "vLLM's processes to end", 30)


def test_an_engine_or_a_replica_that_dies_costs_no_item(make_spec, launch, cluster, node, base):
    model = on_vllm(base, max_concurrency=2, max_retries=0)
    count = 40 if not GPUS else 200
    spec = make_spec(
        questions(count),
        {"right": {"type": "match", "op": "contains"}},
        models={"small": model},
        generation={"max_tokens": 12},
    )
    command, killed = launch("run", spec, "--json", environment=cluster.environment), []

    def wait_for(done):
        wait_until(lambda: progress() >= done or command.process.poll() is not None, "items", 300)
        assert command.process.poll() is None, command.err

    for victims in (lambda: engine_cores(cluster), lambda: cluster.processes(REPLICA)):
        wait_for(progress() + 6)
        [process] = victims()
        killed += [process, *process.children(recursive=True)]
        process.kill()
    outcome = command.wait(300)
    assert outcome.json["progress"] == {"total": count, "done": count, "failed": 0}, outcome.err
    assert all("Paris" in item["output"] for item in scoreyard.items("latest"))
    assert not alive(killed), "They would keep their memory on the card."
