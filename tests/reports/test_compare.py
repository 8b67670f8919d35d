import xml.etree.ElementTree as ElementTree

import pytest
from scipy.stats import binomtest

import scoreyard
from tests.endpoint import completion, failure, number_of


def first(right, count=100):
    return [n < right for n in range(count)]


def test_two_models_of_a_run(held, cli):
    run = held({"old": [n < 60 for n in range(100)], "qwen3:8b": [2 <= n < 75 for n in range(100)]})
    [pair] = cli("compare", f"{run}:old", f"{run}:qwen3:8b", "--json").json["pairs"]
    assert (pair["difference"], pair["better"], pair["worse"]) == (13, 15, 2)
    assert pair["p_value"] == pytest.approx(binomtest(2, 17).pvalue)
    assert pair["verdict"] == "better"
    lost = pair["examples"]["worse"]
    outputs = [(each["baseline"]["output"], each["candidate"]["output"]) for each in lost]
    assert outputs == [("a0", "no"), ("a1", "no")]
    assert "qwen3:8b (73.0) is better than old (60.0)" in cli("compare", run).out


def test_all_pairs_are_corrected_for_their_number(held, cli):
    run = held({"a": first(50), "b": first(56), "c": first(57)})
    pairs = scoreyard.compare(run)["pairs"]
    assert pairs[0]["p_value"] < 0.05 <= pairs[0]["corrected_p_value"]
    assert [pair["verdict"] for pair in pairs] == ["unclear", "better", "unclear"]
    assert "corrected for 3" in cli("compare", run).out


def test_runs_pair_by_content_not_by_position(held, cli):
    rows = [{"prompt": f"q{n}", "completion": "y", "output": "yn"[n % 2]} for n in range(20)]
    old, shuffled = held(rows=rows), held(rows=[row | {"note": "x"} for row in rows[::-1]])
    [pair] = scoreyard.compare(old, shuffled)["pairs"]
    assert (pair["items"], pair["better"], pair["worse"]) == (20, 0, 0)

    edited = held(rows=[rows[0] | {"completion": "n"}, *rows[1:]])
    refusal = cli("compare", old, edited)
    assert refusal.code == 2 and "19 are the same" in refusal.err
    assert scoreyard.compare(old, edited, shared=True)["pairs"][0]["items"] == 19

    loose = held(rows=rows, metrics={"exact": {"type": "match", "op": "contains"}})
    refusal = cli("compare", old, loose, "--shared")
    assert refusal.code == 2 and 'op "contains", not "equals"' in refusal.err


def test_conversations_differ_by_their_history(held, cli):
    def run(opening):
        turns = [("user", "hi"), ("assistant", opening), ("user", "sure?")]
        messages = [{"role": role, "content": content} for role, content in turns]
        return held(rows=[{"messages": messages, "completion": "y", "output": "y"}])

    assert "0 are the same" in cli("compare", run("one"), run("two")).err


def test_no_verdict_that_failures_could_overturn(flaky, cli):
    [pair] = scoreyard.compare(f"{flaky}:half", f"{flaky}:good")["pairs"]
    assert pair["p_value"] < 0.05
    assert (pair["verdict"], pair["complete"], pair["range"]) == ("unclear", False, [-5, 30])


def test_pairwise_ratings(cli, make_spec, endpoint):
    async def behave(body, request):
        text = body["messages"][-1]["content"]
        return completion(f"Verdict: {'A' if text.find('LONG') < text.find('short') else 'B'}")

    endpoint.behave = behave
    rows = [{"prompt": f"q{n}", "a": "LONG" + "!" * n, "b": "short"} for n in range(12)]
    spec = make_spec(
        rows,
        {"duel": {"type": "judge_pair", "judge": "judge", "baseline": "b"}},
        models={"a": {"column": "a"}, "b": {"column": "b"}},
        judges={"judge": endpoint.model("judge")},
    )
    run = cli("run", spec, "--json").json["run"]
    models = scoreyard.compare(run)["pairwise"]["models"]
    assert (models["a"]["win_rate"], models["b"]["win_rate"], models["a"]["total"]) == (100, 0, 12)
    assert models["a"]["rating"] > 1000 > models["b"]["rating"]
    controlled = scoreyard.compare(run, control_length=True)["pairwise"]
    assert controlled["length_effect"]["rating"] > 0
    assert "twice as much" in cli("compare", run, "--control-length").out


@pytest.mark.parametrize(
    "options, code",
    [
        (["--min", 50], 0),
        (["--min", "faq.exact=90"], 3),
        (["--min", 70], 4),
        (["--min", 70, "--exact"], 0),
        (["--min", 70.1, "--exact"], 3),
        (["--min", "nope=1"], 2),
        ([], 2),
    ],
)
def test_gate_on_minimums(held, cli, options, code):
    assert cli("gate", held({"m": first(70)}), *options).code == code


def test_gate_on_regression(held, cli, tmp_path):
    baseline = held({"m": first(70)})
    assert cli("gate", held({"m": first(70)}), "--baseline", baseline, "--margin", 0).code == 0
    codes = [cli("gate", held({"m": first(n)}), "--baseline", baseline).code for n in (70, 71, 68)]
    assert codes == [0, 0, 4]
    path = tmp_path / "gate.xml"
    worse = held({"m": first(40)})
    assert cli("gate", worse, "--baseline", baseline, "--min", 10, "--junit", path).code == 3
    suite = ElementTree.parse(path).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "change -30.0" in suite.find("testcase/failure").get("message")


def test_failing_never_passes_a_gate(flaky, cli):
    good = f"{flaky}:good"
    assert scoreyard.gate(good, 70)["decision"] == "inconclusive"
    assert cli("gate", good, "--min", 70, "--exact").code == 4
    assert cli("gate", good, "--baseline", f"{flaky}:half").code == 4


def test_identical_results_pass_though_incomplete(cli, make_spec, endpoint):
    async def behave(body, request):
        return failure(400, "too long") if number_of(body) == 3 else None

    endpoint.behave = behave
    old, new = (cli("run", make_spec(), "--json").json["run"] for _ in range(2))
    [check] = scoreyard.gate(new, baseline=old, margin=0)["checks"]
    assert check["decision"] == "pass" and "incomplete" in check["detail"]


def test_a_run_is_not_its_own_baseline(held, cli):
    held({"m": first(70)}, name="release")
    newest = held({"m": first(10)}, name="release")
    for command in (("gate", "latest", "--baseline"), ("compare", "latest")):
        refusal = cli(*command, "release")
        assert refusal.code == 2 and newest in refusal.err

    both = held({"old": first(70), "new": first(10)})
    assert cli("gate", both, "--baseline", both).code == 2
    assert cli("gate", f"{both}:new", "--baseline", both).code == 2
    assert cli("gate", both, "--baseline", f"{both}:old").code == 3


def test_a_column_that_a_metric_reads_is_part_of_the_item(held, cli):
    schemas = [{"type": "string"}, {"type": "number"}]
    rows = [{"prompt": "q", "output": "1", "schema": schema} for schema in schemas]
    one, other = (held(rows=[row], metrics={"valid": {"type": "json_schema"}}) for row in rows)
    assert "0 are the same" in cli("compare", one, other).err
