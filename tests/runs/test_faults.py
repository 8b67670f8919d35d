"""Kills drivers, workers, replicas and nodes. Every run must end as an undisturbed one does.

KILLS sets how many times each is killed (default 1), and FAULT_SEED where and how.
"""

import asyncio
import os
import random
import signal
from collections import Counter

import psutil
import pytest
from aiohttp import web

import scoreyard
from scoreyard.store.database import open_store
from scoreyard.store.runs import list_runs
from tests.endpoint import failure, number_of
from tests.ray_cluster import wait_until
from tests.support import progress

KILLS = int(os.environ.get("KILLS", "1"))
SEED = int(os.environ.get("FAULT_SEED", "0"))
CAP, ITEMS = 12, 300 * (KILLS + 1)
METRICS = {"right": {"type": "number"}, "quality": {"type": "judge_score"}}
WORKER = "ray::MapWorker"

pytestmark = pytest.mark.timeout(240 * KILLS)


class Trial:
    """A judged run against an endpoint that is slow, and fails one call in twenty."""

    def __init__(self, make_spec, endpoint, **spec):
        self.endpoint, self.answered = endpoint, Counter()
        self.random = random.Random(SEED)
        limits = {"max_concurrency": CAP, "max_retries": 10}
        self.spec = make_spec(
            ITEMS,
            METRICS,
            models={"half": endpoint.model("half", **limits)},
            judges={"big": endpoint.model("judge", **limits)},
            **spec,
        )
        self.expected = list(scoreyard.items(scoreyard.run(self.spec, executor="local")["run"]))
        endpoint.behave = self._misbehave

    async def _misbehave(self, body, request):
        await asyncio.sleep(min(1, self.random.lognormvariate(-2.5, 0.7)))
        if (luck := self.random.random()) < 0.01:
            request.transport.abort()
            return web.Response()
        if luck < 0.05:
            return failure(429 if luck < 0.02 else 500)
        self.answered[body["model"], number_of(body)] += 1
        return None

    def kill_points(self):
        """Yield at random points of the run, each after some progress since the last."""
        for _ in range(KILLS):
            target = len(self.answered) + self.random.randrange(60, 300)
            wait_until(lambda: len(self.answered) >= target, "progress", 150)  # noqa: B023
            yield

    def check(self, outcome):
        assert outcome.code == 0, outcome.err
        assert outcome.json["progress"] == {"total": ITEMS, "done": ITEMS, "failed": 0}
        assert list(scoreyard.items(outcome.json["run"])) == self.expected
        assert len(list_runs(open_store())) == 2
        assert max(self.endpoint.peak.values()) <= CAP
        # What was in flight, and under a second's results at about 100 a second for each model.
        repeated = self.answered.total() - 2 * ITEMS
        print(f"{repeated} calls were repeated after {KILLS} kills")
        assert repeated <= KILLS * 2 * (CAP + 100)


@pytest.mark.parametrize(
    ("executor", "how"),
    [
        ("local", signal.SIGKILL),
        ("local", signal.SIGINT),
        pytest.param("ray", signal.SIGKILL, marks=[pytest.mark.ray, pytest.mark.long]),
    ],
)
def test_the_same_command_continues_after_the_driver_ends(
    make_spec, endpoint, launch, cli, request, executor, how
):
    environment = request.getfixturevalue("cluster").environment if executor == "ray" else {}
    trial = Trial(make_spec, endpoint, workers=2)
    command = ("run", trial.spec, "--json", "--executor", executor)
    driver = launch(*command, environment=environment)
    for _ in trial.kill_points():
        driver.process.send_signal(how)
        assert driver.wait().code == (1 if how == signal.SIGINT else -how)
        assert cli("status", "--json").json["status"] == "stopped"
        driver = launch(*command, environment=environment)
    outcome = driver.wait()
    assert "Continuing the interrupted run" in outcome.err
    trial.check(outcome)


