"""The rule metrics against figures and labels that others published."""

import csv
import gzip
import json
from statistics import fmean

import pytest
from rouge_score.rouge_scorer import RougeScorer

from scoreyard.core.records import Item
from tests.support import published, read_jsonl, score_all, settled

GSM8K_MODELS = ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"]
BBH = {
    "boolean_expressions": (92.8, 88.4),
    "date_understanding": (87.2, 63.6),
    "multistep_arithmetic_two": (47.6, 1.2),
    "word_sorting": (40.4, 50.4),
}


def values(options, references, outputs):
    items = [Item(references=[reference]) for reference in references]
    return [score.value for score in score_all(options, items, outputs)]


def wmt_lines(folder, name):
    path = published(f"wmt22/{folder}/generaltest2022.{name}")
    return path.read_text("utf-8").removesuffix("\n").split("\n")


@pytest.mark.parametrize("model", GSM8K_MODELS)
def test_gsm8k_labels(model):
    references = [row["answer"] for row in read_jsonl(published("gsm8k/test.jsonl.gz"))]
    rows = [row[model] for row in read_jsonl(published("gsm8k/example_model_solutions.jsonl.gz"))]
    ours = values({"type": "number"}, references, [row["solution"] for row in rows])
    assert len(rows) == 1319
    assert [row for row, value in zip(rows, ours, strict=True) if value != row["is_correct"]] == []


@pytest.mark.parametrize("task", BBH)
@pytest.mark.parametrize("style", ["cot", "direct"])
def test_bbh_accuracy(task, style):
    name = f"bbh/code-davinci-002-{style}/{task}_few_shot_template_0-255000.json"
    if style == "cot":
        rows = json.loads(gzip.decompress(published(f"{name}.gz").read_bytes()))["outputs"]
    else:
        rows = json.loads(published(name).read_bytes())["outputs"]
    targets, outputs = [row["target"] for row in rows], [row["prediction"] for row in rows]
    ours = values({"type": "match", "extract": "answer"}, targets, outputs)
    assert 100 * fmean(ours) == pytest.approx(BBH[task][style == "direct"])


@pytest.mark.parametrize(
    ("output", "reference"), [("solution", "answer"), ("answer", "solution"), ("answer", "answer")]
)
def test_math500_solutions_match_their_answers(output, reference):
    rows = read_jsonl(published("math500/test.jsonl.gz"))
    ours = values({"type": "math"}, [row[reference] for row in rows], [row[output] for row in rows])
    assert len(rows) == 500
    assert [row["answer"] for row, value in zip(rows, ours, strict=True) if value != 1] == []


@pytest.mark.parametrize("pair", ["en-zh", "zh-en"])
@pytest.mark.parametrize("system", ["HuaweiTSC", "Online-B", "Online-W"])
@pytest.mark.parametrize("figure", ["bleu-A", "bleu-all", "chrf-A", "chrf-all"])
def test_wmt22(pair, system, figure):
    with published("wmt22/automatic-scores.tsv").open(encoding="utf-8") as file:
        table = {
            (row["pair"], row["system"], row["metric"]): float(row["score"])
            for row in csv.DictReader(file, delimiter="\t")
        }
    kind, names = figure.replace("all", "AB").split("-")
    sides = [wmt_lines("references", f"{pair}.ref.{name}.{pair[3:]}") for name in names]
    items = [
        Item(references=[text for text in texts if text.strip()])
        for texts in zip(*sides, strict=True)
    ]
    outputs = wmt_lines("system-outputs", f"{pair}.hyp.{system}.{pair[3:]}")
    scores = score_all({"type": kind}, items, outputs)
    counts = [sum(column) for column in zip(*(score.counts for score in scores), strict=True)]
    ours = settled({"type": kind}, items).figures({}, counts)["corpus"]
    # Today's sacreBLEU is just as far from the two-reference chrF that version 2.0.0 gave.
    allowed = 0.01 if figure == "chrf-all" else 1e-9
    assert ours == pytest.approx(table[pair, system, figure], abs=allowed)


@pytest.mark.parametrize("kind", ["rouge_1", "rouge_2", "rouge_l"])
def test_rouge_equals_rouge_score_on_english(kind):
    references = wmt_lines("references", "zh-en.ref.A.en")
    outputs = wmt_lines("system-outputs", "zh-en.hyp.Online-B.en")
    name = "rouge" + kind[-1].upper()
    scorer = RougeScorer([name])
    ours = values({"type": kind}, references, outputs)
    differing = [
        (reference, output)
        for reference, output, value in zip(references, outputs, ours, strict=True)
        if value != pytest.approx(scorer.score(reference, output)[name].fmeasure)
    ]
    # rouge-score gives identical text 0 where it has no pair of words.
    assert set(differing) == ({("Order", "Order")} if kind == "rouge_2" else set())
