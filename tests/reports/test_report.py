import subprocess
import sys

import pytest
import sacrebleu
from rich.cells import cell_len
from statsmodels.stats.proportion import proportion_confint

import scoreyard
from scoreyard.store.database import open_store
from scoreyard.store.schema import scores
from tests.endpoint import completion, number_of, sums
from tests.support import write_jsonl

TWO = {"exact": {"type": "match", "op": "equals"}, "near": {"type": "fuzzy", "threshold": 0.5}}


@pytest.mark.parametrize("right, count", [(7, 10), (57, 100), (7, 100)])
def test_exact_means_come_out_exact(held, cli, right, count):
    run = held({"m": [n < right for n in range(count)]})
    model = cli("report", run, "--json").json["models"]["m"]
    metric = model["datasets"]["faq"]["metrics"]["exact"]
    assert metric["mean"] == metric["pass_rate"] == right / count
    assert model["score"] == metric["score"] == 100 * right / count
    wilson = proportion_confint(right, count, method="wilson")
    assert model["interval"] == pytest.approx([100 * end for end in wilson])


def test_failing_never_lifts_a_rank(flaky, cli):
    report = cli("report", flaky, "--json").json
    good, half = report["models"]["good"], report["models"]["half"]
    assert (good["score"], good["range"], good["complete"]) == (100, [65, 100], False)
    assert (good["scored"], good["failed"], good["total"]) == (13, 7, 20)
    assert (half["score"], half["rank"], good["rank"], good["rank_range"]) == (70, 1, 2, [1, 2])
    shown = cli("report", flaky).out
    for expected in ("100.0*", "65.0..100.0", "7 failed (good)", "too long", f"retry {flaky}"):
        assert expected in shown


def test_missing_score_rows_are_unscored_but_not_failed(held, cli):
    run = held({"m": [1] * 10}, metrics=TWO)
    with open_store().begin() as connection:
        connection.execute(scores.delete().filter_by(metric=1))
    report = cli("report", run, "--json", "--details").json
    model = report["models"]["m"]
    near = model["datasets"]["faq"]["metrics"]["near"]
    assert (model["range"], near["score"], near["failed"]) == ([50, 100], None, 0)
    assert "50.0..100.0" in cli("report", run, "--details").out


def test_rank_ranges_part_only_clear_gaps(held, cli):
    tops = {"甲模型": 90, "b": 88, "c": 30}
    run = held({name: [n < top for n in range(100)] for name, top in tops.items()})
    models = cli("report", run, "--json").json["models"]
    assert [model["rank_range"] for model in models.values()] == [[1, 2], [1, 2], [3, 3]]
    rows = cli("report", run).out.split("\n\n")[1].splitlines()
    assert len({cell_len(row) for row in rows}) == 1


def test_weights_and_thresholds_are_tried_or_saved(held, cli):
    run = held(rows=[{"prompt": "q", "completion": "abcd", "output": "abcx"}], metrics=TWO)

    def figures(*options):
        model = cli("report", run, "--json", *options).json["models"]["output"]
        return model["score"], model["datasets"]["faq"]["metrics"]["near"]["pass_rate"]

    changes = "--weight", "faq.near=3", "--threshold", "faq.near=0.8"
    assert figures(*changes) == (56.25, 0)
    assert figures() == (37.5, 1)
    assert figures(*changes, "--save") == figures() == (56.25, 0)
    assert cli("items", run, "--json").json["metrics"]["near"]["passed"] is False
    for bad in (["--weight", "fak=1"], ["--weight", "faq=0"], ["--threshold", "faq.near=2"]):
        assert cli("report", run, *bad, "--save").code == 2
    assert figures() == (56.25, 0)


