import pytest

from scoreyard import InputError
from scoreyard.reports.run import items
from scoreyard.store.database import open_store
from scoreyard.store.queries.filters import Filter
from scoreyard.store.runs import find_run


def test_filters(held, cli):
    run = held({"a": [1, 1, 0, 0], "b": [1, 0, 1, 0]})

    def found(*options):
        return [f"{r['model']}{r['index']}" for r in cli("items", run, "--json", *options).lines]

    assert found("--limit", 3) == ["a0", "b0", "a1"]
    assert found("--model", "b", "--passed") == ["b0", "b2"]
    assert found("--not-passed", "--category", "乙") == ["b1", "a3", "b3"]
    assert found("--search", "Q2") == found("--index", 2) == ["a2", "b2"]
    assert found("--search", "prompt") == found("--search", "%") == found("--cut-off") == []
    assert cli("items", run, "--model", "c").code == 2


def test_failed_is_not_the_same_as_not_passed(flaky, cli):
    def count(*options):
        return len(cli("items", flaky, "--json", *options).lines)

    assert [count(flag) for flag in ("--failed", "--not-failed", "--not-passed")] == [7, 33, 6]
    assert "right: unscored: " in cli("items", flaky, "--failed").out


def test_readable_form_shows_steps_and_disarms_escapes(held, cli):
    rows = [{"prompt": "多少", "completion": "4", "output": '\x1b[2J说"好"\n答案是 4'}]
    run = held(rows=rows, metrics={"right": {"type": "number"}})
    shown = cli("items", run, "--search", '说"好"').out
    steps = cli("items", run, "--json").json["metrics"]["right"]["steps"]
    assert "right: 1, passed" in shown
    assert "\x1b" not in shown
    assert steps and all(f"    {step}:" in shown for step in steps)


@pytest.mark.parametrize("seconds", [None, 1e-9])
@pytest.mark.parametrize("where", [Filter(), Filter(passed=False), Filter(search="q1")])
def test_pages_hold_each_match_once(held, monkeypatch, where, seconds):
    store = open_store()
    run = find_run(store, held({"a": [n % 3 for n in range(25)], "b": [1] * 25}))
    whole = list(items.list_items(store, run, where))
    monkeypatch.setattr(items, "_RESPONSES_A_SEARCH", 14)
    found, page = [], {"next": "0-0-0-0"}
    while page["next"]:
        page = items.page_items(store, run, where, cursor=page["next"], limit=3, seconds=seconds)
        assert len(page["items"]) <= 3
        found += page["items"]
    assert whole and found == whole
    with pytest.raises(InputError):
        items.page_items(store, run, cursor="x")
