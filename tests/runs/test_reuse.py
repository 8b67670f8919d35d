"""Reuse goes by content, never by name."""

import os

import pytest

from scoreyard.core.records import Response
from scoreyard.models.weights import model_files
from scoreyard.scoring import code_digest
from scoreyard.scoring.registry import metric_class
from scoreyard.store import schema
from scoreyard.store.database import open_store
from tests.endpoint import completion, failure, number_of, sums

pytestmark = pytest.mark.usefixtures("each_store")

JUDGED = {"quality": {"type": "judge_score", "judge": "big"}}


@pytest.fixture
def pinned(make_spec, endpoint):
    def make(rows=10, metrics=JUDGED, names=("half",), revision="v1", **spec):
        models = {name: endpoint.model(name, revision=revision) for name in names}
        judges = {"big": endpoint.model("judge", revision="v1")}
        return make_spec(rows, metrics, models=models, judges=judges, **spec)

    return make


@pytest.fixture
def calls(cli, endpoint):
    """Run a command. Return its candidates' calls, its judge's calls and its report."""

    def count(*arguments):
        endpoint.requests.clear()
        report = cli(*arguments, "--json").json
        return endpoint.calls() - endpoint.calls("judge"), endpoint.calls("judge"), report

    return count


def test_an_unpinned_endpoint_is_asked_again_unless_a_run_is_named(cli, calls, make_spec, endpoint):
    spec = make_spec(10, JUDGED, judges={"big": endpoint.model("judge")})
    *first, report = calls("run", spec)
    again = cli("run", spec)
    assert first == [10, 10] and endpoint.calls() == 40 and f"--reuse {report['run']}" in again.err
    *third, reused = calls("run", spec, "--reuse", report["run"])
    assert third == [0, 0] and reused["reused"] == {"responses": 10, "scores": 10}
    assert reused["models"]["half"]["score"] == report["models"]["half"]["score"]


def test_only_what_changed_is_run(cli, calls, pinned):
    first = calls("run", pinned())[2]
    *same, second = calls("run", pinned())
    assert same == [0, 0] and second["run"] != first["run"]
    assert cli("items", first["run"], "--json").out == cli("items", second["run"], "--json").out
    rows = sums(10)
    rows[4] = sums(1, start=77)[0]
    assert calls("run", pinned(rows[::-1]))[:2] == (1, 1)
    rows[5]["completion"] = "another"
    assert calls("run", pinned(rows))[:2] == (0, 1)
    assert calls("run", pinned(rows, names=("half", "good")))[:2] == (10, 10)
    assert calls("run", pinned(rows, {"q": {**JUDGED["quality"], "threshold": 1, "weight": 2}}))[
        :2
    ] == (0, 0)
    assert calls("run", pinned(rows, {"q": {**JUDGED["quality"], "range": [1, 5]}}))[:2] == (0, 10)
    assert calls("run", pinned(rows), "--fresh")[:2] == (10, 10)


@pytest.mark.parametrize(
    "change",
    [
        {"system_prompt": "Be brief."},
        {"generation": {"max_tokens": 9}},
        {"extra_body": {"enable_thinking": True}},
        {"revision": "v2"},
    ],
)
def test_a_changed_setting_asks_again(calls, pinned, change):
    calls("run", pinned())
    assert calls("run", pinned(**change))[0] == 10


def test_an_edited_reference_changes_the_score(calls, pinned):
    metrics = {"right": {"type": "number"}}
    assert calls("run", pinned(10, metrics))[2]["models"]["half"]["score"] == 50
    asked, _, report = calls(
        "run", pinned([{**r, "completion": "1000"} for r in sums(10)], metrics)
    )
    assert (asked, report["models"]["half"]["score"]) == (0, pytest.approx(10))


def test_errors_are_never_reused(calls, pinned, endpoint):
    async def behave(body, _):
        bad = {("half", 1): failure(400), ("judge", 2): failure(400)}
        return bad.get((body["model"], number_of(body)))

    endpoint.behave = behave
    assert calls("run", pinned())[2]["progress"]["failed"] == 2
    endpoint.behave = None
    assert calls("run", pinned())[:2] == (1, 2)


