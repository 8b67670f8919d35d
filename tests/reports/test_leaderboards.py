import pytest

import scoreyard
from scoreyard.reports.boards.leaderboards import add_run, board_metrics, check_plan
from scoreyard.reports.render.html import environment
from scoreyard.runs.commands import plan_run
from scoreyard.store import runs
from scoreyard.store.database import open_store


def first(right, count=100):
    return [n < right for n in range(count)]


def entries(cli):
    found = cli("leaderboard", "show", "榜", "--json").json["entries"]
    return [(entry["rank"], entry["model"], entry["score"]) for entry in found]


def test_a_boards_life(held, cli):
    one, two = held({"a": first(50)}), held({"b": first(80), "c": first(50)})
    assert cli("leaderboard", "create", "榜", "--from", one).code == 0
    assert cli("leaderboard", "create", "榜", "--from", two).code == 2
    for run in (one, two, two):
        assert cli("leaderboard", "add", "榜", run).code == 0
    assert entries(cli) == [(1, "b", 80), (2, "a", 50), (2, "c", 50)]
    assert cli("leaderboard", "list", "--json").json[0]["entries"] == 3
    cli("leaderboard", "remove", "榜", f"{two}:b")
    cli("delete", one)
    assert entries(cli) == [(1, "c", 50)]
    assert cli("leaderboard", "add", "榜", held({"d": first(60)})).code == 0
    cli("leaderboard", "remove", "榜", two)
    cli("leaderboard", "remove", "榜", "latest")
    assert "no entries" in cli("leaderboard", "show", "榜").out
    cli("leaderboard", "delete", "榜")
    assert cli("leaderboard", "show", "榜").code == 2
    assert cli("report", two).code == 0


@pytest.mark.parametrize(
    "change, difference",
    [
        ({"metrics": {"near": {"type": "fuzzy"}}}, "faq.exact is missing"),
        ({"metrics": {"exact": {"type": "match", "op": "contains"}}}, 'op "contains"'),
        ({"arguments": ["--limit", 2]}, "a sample of 2 items, not 4"),
        ({"rows": [{"prompt": "x", "completion": "y", "a": "y"}] * 4}, "other items"),
    ],
)
def test_what_is_not_comparable_is_refused(held, cli, change, difference):
    cli("leaderboard", "create", "榜", "--from", held({"a": first(2, 4)}))
    refusal = cli("leaderboard", "add", "榜", held({"a": first(4, 4)}, **change))
    assert refusal.code == 2 and difference in refusal.err
    assert len(entries(cli)) == 1


def test_the_boards_weights_apply_to_all(held, cli):
    rows = [{"prompt": "q", "completion": "abcd", "output": "abcx"}]

    def run(weight):
        metrics = {"exact": {"type": "match"}, "near": {"type": "fuzzy", "weight": weight}}
        return held(rows=rows, metrics=metrics)

    cli("leaderboard", "create", "榜", "--from", source := run(1))
    cli("report", source, "--weight", "faq.near=9", "--save")
    cli("leaderboard", "add", "榜", run(3))
    assert entries(cli) == [(1, "output", 37.5)] * 2


def test_figures_follow_a_retry(flaky, cli):
    cli("leaderboard", "create", "榜", "--from", flaky)
    assert entries(cli) == [(1, "half", 70), (2, "good", 100)]
    assert "65.0..100.0" in cli("leaderboard", "show", "榜").out
    cli("retry", flaky)
    assert entries(cli) == [(1, "good", 100), (2, "half", 70)]


def test_starting_a_run_into_a_board(held, cli, make_spec, endpoint):
    store = open_store()
    cli("run", make_spec())
    cli("leaderboard", "create", "榜", "--from", "latest")
    metrics = board_metrics(store, "榜")["sums"]
    plan = plan_run(store, make_spec(metrics=metrics), None, None, False).plan
    check_plan(store, "榜", plan)
    add_run(store, "榜", runs.create_run(store, plan))
    assert entries(cli) == [(1, "half", 50), (None, "half", None)]
    assert "running, 0/10" in cli("leaderboard", "show", "榜").out

    rows = [{"prompt": "other", "completion": "1"}] * 10
    refused = cli("run", make_spec(rows, metrics), "--board", "榜")
    assert refused.code == 2 and "other items" in refused.err
    bare = make_spec(datasets={"sums": {"path": "sums.jsonl"}})
    assert cli("run", bare, "--model", f"good@{endpoint.url}", "--board", "榜").code == 0
    assert entries(cli)[0] == (1, "good", 100)


def test_history_marks_only_real_drops(held, cli):
    for right in (80, 77, 40):
        held({"m": first(right)})
    held({"m": first(1, 5)})
    other, line = cli("history", "m", "--json").json["lines"]
    found = [(point["change"], point["drop"]) for point in line["points"]]
    assert found == [(None, False), (-3, False), (-37, True)]
    assert len(other["points"]) == 1
    assert cli("history", "m").out.count("drop") == 1
    assert cli("history", "nobody").code == 2
    chart = environment().get_template("macros.html").module.history_chart(line)
    assert (chart.count("<circle"), chart.count("point drop")) == (3, 1)


def test_history_marks_a_slow_decline_once(held):
    for right in (80, 74, 68, 62, 60):
        held({"m": first(right)})
    [line] = scoreyard.history("m")["lines"]
    assert [point["drop"] for point in line["points"]] == [False, False, False, True, False]


def test_history_by_training_step(held):
    store = open_store()
    for step, right in ((200, 30), (100, 80)):
        run = runs.find_run(store, held({f"step-{step}": first(right)}))
        plan = runs.load_plan(store, run)
        plan.models[0].options |= {"step": step, "series": "微调"}
        runs.save_plan(store, run, plan)
    [line] = scoreyard.history("微调")["lines"]
    assert [(p["step"], p["drop"]) for p in line["points"]] == [(100, False), (200, True)]


def test_a_run_that_stopped_early_is_incomplete(cli, make_spec, endpoint):
    models = {name: endpoint.model(name, max_concurrency=4) for name in ("good", "half")}
    shown = cli("run", make_spec(3000, models=models, stop_when={"decided": True})).out
    assert "no allowance for the early stop" in shown
    cli("leaderboard", "create", "榜", "--from", "latest")
    assert [entry["complete"] for entry in scoreyard.leaderboard("榜")["entries"]] == [False] * 2
    assert "stopped early" in cli("leaderboard", "show", "榜").out
