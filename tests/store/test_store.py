"""The store's own promises, on SQLite and on PostgreSQL."""

import time

import pytest
import sqlalchemy as sql

import scoreyard
from scoreyard.core.errors import RunStoppedError
from scoreyard.core.results import ResultRows
from scoreyard.runs.plan.planner import prepare
from scoreyard.spec.run import load_spec
from scoreyard.store import runs, schema
from scoreyard.store.owner import SILENCE_SECONDS
from scoreyard.store.results import record
from tests.endpoint import sums


def count(store, table):
    return store.rows(sql.select(sql.func.count()).select_from(table))[0][0]


def test_any_text_comes_back_as_it_went_in(each_store, make_spec):
    texts = ["'); DROP TABLE runs; --", "100% of %s and ? and :name", "中文 😀", "a\0b", "\\"]
    rows = [{"prompt": t, "completion": t, "output": t, "category": t} for t in texts]
    report = scoreyard.run(make_spec(rows, {texts[1]: {"type": "match"}}, models={}, name=texts[0]))
    assert report["models"]["output"]["score"] == 100
    assert [item["output"] for item in scoreyard.items(texts[0])] == texts


def test_simultaneous_runs_share_a_new_store(each_store, make_spec, launch):
    spec = make_spec(1500)
    commands = [launch("run", spec, "--json") for _ in range(3)]
    reports = [command.wait().json for command in commands]
    assert [report["models"]["half"]["score"] for report in reports] == [50] * 3
    assert (count(each_store, schema.scores), count(each_store, schema.items)) == (4500, 1500)


def test_deleting_runs_leaves_nothing_behind(each_store, make_spec, cli):
    first, second = (scoreyard.run(make_spec(20))["run"] for _ in range(2))
    cli("delete", first)
    assert (count(each_store, schema.scores), count(each_store, schema.items)) == (20, 20)
    cli("delete", second)
    assert not any(count(each_store, table) for table in schema.metadata.sorted_tables)


def test_a_silent_driver_is_replaced_once_and_then_shut_out(each_store, make_spec):
    stale = runs.create_run(each_store, prepare(load_spec(make_spec(sums(1)))).plan)
    assert not runs.take_over(each_store, runs.find_run(each_store, stale.id))
    runs.update_run(each_store, stale, updated=time.time() - SILENCE_SECONDS - 1)
    first, second = (runs.find_run(each_store, stale.id) for _ in range(2))
    assert first.status == "stopped"
    assert (runs.take_over(each_store, first), runs.take_over(each_store, second)) == (True, False)
    with pytest.raises(RunStoppedError, match="taken this run over"):
        record(each_store, stale, [ResultRows(inferred=1)], {})
    assert runs.find_run(each_store, stale.id).inferred == 0


def test_a_driver_that_died_on_another_machine_is_waited_for(each_store, make_spec, cli):
    dead = runs.create_run(each_store, prepare(load_spec(spec := make_spec())).plan)
    runs.update_run(
        each_store, dead, owner="elsewhere 1 1 a", updated=time.time() - SILENCE_SECONDS + 1
    )
    assert cli("run", spec, "--json").json["run"] == dead.id


def test_a_store_that_cannot_be_opened_is_named_without_its_password(cli, monkeypatch, home):
    monkeypatch.setenv("SCOREYARD_DATABASE_URL", "postgresql://me:hush@127.0.0.1:1/scores")
    outcome = cli("runs")
    assert outcome.code == 2 and "127.0.0.1:1/scores" in outcome.err and "hush" not in outcome.err
    monkeypatch.delenv("SCOREYARD_DATABASE_URL")
    home.mkdir()
    (home / "scoreyard.db").write_text("not a database, but long enough to be read as one")
    assert cli("runs").code == 2