def test_a_score_is_not_reused_for_another_response(calls, make_spec, endpoint):
    spec = make_spec(4, JUDGED, judges={"big": endpoint.model("judge", revision="v1")})
    good = calls("run", spec)[2]

    async def changed_model(body, _):
        return completion("No idea.") if body["model"] == "half" else None

    endpoint.behave = changed_model
    assert calls("run", spec)[2]["models"]["half"]["score"] == pytest.approx(20)
    assert calls("run", spec, "--reuse", good["run"])[2]["models"]["half"][
        "score"
    ] == pytest.approx(60)


def test_rescoring_calls_no_candidate(calls, make_spec, endpoint):
    judges = {"big": endpoint.model("judge")}
    run = calls("run", make_spec(10, JUDGED, judges=judges), "--limit", 6)[2]["run"]
    *made, report = calls("rescore", run, "--metric", "number")
    assert made == [0, 0] and report["progress"] == {"total": 6, "done": 6, "failed": 0}
    assert list(report["models"]["half"]["datasets"]["sums"]["metrics"]) == ["quality", "number"]
    make_spec(
        10, {"quality": {**JUDGED["quality"], "rubric": "semantic_similarity"}}, judges=judges
    )
    assert calls("rescore", run)[:2] == (0, 6)


def test_repeated_rows_keep_their_own_responses(cli, calls, make_spec, endpoint):
    async def never_the_same(*_):
        return completion(str(endpoint.calls()))

    def outputs():
        return [item["output"] for item in cli("items", "latest", "--json").lines]

    endpoint.behave = never_the_same
    run, before = calls("run", make_spec(sums(1) * 4, max_concurrency=1))[2]["run"], outputs()
    make_spec([{**sums(1)[0], "completion": "2"}] * 4)
    assert calls("rescore", run)[2]["models"]["half"]["score"] == 25
    assert outputs() == before == ["1", "2", "3", "4"]


def test_two_entries_for_one_model_keep_their_own_responses(cli, calls, make_spec, endpoint):
    async def right_at_first(*_):
        return None if endpoint.calls() == 1 else completion("No idea.")

    def scores(*command):
        return [model["score"] for model in calls(*command)[2]["models"].values()]

    endpoint.behave = right_at_first
    models = {name: endpoint.model("good", max_concurrency=1) for name in "ab"}
    assert scores("run", make_spec(1, models=models)) == scores("rescore", "latest") == [100, 0]
    edited = make_spec([{**sums(1)[0], "note": 1}], models=dict(reversed(models.items())))
    assert scores("run", edited, "--reuse", "latest") == [0, 100]


def test_scores_from_a_users_code_are_always_worked_out_again(calls, pinned, tmp_path):
    source = f"def score(output): return float(open({str(tmp_path / 'value')!r}).read())"
    (tmp_path / "own.py").write_text(source)
    spec = pinned(2, {"own": {"type": "python", "file": "own.py"}})
    for value, command in enumerate([("run", spec), ("run", spec), ("rescore", "latest")]):
        (tmp_path / "value").write_text(str(value / 2))
        assert calls(*command)[2]["models"]["half"]["score"] == 50 * value


def test_a_fresh_rescoring_asks_the_judge_again(calls, pinned):
    calls("run", pinned())
    assert calls("rescore", "latest", "--fresh")[:2] == (0, 10)


def test_rescoring_an_edited_prompt_fails_that_item(calls, make_spec):
    run = calls("run", make_spec(3))[2]["run"]
    make_spec(sums(3, start=1))
    asked, _, report = calls("rescore", run)
    assert (asked, report["progress"]) == (0, {"total": 3, "done": 2, "failed": 1})


def test_a_deleted_run_leaves_the_runs_that_reused_it_whole(cli, calls, pinned):
    first, second = (calls("run", pinned())[2]["run"] for _ in range(2))
    before = cli("items", second, "--json").out
    assert (cli("delete", "latest").code, cli("delete", first).code) == (2, 0)
    assert [run["run"] for run in cli("runs", "--json").json] == [second]
    assert cli("items", second, "--json").out == before