def test_a_killed_worker_costs_only_its_items_in_flight(make_spec, endpoint, launch, cluster):
    trial = Trial(make_spec, endpoint, workers=2)
    driver = launch("run", trial.spec, "--json", environment=cluster.environment)
    for _ in trial.kill_points():
        trial.random.choice(wait_until(lambda: cluster.processes(WORKER), "a worker")).kill()
    trial.check(driver.wait())


@pytest.mark.long
def test_a_killed_node_costs_only_its_items_in_flight(make_spec, endpoint, launch, cluster):
    trial = Trial(make_spec, endpoint, workers=3)
    driver = launch("run", trial.spec, "--json", environment=cluster.environment)
    for _ in trial.kill_points():
        workers = cluster.processes(WORKER, nodes=cluster.nodes[1:])
        print(f"killing a node with {len(workers)} workers")
        cluster.replace_second_node()
    trial.check(driver.wait())


@pytest.mark.long
def test_a_killed_replica_is_replaced(make_spec, launch, cluster, tiny_model):
    model = {"hosted": str(tiny_model), "dtype": "float32", "max_concurrency": 2, "max_retries": 0}
    spec = make_spec(20 * KILLS + 100, models={"tiny": model}, generation={"max_tokens": 12})
    driver, choose = (
        launch("run", spec, "--json", environment=cluster.environment),
        random.Random(SEED),
    )
    for _ in range(KILLS):
        target = progress() + choose.randrange(3, 15)
        wait_until(lambda: progress() >= target, "progress", 150)  # noqa: B023
        [replica] = cluster.processes("ray::ServeReplica")
        replica.kill()
        assert progress() < 20 * KILLS + 100
    outcome = driver.wait()
    assert outcome.code == 0, outcome.err
    undisturbed = launch("run", spec, "--json", "--fresh", "--executor", "local").wait()
    assert list(scoreyard.items(outcome.json["run"])) == list(
        scoreyard.items(undisturbed.json["run"])
    )


@pytest.mark.long
def test_an_item_that_kills_its_worker_is_set_aside(make_spec, launch, cluster, tmp_path):
    (tmp_path / "poison.py").write_text(
        "import os\n"
        "def score(output):\n"
        "    if '1004' in output:\n"
        "        os.kill(os.getppid(), 9)\n"
        "    return 1\n"
    )
    spec = make_spec(12, {"own": {"type": "python", "file": "poison.py"}})
    spec.write_text(spec.read_text().replace('"half"', '"good"'))
    outcome = launch("run", spec, "--json", environment=cluster.environment).wait()
    assert outcome.json["progress"] == {"total": 12, "done": 11, "failed": 1}
    [failed] = [item for item in scoreyard.items("latest") if item["status"] == "failed"]
    assert failed["index"] == 4 and "crashed its worker" in failed["metrics"]["own"]["error"]


def test_a_full_disk_stops_the_run_and_loses_nothing(make_spec, endpoint, launch):
    trial = Trial(make_spec, endpoint)
    driver = launch("run", trial.spec, "--json")
    next(trial.kill_points())
    psutil.Process(driver.process.pid).rlimit(psutil.RLIMIT_FSIZE, (100_000, 100_000))
    stopped = driver.wait()
    assert stopped.code == 1 and "The store" in stopped.err and "Traceback" not in stopped.err
    trial.check(launch("run", trial.spec, "--json").wait())


def test_stop_and_resume_from_another_terminal(make_spec, endpoint, launch, cli, tmp_path):
    trial = Trial(make_spec, endpoint)
    driver = launch("run", trial.spec, "--json")
    next(trial.kill_points())
    status = cli("status", "--json").json
    assert status["status"] == "running"
    assert [cli(verb, status["run"]).code for verb in ("resume", "delete", "stop")] == [2, 2, 0]
    assert (driver.wait().code, cli("status", "--json").json["status"]) == (1, "stopped")
    for name in ("spec.yaml", "sums.jsonl"):
        (tmp_path / name).unlink()
    trial.check(cli("resume", status["run"], "--json"))
