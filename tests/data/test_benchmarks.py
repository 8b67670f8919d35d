"""Each built-in loads from its publisher's layout, and its metrics accept its gold answers."""

import json
import os
from pathlib import Path

import pytest

from scoreyard.core.messages import ToolCall
from scoreyard.core.records import Response
from scoreyard.data import open_dataset
from scoreyard.data.benchmarks.catalogue import benchmark_files, load_benchmark
from scoreyard.scoring.judging.prompts import judge_prompt
from scoreyard.scoring.metric import MetricContext
from scoreyard.spec.dataset import DatasetSpec
from tests.data.support import items_of, pairs_of, refusal, write, write_parquet
from tests.support import ROOT, published, read_jsonl, score_all, settled


def metrics_of(name):
    metrics = open_dataset(DatasetSpec(builtin=name), ROOT).metrics
    return [metric.model_dump(exclude_unset=True) for metric in metrics.values()]


def assert_gold_is_perfect(name, items, gold):
    for metric in metrics_of(name):
        scores = score_all(metric, items, [gold(item) for item in items])
        missed = [
            i.prompt for i, s in zip(items, scores, strict=True) if s.value != pytest.approx(1)
        ]
        assert missed == []


def reference(item):
    return item.completion


def first_allowed(allowed):
    """One acceptable value of BFCL's lists of them."""
    if isinstance(allowed, dict):
        given = {key: [each for each in values if each != ""] for key, values in allowed.items()}
        return {key: first_allowed(values[0]) for key, values in given.items() if values}
    return [first_allowed(each) for each in allowed] if isinstance(allowed, list) else allowed


def expected_call(item):
    [allowed] = json.loads(item.completion)[0].values()
    name = item.tools[0]["function"]["name"]
    return Response(tool_calls=[ToolCall(name, json.dumps(first_allowed(allowed)))])


@pytest.mark.parametrize(
    ("name", "folder", "count", "gold"),
    [
        ("gsm8k", "gsm8k", 1319, lambda item: item.fields["answer"]),
        ("MATH-500", "math500", 500, lambda item: item.fields["solution"]),
        ("mmlu", "mmlu", 506, reference),
        ("cmmlu", "cmmlu", 926, reference),
        ("bbh", "bbh", 1000, lambda item: f"So the answer is {item.completion}."),
        ("humaneval", "humaneval", 164, lambda item: item.prompt + item.completion),
        ("bfcl", "bfcl", 400, expected_call),
        ("wmt22_zh_en", "wmt22", 1875, reference),
        ("wmt22_en_zh", "wmt22", 2037, reference),
    ],
)
def test_published_files(name, folder, count, gold):
    items = items_of(published(folder), builtin=name)
    assert len(items) == count
    assert_gold_is_perfect(name, items[:: 8 if name == "humaneval" else 1], gold)


def test_ifeval_prompts_go_unchanged():
    items = items_of(published("ifeval"), builtin="ifeval")
    rows = read_jsonl(published("ifeval/input_data.jsonl"))
    assert [(item.prompt, item.messages) for item in items] == [(r["prompt"], None) for r in rows]
    assert [settled(metric, items).loose for metric in metrics_of("ifeval")] == [False, True]


def test_mt_bench_judges_each_turn():
    items = items_of(published("mt_bench"), builtin="mt_bench")
    response = Response(earlier=["FIRST REPLY"], output="SECOND REPLY")
    for turn, metric in enumerate(metrics_of("mt_bench")):
        settled(metric, items, MetricContext(judges=["judge"]))
        shown = [judge_prompt(metric["prompt"]).render(item, response) for item in items]
        assert all(("SECOND REPLY" in text) == bool(turn) for text in shown)
        assert (len(shown), sum("<worked_answer>" in text for text in shown)) == (80, 30)


