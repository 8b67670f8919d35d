"""The examples in docs/development.md work, each as one new file in a copy of the package."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.endpoint import sums
from tests.support import ROOT

EXAMPLE = re.compile(r"^```\w+\n# (scoreyard/\S+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "scoreyard", folder / "scoreyard")
    for path, text in EXAMPLE.findall((ROOT / "docs" / "development.md").read_text()):
        (folder / path).write_text(text)
    return folder


def test_a_run_uses_the_new_parts(extended, endpoint, make_spec, launch, tmp_path, monkeypatch):
    rows = (f'[[rows]]\nquestion = "{r["prompt"]}"\ntotal = "{r["completion"]}"\n' for r in sums(4))
    (tmp_path / "sums.toml").write_text("".join(rows))
    model = endpoint.model("good", provider="keyed", api_key_env="KEY", revision="1")
    metrics = {"right": {"type": "number"}, "short": {"type": "short", "words": 20}}
    datasets = {"sums": {"builtin": "checked_sums", "path": "sums.toml", "metrics": metrics}}
    spec = make_spec(models={"good": model}, datasets=datasets)
    monkeypatch.chdir(extended)
    environment = {"PYTHONPATH": str(extended), "KEY": "a-made-up-key-for-this-test"}

    report = launch("run", spec, "--json", environment=environment).wait().json
    assert report["models"]["good"]["score"] == 100
    assert sorted(len(body["messages"]) for body in endpoint.requests) == [1] * 4 + [3] * 4
    assert {headers["api-key"] for headers in endpoint.headers} == {environment["KEY"]}

    # The same items through the usual solver are other responses, so none is reused.
    columns = {"prompt": "question", "completion": "total"}
    datasets = {"sums": {"path": "sums.toml", "columns": columns, "metrics": metrics}}
    spec = make_spec(models={"good": model}, datasets=datasets)
    report = launch("run", spec, "--json", environment=environment).wait().json
    assert report["reused"]["responses"] == 0 and endpoint.calls() == 12


def test_the_new_reducer_is_found(extended):
    code = (
        "from scoreyard.stats.reducers import reducer; print(*reducer('worst')([[1, 0], [1, 1]]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=extended, text=True)
    assert printed.split() == ["0.0", "1.0"]


def test_an_unknown_provider_is_refused_before_any_call(cli, make_spec, endpoint):
    for name in ("opneai", "hosted", "base"):
        outcome = cli("run", make_spec(models={"m": endpoint.model("good", provider=name)}))
        assert outcome.code == 2 and f"unknown provider {name!r}" in outcome.err
    assert not endpoint.requests
