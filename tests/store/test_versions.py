"""A store of each released version opens whole, and the migrations end at today's schema.

To add a version, save a store that holds each kind of record as versions/REVISION.db.gz, and what
`snapshot` gives for it as versions/REVISION.json.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec.structs import replace

import scoreyard
from scoreyard.runs.plan.reuse import ReuseFinder
from scoreyard.store.database import open_store, upgrade
from scoreyard.store.keys import earlier_responses
from scoreyard.store.runs import find_run, load_plan
from scoreyard.store.schema import metadata, responses

VERSIONS = Path(__file__).with_name("versions")
RUNS = "judged", "labelled", "interrupted"


def snapshot():
    runs = {name: [scoreyard.report(name), list(scoreyard.items(name))] for name in RUNS}
    return json.loads(json.dumps({**runs, "board": scoreyard.leaderboard("board")}))


def holds(now, then):
    """Later versions may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then, strict=True))
    return now == (pytest.approx(then) if isinstance(then, float) else then)


def restore(path, home):
    home.mkdir()
    (home / "scoreyard.db").write_bytes(gzip.decompress(path.read_bytes()))


@pytest.mark.parametrize("path", sorted(VERSIONS.glob("*.db.gz")), ids=lambda path: path.name)
def test_a_stored_version_opens_whole_and_its_run_continues(path, home):
    restore(path, home)
    assert holds(snapshot(), json.loads(path.with_suffix("").with_suffix(".json").read_text()))
    assert scoreyard.resume("interrupted")["models"]["output"]["score"] == 50


def test_responses_from_before_the_table_of_keys_are_found_by_key(home):
    restore(VERSIONS / "0001.db.gz", home)
    store = open_store()
    run = find_run(store, "judged")
    plan = replace(load_plan(store, run), reuse=run.id)
    ReuseFinder(store, plan, None).index_sources()
    own = sql.select(responses.c.key).filter_by(run=run.number).where(responses.c.body.is_not(None))
    keys = [key for (key,) in store.rows(own)]
    assert keys and {row.key for row in earlier_responses(store, keys)} == set(keys)


def test_a_store_from_a_later_version_is_refused(home, cli):
    restore(VERSIONS / "0001.db.gz", home)
    with closing(sqlite3.connect(home / "scoreyard.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    outcome = cli("runs")
    assert outcome.code == 2 and "newer Scoreyard" in outcome.err


def test_the_migrations_build_todays_schema(each_store):
    with each_store.begin() as connection:
        metadata.drop_all(connection)
        connection.execute(sql.text("DROP TABLE alembic_version"))
        upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
