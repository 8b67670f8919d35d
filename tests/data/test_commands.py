"""`scoreyard init` and `scoreyard benchmarks`."""

import json
from pathlib import Path

import pytest

from scoreyard.cli.commands.data import benchmarks, init
from scoreyard.core.errors import InputError
from scoreyard.data import open_dataset
from scoreyard.scoring.metric import MetricContext
from scoreyard.spec.run import load_spec
from tests.data.support import write
from tests.support import ROOT, settled, write_jsonl


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def checked(path):
    """Return the spec, its items and its metric types, once the metrics accept the items."""
    source = load_spec(path)
    [spec] = source.spec.datasets.values()
    items = [row.item for row in open_dataset(spec, source.folder).rows()]
    for metric in spec.metrics.values():
        settled(
            metric.model_dump(exclude_unset=True), items, MetricContext(judges=source.spec.judges)
        )
    return source.spec, items, [metric.type for metric in spec.metrics.values()]


@pytest.mark.parametrize(
    ("row", "types"),
    [
        ({"answer": 1234.5}, ["number"]),
        ({"answer": "Two and two.\n#### 4"}, ["number"]),
        ({"answer": "007"}, ["match", "f1"]),
        ({"答案": "北京"}, ["match", "f1"]),
        ({"答案": "收到商品后七天内可以申请退货，运费由我们承担。"}, ["rouge_l", "chrf"]),
        ({"answer": r"\frac{1}{2}"}, ["math"]),
        ({"A": "x", "B": "y", "answer": "B"}, ["choice"]),
        ({"test_list": ["assert f() == 1"]}, ["code"]),
        ({"tools": [{"name": "f"}], "answer": [{"name": "f", "arguments": {}}]}, ["tool_call"]),
        ({"answer": ""}, ["judge_score"]),
    ],
)
def test_init_chooses_metrics_that_accept_the_data(row, types):
    write_jsonl(Path("客服 #1.jsonl"), [{"prompt": "q", **row}])
    init("客服 #1.jsonl")
    spec, _, chosen = checked("客服 #1.yaml")
    assert (spec.name, list(spec.models), chosen) == ("客服 #1", ["small"], types)


def test_init_scores_outputs_that_are_there():
    write(Path("data/2024.csv"), "Prompt,Completion,Output\nq,a,b\n")
    Path("specs").mkdir()
    init("data/2024.csv", Path("specs/a.yaml"))
    spec, [item], _ = checked("specs/a.yaml")
    assert (spec.models, item.output) == ({}, "b")


def test_init_passes_settings_on_and_shows_the_passage():
    write(Path("a.csv"), "ask:context:answer\nWho?:Li came.:Li\n")
    with pytest.raises(InputError, match="--column ROLE=NAME"):
        init("a.csv")
    init("a.csv", column=["prompt=ask"], setting=["delimiter=:"])
    assert checked("a.yaml")[1][0].prompt == "Li came.\n\nWho?"


def test_init_never_overwrites():
    write(Path("a.csv"), "prompt,answer\nq,a\n")
    mine = write(Path("a.yaml"), "mine")
    with pytest.raises(InputError, match="already there"):
        init("a.csv")
    assert mine.read_text() == "mine"


def test_every_benchmark_is_listed_and_documented(capsys):
    benchmarks(as_json=True)
    names = [entry["name"] for entry in json.loads(capsys.readouterr().out)]
    benchmarks()
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["Name", *names]
    manual = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    assert len(names) >= 16 and all(f"| `{name}` |" in manual for name in names)