def test_details(held, cli):
    outputs = ["abcd", "abxx", "xxxx", "abcd"]
    rows = [
        {"prompt": f"q{n}", "completion": "abcd", "output": output, "category": "甲乙"[n % 2]}
        for n, output in enumerate(outputs)
    ]
    run = held(rows=rows, metrics={"near": TWO["near"]})
    faq = scoreyard.report(run, details=True)["models"]["output"]["datasets"]["faq"]
    assert {name: part["score"] for name, part in faq["categories"].items()} == {"甲": 50, "乙": 75}
    assert [part["count"] for part in faq["metrics"]["near"]["distribution"]] == [1, 1, 2]
    chosen = {kind: [each["index"] for each in own] for kind, own in faq["examples"].items()}
    assert chosen == {"best": [0, 3, 1], "worst": [2, 1], "borderline": [1]}
    shown = cli("report", run, "--details").out.partition("faq by category")[2].split()
    assert [shown[shown.index(name) + 3] for name in "甲乙"] == ["50.0", "75.0"]
    assert cli("report", run, "--details", "--json").json == scoreyard.report(run, details=True)


def test_corpus_figures_sum_over_all_items(held, cli):
    rows = [
        {
            "prompt": "q",
            "completion": f"the cat sat on mat {n}",
            "output": f"a cat sat on mat {n % 7}",
        }
        for n in range(600)
    ]
    run = held(rows=rows, metrics={"bleu": {"type": "bleu"}})
    metric = scoreyard.report(run)["models"]["output"]["datasets"]["faq"]["metrics"]["bleu"]
    wanted = sacrebleu.corpus_bleu([r["output"] for r in rows], [[r["completion"] for r in rows]])
    assert metric["corpus"] == pytest.approx(wanted.score)


def test_spending_labels_and_cut_off(cli, make_spec, endpoint):
    async def behave(body, request):
        cut = body["model"] == "half" and number_of(body) == 0
        return completion("Well", finish="length") if cut else None

    endpoint.behave = behave
    price = {"input": 1, "output": 2}
    labels = {"pass": ["Correct"], "fail": ["Incorrect"]}
    verdict = {"type": "judge_label", "judge": "judge", "labels": labels}
    spec = make_spec(
        metrics={"verdict": verdict | {"prompt": "${prompt} ${output}"}},
        models={"half": endpoint.model("half", price=price)},
        judges={"judge": endpoint.model("judge", price=price)},
    )
    shown = cli("run", spec).out
    report = cli("report", "--json").json
    model = report["models"]["half"]
    assert (model["cut_off"], model["cut_off_rate"]) == (1, 0.1)
    found = model["datasets"]["sums"]["metrics"]["verdict"]["labels"]
    assert found == {"Incorrect": 6, "Correct": 4}
    assert "1 (10.0%)" in shown
    assert f"{report['judges']['judge']['cost']:.4f}" in shown


def test_one_models_report_imports_nothing_slow(held):
    held({"m": [1, 0, 1]})
    code = (
        "import sys, scoreyard.cli as c; c.app(['report'], standalone_mode=False);"
        "sys.exit(sorted({'scipy', 'ray', 'pyarrow', 'xlsxwriter'} & set(sys.modules)) or 0)"
    )
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_datasets_weigh_by_weight_and_repeats_count_as_one_item(cli, make_spec, endpoint, tmp_path):
    metrics = {"right": {"type": "number"}}
    datasets = {
        "mixed": {"path": "sums.jsonl", "metrics": metrics, "weight": 3},
        "even": {"path": "even.jsonl", "metrics": metrics},
    }
    write_jsonl(tmp_path / "even.jsonl", sums(4)[::2])
    models = {n: endpoint.model("half", generation={"n": k}) for n, k in (("one", 1), ("three", 3))}
    found = cli("run", make_spec(models=models, datasets=datasets), "--json").json["models"]
    one, three = found["one"], found["three"]
    assert (one["score"], one["total"], three["score"], three["total"]) == (62.5, 12, 62.5, 36)
    assert one["interval"] == three["interval"]
    assert scoreyard.compare("latest")["pairs"][0]["parts"]["even"]["items"] == 2


def test_groups_widen_the_interval(held):
    rows = [{"prompt": f"q{n}", "completion": "y", "output": "yn"[n // 10 % 2]} for n in range(80)]
    grouped = [row | {"group": str(n // 10)} for n, row in enumerate(rows)]
    loose, tight = (scoreyard.report(held(rows=r))["models"]["output"] for r in (grouped, rows))
    assert loose["score"] == tight["score"] == 50
    assert loose["interval"][0] < tight["interval"][0] - 10
