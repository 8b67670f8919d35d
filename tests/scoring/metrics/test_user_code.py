import pytest

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item
from scoreyard.scoring.metric import MetricContext
from scoreyard.scoring.registry import dump_metric
from scoreyard.spec.base import read_yaml
from tests.scoring.judges import ITEM, Scripted, judged
from tests.support import ROOT, score_all, settled

EXAMPLES = read_yaml(ROOT / "scorers" / "metrics.yaml")
BESIDE_EXAMPLES = MetricContext(folder=ROOT / "scorers", judges=["big"])

MISBEHAVING = """\
import os, signal, sys, time

def score(output):
    if output == "raise":
        return 1 / 0
    if output == "exit":
        sys.exit(0)
    if output == "crash":
        os._exit(3)
    if output == "deaf":
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
    while output in ("hang", "deaf"): time.sleep(0.01)
    print("printing is harmless")
    return 1
"""


def inline(code, **options):
    return {"type": "python", "code": code, **options}


def test_the_worked_functions():
    brief = score_all(EXAMPLES["brief"], [ITEM] * 3, ["Paris", "x" * 201, ""], BESIDE_EXAMPLES)
    assert [score.value for score in brief] == [1, 0, 0]
    items = [Item(fields={"keywords": "巴黎，塞纳河"})]
    (score,) = score_all(EXAMPLES["keywords"], items, ["在巴黎"], BESIDE_EXAMPLES)
    assert (score.value, score.label, score.steps["missing"]) == (0.5, "incomplete", ["塞纳河"])


def test_the_worked_pipeline():
    item, output = Item("Refunds?", ["30 days; keep the receipt"]), "Within 30 days.\n--\nBot"
    judge = Scripted("1. yes\n2. no", "1. yes")
    score = judged(EXAMPLES["checklist"], judge, output, item, BESIDE_EXAMPLES)
    assert (score.value, score.steps["2. judge reply"]) == (0.5, "1. yes\n2. no")
    assert judge.prompt.endswith("2. keep the receipt\n\n<answer>\nWithin 30 days.\n</answer>\n")

    score = judged(EXAMPLES["checklist"], judge, output, item, BESIDE_EXAMPLES)
    assert (score.value, score.steps["2. judge reply"]) == (None, "1. yes")
    assert score.error.startswith("step 3: checklist.py, line 20 (`raise ValueError")


def test_a_fault_fails_that_score_alone_and_shows_its_line(tmp_path):
    (tmp_path / "mine.py").write_text(MISBEHAVING)
    outputs = ["raise", "exit", "crash", "hang", "deaf", "fine"]
    options = {"type": "python", "file": "mine.py", "timeout": 0.5}
    *failed, fine = score_all(options, [ITEM] * 6, outputs, MetricContext(folder=tmp_path))
    assert ([score.value for score in failed], fine.value) == ([None] * 5, 1)
    raised, left, crashed, hung, deaf = (score.error for score in failed)
    assert raised == "mine.py, line 5 (`return 1 / 0`): ZeroDivisionError: division by zero"
    assert left == "mine.py, line 7 (`sys.exit(0)`): SystemExit: 0"
    assert crashed == "mine.py, line 3 (`score`): the scoring process ended with status 3"
    assert hung.startswith("mine.py, line 12 ") and hung.endswith("no result within 0.5 s")
    assert deaf == "mine.py, line 3 (`score`): no result within 0.5 s"


def test_only_a_value_in_the_range_is_a_score():
    results = {
        "3": 3,
        "True": 5,
        "False": 1,
        "'4.5'": 4.5,
        "{'score': 2}": 2,
        "__import__('fractions').Fraction(5, 2)": 2.5,
        **dict.fromkeys(["0", "5.01", "None", "float('nan')", "'good'", "[3]", "{}", "9**999"]),
    }
    options = inline("async def judge(output): return eval(output)", range=[1, 5])
    scores = score_all(options, [ITEM] * len(results), results)
    assert [score.value for score in scores] == list(results.values())
    assert all(score.error for score in scores if score.value is None)