def test_bbh_shows_its_primer_without_the_canary():
    [item, *_] = items_of(published("bbh"), builtin="bbh", subsets="date_understanding")
    text = item.messages[0].content
    assert text.startswith("Infer the date") and text.endswith(item.prompt)
    assert "`shots: 3` or `shots: 0`" in refusal(published("bbh"), builtin="bbh", shots=1)


def test_examples_come_first_and_are_shared():
    sample = "configs/data/gsm8k"
    items = items_of(sample, builtin="gsm8k")
    assert len(items) == 40 and items[0].references == ["18"]
    assert all(item.messages[:-1] == items[0].messages[:-1] for item in items)
    assert (
        items[0]
        .messages[1]
        .content.endswith("= 72 clips altogether in April and May.\nThe answer is 72.")
    )
    assert items_of(sample, builtin="gsm8k", shots=8)[0].messages[:8] == items[0].messages[:8]
    assert len(items_of(sample, builtin="gsm8k", shots=0)[0].messages) == 1
    assert "Set `shots: 8`" in refusal(sample, builtin="gsm8k", shots=9)


def test_a_folder_of_items_never_supplies_the_examples(tmp_path):
    path = write(tmp_path / "test" / "arts.csv", ",Question,A,B,C,D,Answer\n0,问,1,2,3,4,B\n")
    for copy in (path, path.parent, tmp_path):
        assert "has no few-shot examples" in refusal(copy, builtin="cmmlu", shots=1)
        assert [item.category for item in items_of(copy, builtin="cmmlu", shots=0)] == ["arts"]
    assert "is not a copy of GSM8K" in refusal(tmp_path, builtin="gsm8k")


def test_parallel_files_must_line_up(tmp_path):
    write(tmp_path / "sources" / "generaltest2022.zh-en.src.zh", "一\n二\n")
    assert "lacks txt/references" in refusal(tmp_path, builtin="wmt22_zh_en")
    write(tmp_path / "references" / "generaltest2022.zh-en.ref.A.en", "one\n")
    assert "does not have one row for each item" in refusal(tmp_path, builtin="wmt22_zh_en")


CHOICES = ["1", "2", "3", "4"]
LETTERED = dict(zip("ABCD", CHOICES, strict=True))
MMLU = {"question": "1+1?", "subject": "sums", "choices": CHOICES, "answer": 1}
PRO = {"question": "1+1?", "options": CHOICES, "answer": "B", "answer_index": 1, "category": "sums"}
WORKED = {**PRO, "cot_content": "A: One more than one. The answer is (B)."}
CEVAL = {"id": 0, "question": "一加一？", **LETTERED, "answer": "B", "explanation": ""}
CMMLU = {"Question": "一加一？", **LETTERED, "Answer": "B"}
MBPP = {"text": "Double it.", "code": "def f(x):\r\n  return 2*x", "test_list": ["assert f(2)==4"]}
STUB = {"prompt": "def f():\n", "canonical_solution": "  return 1", "entry_point": "f"}
SPANS = {"text": ["the red one", "red"], "answer_start": [0, 4]}
HUB_LAYOUTS = {
    "mmlu": ("B", {"all/test": MMLU, "all/dev": MMLU}),
    "mmlu_pro": ("B", {"data/test": PRO, "data/validation": WORKED}),
    "mmlu_pro_cot": ("B", {"data/test": PRO, "data/validation": WORKED}),
    "ceval": ("B", {"sums/val": CEVAL, "sums/dev": CEVAL}),
    "cmmlu": ("B", {"sums/test": CMMLU, "sums/dev": CMMLU}),
    "mbpp": (
        MBPP["code"],
        {"full/test": {**MBPP, "task_id": 11}, "full/prompt": {**MBPP, "task_id": 2}},
    ),
    "gsm8k": ("1000", {"main/test": {"question": "Ten hundreds?", "answer": "So.\n#### 1,000"}}),
    "bbh": ("(A)", {"navigate/test": {"input": "Where?", "target": "(A)"}}),
    "humaneval": (
        "  return 1",
        {"openai_humaneval/test": {**STUB, "test": "def check(g):\n  assert g() == 1"}},
    ),
    "squad": (
        "the red one",
        {
            "plain_text/validation": {
                "title": "T",
                "context": "c",
                "question": "q",
                "answers": SPANS,
            }
        },
    ),
    "cnn_dailymail": (
        "It rained all day.",
        {"3.0.0/test": {"article": "Rain.", "highlights": "It rained all day."}},
    ),
}