def test_a_checkpoint_overwritten_in_place_is_a_new_model(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    path = tmp_path / "model.safetensors"
    with path.open("wb") as file:
        file.truncate(2**26 + 1)  # Large enough for its digest to be remembered.
    before, times = model_files.fingerprint(str(tmp_path)), path.stat()
    (tmp_path / "optimizer.pt").write_text("not part of the model")
    assert model_files.fingerprint(str(tmp_path)) == before
    with path.open("r+b") as file:
        file.seek(2**25)
        file.write(b"1")
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert model_files.fingerprint(str(tmp_path)) != before


def test_a_run_that_never_reached_its_end_is_reused_row_by_row(calls, pinned, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("scoreyard.runs.execution.index_keys", lambda *_: None)
        calls("run", pinned(10))
    assert calls("run", pinned(sums(12)[::-1]))[:2] == (2, 2)


def test_a_wholly_reused_run_stands_in_for_its_deleted_source(cli, calls, pinned):
    first = calls("run", pinned(10))[2]["run"]
    calls("run", pinned(10))
    assert cli("delete", first).code == 0
    assert calls("run", pinned(sums(12)[::-1]))[:2] == (2, 2)


@pytest.fixture
def change_code(monkeypatch):
    """Stand in for an upgrade that alters the metrics' code and leaves their `version` alone."""
    return lambda: monkeypatch.setattr(code_digest, "module_digest", lambda _: "changed")


def test_changed_scoring_code_scores_again_and_still_compares(cli, calls, pinned, change_code):
    first = calls("run", pinned())[2]
    change_code()
    *made, second = calls("run", pinned())
    assert made == [0, 10] and second["reused"] == {"responses": 10, "scores": 0}
    assert calls("run", pinned())[:2] == (0, 0)
    assert cli("compare", first["run"], second["run"]).code == 0


def interrupt_after(count):
    """Leave the stored run as if it had been stopped there, with wrong scores that show."""
    with open_store().begin() as connection:
        connection.execute(schema.scores.delete().where(schema.scores.c.position >= count))
        connection.execute(schema.scores.update().filter_by(metric=0).values(value=0))
        connection.execute(schema.runs.update().values(status="stopped", done=count))


@pytest.mark.parametrize("command", ["run", "resume"])
def test_an_interrupted_run_redoes_only_free_scores(calls, pinned, change_code, command):
    spec = pinned(metrics={"right": {"type": "number"}, **JUDGED})
    first = calls("run", spec)[2]
    interrupt_after(6)
    change_code()
    *made, report = calls(command, spec if command == "run" else first["run"])
    assert made == [0, 4] and (report["run"], report["status"]) == (first["run"], "completed")
    assert report["models"]["half"]["score"] == first["models"]["half"]["score"]
    assert calls("run", spec)[:2] == (0, 6)


def test_a_run_resumed_on_a_new_version_is_of_it(cli, calls, pinned, change_code, monkeypatch):
    run = calls("run", pinned())[2]["run"]
    interrupt_after(6)
    change_code()
    monkeypatch.setattr(metric_class("judge_score"), "version", 99)
    assert calls("resume", run)[:2] == (0, 10)
    assert cli("compare", run, calls("run", pinned())[2]["run"]).code == 0


def test_stored_outputs_are_read_again_by_a_changed_parser(cli, make_spec, monkeypatch):
    rows = [{"prompt": "Q", "completion": "a", "output": text} for text in ("a", "a<end>")]
    spec = make_spec(rows, {"same": {"type": "match"}}, models={})
    assert cli("run", spec, "--json").json["models"]["output"]["score"] == 50
    monkeypatch.setattr("scoreyard.runs.plan.planner.module_digest", lambda _: "changed")
    monkeypatch.setattr("scoreyard.solvers.stored.split_response", lambda text: Response(text[0]))
    report = cli("run", spec, "--json").json
    assert (report["models"]["output"]["score"], report["reused"]["responses"]) == (100, 1)


def test_a_retry_keeps_older_scores_but_passes_none_of_them_on(calls, pinned, change_code):
    run = calls("run", pinned())[2]["run"]
    with open_store().begin() as connection:
        connection.execute(schema.scores.update().filter_by(position=0).values(value=None))
        connection.execute(schema.runs.update().values(done=9, failed=1))
    change_code()
    assert calls("retry", run)[:2] == (0, 1)
    assert calls("run", pinned())[:2] == (0, 9)
