"""Outside harnesses: datasets that are commands."""

import asyncio
import os
import sys
from pathlib import Path

import psutil
import pytest

import scoreyard
from tests.endpoint import completion, failure, number_of
from tests.ray_cluster import alive, wait_until
from tests.support import ROOT, read_jsonl

KEY = "sk-0123456789abcdef-hush"
ACCURACY = {"accuracy": {"type": "figure", "range": [0, 1], "better": "higher"}}
HARNESS = """
import json, os, urllib.error, urllib.request
from concurrent.futures import ThreadPoolExecutor

def ask(number, token=os.environ["EVAL_AUTH_HEADER_VALUE"]):
    body = {"model": "any", "messages": [{"role": "user", "content": f"What is {number} + 1000?"}]}
    url = os.environ["EVAL_INFERENCE_URL"] + "/chat/completions"
    headers = {os.environ["EVAL_AUTH_HEADER_NAME"]: token}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    try:
        reply = urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        return error.code
    return str(number + 1000) in json.load(reply)["choices"][0]["message"]["content"]

assert ask(0, "Bearer guessed") == 401
print("variables:", *os.environ.values())
right = list(ThreadPoolExecutor(20).map(ask, range(20))).count(True)
figures = {"accuracy": right / 20, "errors": 20 - right, "seconds": 1.5}
json.dump(figures, open(os.environ["EVAL_OUTPUT_DIR"] + "/metrics.json", "w"))
"""


@pytest.fixture
def harness(tmp_path):
    def make(code=HARNESS, name="harness.py", **options):
        (tmp_path / name).write_text(code)
        return {"command": [sys.executable, name], "metrics": ACCURACY, **options}

    return make


def test_figures_join_the_total_under_the_runs_cap(cli, make_spec, endpoint, harness, monkeypatch):
    endpoint.key, endpoint.latency = KEY, 0.03
    monkeypatch.setenv("KEY", KEY)
    errors = {"errors": {"type": "figure", "range": [0, 40], "better": "lower"}}
    datasets = {
        "outside": harness(metrics=ACCURACY | errors),
        "sums": {"path": "sums.jsonl", "metrics": {"right": {"type": "number"}}},
    }
    models = {n: endpoint.model(n, api_key_env="KEY", max_concurrency=3) for n in ("half", "good")}
    outcome = cli("run", make_spec(2, models=models, datasets=datasets), "--json")
    assert outcome.json["progress"] == {"total": 6, "done": 6, "failed": 0}, outcome.err
    half = outcome.json["models"]["half"]
    assert (half["datasets"]["outside"]["score"], half["score"]) == (62.5, 56.25)
    assert half["datasets"]["outside"]["figures"] == {"accuracy": 0.5, "errors": 10, "seconds": 1.5}
    assert half["usage"]["calls"] == 22 and endpoint.peak == {"half": 3, "good": 3}
    assert "half on outside | variables:" in outcome.err
    assert not any(
        KEY in log.read_text() for log in Path(os.environ["SCOREYARD_HOME"]).rglob("*.log")
    )
    assert cli("leaderboard", "create", "board", "--from", "latest").code == 0
    assert cli("leaderboard", "show", "board", "--json").json["entries"][1]["score"] == 56.25


def test_undeclared_figures_are_shown_and_not_totalled(cli, make_spec, harness):
    outcome = cli("run", make_spec(datasets={"outside": harness(metrics={})}))
    assert outcome.code == 0 and "accuracy" in outcome.out
    assert scoreyard.report("latest")["models"]["half"]["score"] is None


def test_a_bad_cell_fails_alone_with_its_log(cli, make_spec, harness):
    write = "import os; open(os.environ['OUT'] + '/metrics.json', 'w').write(%r)"
    faults = {
        "wrote no metrics.json": "",
        "is not JSON": write % "{",
        "is not a number": write % '{"accuracy": NaN}',
        "outside 0..1": write % '{"accuracy": 85}',
        "has no 'accuracy'": write % '{"acc": 1}',
        "ValueError: last words": write % '{"accuracy": 1}' + "; raise ValueError('last words')",
        "took over 1 s": "import time; time.sleep(60)",
        None: write % '{"accuracy": 1}',
    }
    renamed = {"rename_env": {"EVAL_OUTPUT_DIR": "OUT"}}
    datasets = {
        str(n): harness(code, f"{n}.py", timeout=1 if "sleep" in code else 60, **renamed)
        for n, code in enumerate(faults.values())
    }
    outcome = cli("run", make_spec(datasets=datasets), "--json")
    assert (outcome.code, outcome.json["progress"]) == (1, {"total": 8, "done": 1, "failed": 7})
    for cause, item in zip(faults, scoreyard.items("latest"), strict=True):
        error = item["metrics"]["accuracy"]["error"]
        assert cause in error if cause else error is None