@pytest.mark.parametrize("name", HUB_LAYOUTS)
def test_hub_layouts(publisher, name):
    answer, files = HUB_LAYOUTS[name]
    dataset = load_benchmark(benchmark_files()[name]).layouts[0].hub
    root = publisher.root / (dataset or "copy")
    for path, row in files.items():
        write_parquet(root / f"{path}-00000-of-00001.parquet", [row] * 5)
    shots = 0 if name == "bbh" else None
    items = items_of(root, builtin=name, shots=shots)
    assert [item.completion for item in items] == [answer] * 5
    if len(files) > 1:
        assert len(items[0].messages) == (7 if name == "mbpp" else 11)
    if dataset:
        assert items_of(builtin=name) == items
    assert_gold_is_perfect(name, items[:1], reference)


def test_a_partly_cached_benchmark_is_not_taken_for_the_whole(publisher, monkeypatch):
    for subject in ("law", "logic"):
        write_parquet(publisher.root / "ceval" / "ceval-exam" / subject / "val-0.parquet", [CEVAL])
    assert len(items_of(builtin="ceval", shots=0, subsets="law")) == 1
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "Cannot download" in refusal(builtin="ceval", shots=0)


def test_mbpp_splits_the_publishers_one_file(tmp_path):
    lines = (json.dumps({**MBPP, "text": f"task {n}", "task_id": n}) for n in range(1, 600))
    items = items_of(write(tmp_path / "mbpp.jsonl", "\n".join(lines)), builtin="mbpp")
    assert (len(items), items[0].prompt) == (500, "task 11")
    assert "task 2\n" in items[0].messages[0].content


OWN = """
title: Capitals
version: 2
source: our wiki
licence: internal
layouts: {%s test: "sets/{subset}.csv"}
subsets: [asia, europe]
prompt: "Capital of ${prompt}?"
shots: 1
examples: [{question: Peru, answer: Lima}]
generation: {max_tokens: 9}
metrics: {exact: {type: match}}
"""


def write_capitals(folder):
    write(folder / "sets" / "asia.csv", "question,answer\nChina,Beijing\n")
    write(folder / "sets" / "europe.csv", "question,answer\nItaly,Rome\n")


def test_a_users_benchmark_beside_its_data(tmp_path):
    write(tmp_path / "capitals.yaml", OWN % "")
    write_capitals(tmp_path)
    dataset = open_dataset(DatasetSpec(builtin="capitals.yaml"), tmp_path)
    turns = [message.content for message in next(dataset.rows()).item.messages]
    assert turns == ["Capital of Peru?", "Lima", "Capital of China?"]
    assert (dataset.about["version"], dataset.generation.max_tokens) == ("2", 9)
    assert "Did you mean 'gsm8k'?" in refusal(builtin="gsm9k")


def test_downloads_are_cached_only_when_whole(publisher):
    home = Path(os.environ["SCOREYARD_HOME"])
    write(home / "benchmarks" / "capitals.yaml", OWN % f'url: "{publisher.url}",')
    assert "404" in refusal(builtin="capitals")
    write_capitals(publisher.root)
    publisher.cut_at = 24
    assert "closed early" in refusal(builtin="capitals")
    publisher.cut_at, publisher.asked = None, []
    assert pairs_of(builtin="capitals", subsets="europe") == [("Italy", "Rome")]
    for _ in range(2):
        assert pairs_of(builtin="capitals") == [("China", "Beijing"), ("Italy", "Rome")]
    assert publisher.asked == ["/sets/europe.csv", "/sets/asia.csv"]
