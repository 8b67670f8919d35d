"""The tables. A change here needs a migration, and a stored sample in tests/store/versions."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    event,
    text,
    true,
)

REVISION = "0002"
PLACE = ("run", "dataset", "position", "model", "sample")
"""The columns that say which response a row is about."""

metadata = MetaData()


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _counter(name: str, kind: Any = BigInteger) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=text("0"))


def _coordinates(*names: str) -> list[Column[Any]]:
    # No foreign keys on the large tables: checking them would slow every write.
    return [Column(name, Integer, primary_key=True, autoincrement=False) for name in names]


def _partial_index(name: str, table: Table, columns: tuple[str, ...], condition: Any) -> None:
    # Naming a dialect here would import it, which is a tenth of a quick command's time.
    @event.listens_for(Index(name, *(table.c[each] for each in columns)), "before_create")
    def restrict(index: Index, connection: Any, **_: object) -> None:
        index.dialect_options[connection.dialect.name]["where"] = condition


runs = Table(
    "runs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    _required("name", Text),
    Column("fingerprint", Text, nullable=False, index=True),
    _required("status", Text),
    Column("message", Text),
    _required("created", Double),
    _required("updated", Double),
    Column("owner", Text),
    _required("stop_requested", Boolean),
    *map(_counter, ("total", "inferred", "done", "failed", "reused_responses", "reused_scores")),
    _required("plan", Text),
    Column("filed", BigInteger),  # What `inferred` was when its responses' keys were last indexed.
    sqlite_autoincrement=True,
)

participants = Table(
    "participants",
    metadata,
    Column("run", ForeignKey(runs.c.number), primary_key=True),
    Column("role", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("identity", Text, nullable=False, index=True),
    *map(_counter, ("calls", "retries", "input_tokens", "output_tokens")),
    _counter("seconds", Double),
    _counter("gpu_seconds", Double),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    _required("complete", Boolean),
    sqlite_autoincrement=True,
)

run_snapshots = Table(
    "run_snapshots",
    metadata,
    Column("run", ForeignKey(runs.c.number), primary_key=True),
    Column("snapshot", ForeignKey(snapshots.c.number), primary_key=True),
)

items = Table(
    "items",
    metadata,
    *_coordinates("snapshot", "position"),
    _required("number", Integer),
    Column("category", Text),
    Column("cluster", Text),
    _required("body", Text),
)

responses = Table(
    "responses",
    metadata,
    *_coordinates(*PLACE),
    Column("key", LargeBinary),
    _required("cut_off", Boolean),
    Column("seconds", Double),
    Column("error", Text),
    Column("body", Text),
)

response_keys = Table(
    "response_keys",
    metadata,
    Column("key", LargeBinary, primary_key=True),
    *_coordinates(*PLACE),
    sqlite_with_rowid=False,
)

scores = Table(
    "scores",
    metadata,
    *_coordinates(*PLACE, "metric"),
    Column("key", LargeBinary),
    Column("value", Double),
    Column("label", Text),
    Column("counts", Text),
    Column("error", Text),
    Column("steps", Text),
)

_partial_index(
    "ix_responses_cut_off", responses, ("run", "dataset", "model"), responses.c.cut_off == true()
)
_partial_index("ix_scores_failed", scores, PLACE, scores.c.value.is_(None))
_partial_index(
    "ix_items_category", items, ("snapshot", "category", "position"), items.c.category.is_not(None)
)

boards = Table(
    "boards",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _required("created", Double),
    _required("terms", Text),
    sqlite_autoincrement=True,
)

board_entries = Table(
    "board_entries",
    metadata,
    Column("board", ForeignKey(boards.c.number), primary_key=True),
    Column("run", ForeignKey(runs.c.number), primary_key=True),
    Column("model", Text, primary_key=True),
)

# A cache: a run's totals under some weights, good while the run still has that stamp.
standings = Table(
    "standings",
    metadata,
    Column("run", ForeignKey(runs.c.number), primary_key=True),
    Column("weights", Text, primary_key=True),
    _required("stamp", Text),
    _required("body", Text),
)

# What the service's users have named: datasets, metrics and templates.
definitions = Table(
    "shelf",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    _required("updated", Double),
    _required("body", Text),
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    *_coordinates("part"),
    _required("content", LargeBinary),
)

submissions = Table(
    "submissions",
    metadata,
    Column("run", ForeignKey(runs.c.number), primary_key=True),
    Column("key", Text, unique=True),
    Column("request", Text),
    _required("pending", Boolean),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    _required("role", Text),
    Column("digest", Text, nullable=False, unique=True),
    _required("created", Double),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    _required("token", Text),
    _required("expires", Double),
)

# A response that people are to label for one metric. Its ticket is all that they see of it.
review_tasks = Table(
    "review_tasks",
    metadata,
    Column("run", ForeignKey(runs.c.number), primary_key=True),
    *_coordinates("dataset", "metric", "position", "model", "sample"),
    Column("ticket", Text, nullable=False, unique=True),
    _required("missing", Integer),
    Index("ix_review_tasks_order", "run", "dataset", "metric", "ticket"),
)

# A response with the same score key as a task's. It gets that task's score, and none of its own.
review_twins = Table(
    "review_twins",
    metadata,
    Column("run", ForeignKey(runs.c.number), primary_key=True),
    *_coordinates("dataset", "metric", "position", "model", "sample"),
    Column("key", LargeBinary, nullable=False, index=True),
)

# With no label yet, a row holds the task for its labeller until `held_until`.
labels = Table(
    "labels",
    metadata,
    Column("ticket", Text, primary_key=True),
    Column("labeller", Text, primary_key=True),
    Column("run", ForeignKey(runs.c.number), nullable=False, index=True),
    Column("label", Text),
    Column("note", Text),
    Column("given", Double),
    Column("held_until", Double),
)