def test_the_source_travels_and_defines_the_metric_but_its_place_does_not(tmp_path):
    def bound(name, source):
        (path := tmp_path / name).write_text(source, "utf-8-sig")
        metric = settled({"type": "python", "file": str(path)}, [ITEM])
        path.unlink()
        return metric

    first = bound("a.py", "def score(): return 1  # 满分")
    assert first.definition() == bound("b.py", "def score(): return 1  # 满分").definition()
    assert first.definition() != bound("a.py", "def score(): return 0").definition()
    assert score_all(dump_metric(first), [ITEM], ["x"])[0].value == 1


def test_an_entry_point_is_a_type(tmp_path, monkeypatch):
    (info := tmp_path / "house_rules-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: house-rules\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[scoreyard.metrics]\nshouting = house_rules:loud\n")
    (module := tmp_path / "house_rules.py").write_text("def loud(output): return output.isupper()")
    monkeypatch.syspath_prepend(tmp_path)
    scores = score_all({"type": "shouting"}, [ITEM] * 2, ["HI", "hi"])
    assert [score.value for score in scores] == [1, 0]

    before = settled({"type": "python", "entry_point": "shouting"}, [ITEM]).definition()
    assert before == settled({"type": "shouting"}, [ITEM]).definition()
    module.write_text("def loud(output): return 1")
    assert before != settled({"type": "shouting"}, [ITEM]).definition()
    with pytest.raises(InputError, match="Did you mean 'shouting'"):
        settled({"type": "shoutin"}, [ITEM])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "python"}, "give one of"),
        ({"type": "python", "file": "absent.py"}, "Cannot read"),
        ({"type": "python", "file": "importer.py"}, "can't import helper.py"),
        ({"type": "python", "file": "helper.py"}, "not in UTF-8"),
        ({"type": "python", "entry_point": "absent"}, "no installed metric"),
        (inline("x = 1\ndef score(:"), "inline code, line 2"),
        (inline("return 1"), "line 1: 'return' outside"),
        (inline("def a(): ...\ndef b(): ..."), "no function 'score'"),
        (inline("def grade(): ...", function="grde"), "Did you mean 'grade'"),
        (inline("def score(outptu): ..."), "Did you mean 'output'"),
        (inline("def score(completion): ..."), "no reference"),
        (inline("def score(limit=1): ...", args={"limt": 2}), "Did you mean 'limit'"),
        ({"type": "pipeline", "steps": []}, "at least 1"),
        ({"type": "pipeline", "steps": [{"type": "judge", "prompt": "Hi"}]}, "never shows"),
    ],
)
def test_faults_are_found_before_the_run(options, message, tmp_path):
    (tmp_path / "importer.py").write_text("import helper\ndef score(): ...")
    (tmp_path / "helper.py").write_text("# 中文", "gbk")
    with pytest.raises(InputError, match=message):
        settled(options, [Item("Why?")], MetricContext(folder=tmp_path, judges=["big"]))


def test_a_pipeline_that_ends_with_a_judge_reads_its_verdict():
    shout = "def preprocess(data, resp, **kwargs): return resp['content'].upper()"
    steps = [
        {"type": "PREPROCESS", "file_content": shout},
        {"type": "JUDGE_MODEL", "prompt": "List the claims in: ${output}"},
        {"type": "judge", "prompt": "Rate <claims>${result}</claims> against ${completion}"},
    ]
    judge = Scripted("Paris</claims>", "Hm.", "Score: 4", max_retries=1)
    score = judged({"type": "pipeline", "range": [0, 5], "steps": steps}, judge)
    assert (score.value, judge.prompt) == (4, "List the claims in: IT IS PARIS.")
    assert score.steps["3. judge prompt"].startswith(
        "Rate <claims>Paris<\\/claims></claims> against"
    )


def test_a_postprocess_step_sees_every_judge_step():
    code = """
def postprocess(judge_reqs, judge_resps, judge_models, data, resp, **kwargs):
    assert [model["name"] for model in judge_models] == ["a", "b"]
    return min(int(reply["content"]) for reply in judge_resps)
"""
    steps = [{"type": "judge", "judge": name, "prompt": "${output}"} for name in "ab"]
    steps.append({"type": "postprocess", "code": code})
    options = {"type": "pipeline", "range": [0, 5], "steps": steps}
    assert judged(options, {"a": Scripted("4"), "b": Scripted("2")}).value == 2
    metric = settled(options, [ITEM], MetricContext(judges=["a", "b"]))
    assert (metric.judge_names(), metric.runs_code) == (["a", "b"], True)