def test_a_failed_call_is_never_counted_as_a_wrong_answer(cli, make_spec, endpoint, harness):
    async def behave(body, _):
        return failure(400, "flagged") if number_of(body) == 2 else None

    endpoint.behave = behave
    outcome = cli("run", make_spec(datasets={"outside": harness()}), "--json")
    assert outcome.json["models"]["half"]["score"] is None
    assert "1 of its calls got no answer" in outcome.json["failures"][0]["error"]


def test_a_call_that_the_harness_gave_up_on_fails_it(
    cli, make_spec, endpoint, harness, home, monkeypatch
):
    monkeypatch.setenv("KEY", KEY)
    endpoint.behave = lambda body, _: asyncio.sleep(5 if number_of(body) == 2 else 0)
    code = HARNESS.replace(
        "urlopen(request)",
        "urlopen(request, timeout=1)\n    except TimeoutError:\n        return False",
    )
    outcome = cli("run", make_spec(datasets={"outside": harness(code, pass_env=["KEY"])}), "--json")
    assert "stopped waiting" in outcome.json["failures"][0]["error"]
    [log] = home.rglob("*.log")
    assert "[hidden]" in log.read_text() and KEY not in log.read_text()


def test_the_budget_holds_for_a_harness(cli, make_spec, endpoint, harness):
    models = {"m": endpoint.model("good", price={"output": 1})}
    spec = make_spec(models=models, datasets={"outside": harness()}, budget=0.002)
    assert cli("run", spec, "--json").json["status"] == "stopped" and endpoint.calls() <= 10


def test_a_pinned_harness_is_reused_until_its_file_changes(cli, make_spec, endpoint, harness):
    def calls(dataset):
        endpoint.requests.clear()
        models = {"m": endpoint.model("good", revision="1")}
        assert cli("run", make_spec(models=models, datasets={"outside": dataset})).code == 0
        return endpoint.calls()

    assert [calls(harness()) for _ in range(2)] == [20, 20]
    assert [calls(harness(revision="1")) for _ in range(2)] == [20, 0]
    assert calls(harness(HARNESS + "# edited", revision="1")) == 20


def test_a_harness_ends_with_a_killed_driver(make_spec, endpoint, harness, launch):
    endpoint.behave = lambda *_: asyncio.sleep(60)
    code = HARNESS.replace(
        "assert ask", "import subprocess; subprocess.Popen(['sleep', '60']); assert ask"
    )
    driver = launch("run", make_spec(datasets={"outside": harness(code)}))
    wait_until(endpoint.calls, "the harness's first call")
    children = psutil.Process(driver.process.pid).children(recursive=True)
    assert "sleep" in [child.name() for child in children]
    driver.process.kill()
    wait_until(lambda: not alive(children), "the harness to end", 10)


@pytest.mark.long
def test_a_harness_runs_beside_items_on_a_cluster(make_spec, harness, launch, cluster):
    datasets = {
        "outside": harness(),
        "sums": {"path": "sums.jsonl", "metrics": {"n": {"type": "number"}}},
    }
    outcome = launch(
        "run", make_spec(datasets=datasets), "--json", environment=cluster.environment
    ).wait()
    assert outcome.code == 0 and outcome.json["models"]["half"]["score"] == 50


@pytest.mark.long
def test_the_example_drives_the_real_lm_eval(cli, endpoint, monkeypatch):
    programs = Path(os.environ.get("LM_EVAL_VENV", ROOT / ".venv" / "lm-eval")) / "bin"
    if not (programs / "lm_eval").exists():
        pytest.skip("needs lm-eval in an environment of its own: make lm-eval")
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    rows = read_jsonl(ROOT / "configs" / "data" / "gsm8k" / "test.jsonl")
    known = {row["question"]: row["answer"].replace(",", "") for row in rows[: len(rows) // 4]}

    async def behave(body, _):
        return completion(known.get(body["messages"][0]["content"], "No idea."))

    endpoint.behave = behave
    outcome = cli(
        "run", ROOT / "configs" / "lm-eval.yaml", "--model", f"m@{endpoint.url}", "--json"
    )
    assert outcome.json["models"]["m"]["score"] == 25, outcome.err
    assert endpoint.calls() == len(rows)
