"""Opens the store, bringing its schema up to date."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError

from scoreyard.core.errors import InputError, RunStoppedError
from scoreyard.core.home import home, home_path
from scoreyard.store.schema import REVISION, metadata

URL_VARIABLE = "SCOREYARD_DATABASE_URL"
_LOCK_WAIT_SECONDS = 120
_MIGRATION_LOCK = 0x5C03E
_ROWS_A_STATEMENT = (32, 1)

_version = sql.Table(
    "alembic_version", sql.MetaData(), sql.Column("version_num", sql.String(32), primary_key=True)
)

Connection = sql.Connection


class StoreError(RunStoppedError):
    """The database failed: its disk is full, or its server is gone."""


class Store:
    """The database of runs and results, SQLite or PostgreSQL. Opening it migrates it."""

    def __init__(self, url: sql.URL) -> None:
        self.sqlite = url.get_backend_name() == "sqlite"
        self.place = url.database if self.sqlite else url.set(query={}).render_as_string()
        if self.sqlite:
            self.engine = sql.create_engine(
                url, connect_args={"timeout": _LOCK_WAIT_SECONDS}, max_overflow=-1
            )
            sql.event.listen(self.engine, "connect", _tune_sqlite)
        else:
            self.engine = sql.create_engine(
                url, connect_args={"connect_timeout": 10}, pool_pre_ping=True, max_overflow=64
            )
        try:
            self._migrate()
        except StoreError as error:
            raise InputError(str(error)) from None

    @contextmanager
    def begin(self) -> Iterator[sql.Connection]:
        """One transaction. Keep those that write short: in SQLite they take turns."""
        try:
            with self.engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            reason = str(error.orig).strip().splitlines()[0]
            raise StoreError(f"The store at {self.place} failed: {reason}.") from None

    def rows(self, query: sql.Executable) -> Sequence[Any]:
        """Run a query in a transaction of its own, and return all its rows."""
        with self.begin() as connection:
            return connection.execute(query).all()

    def insert(
        self,
        connection: sql.Connection,
        table: sql.Table,
        rows: list[tuple[Any, ...]],
        *,
        skip_existing: bool = False,
    ) -> None:
        """Insert rows given in the table's column order, sparing SQLAlchemy's work on each."""
        marks = f"({','.join(['?' if self.sqlite else '%s'] * len(table.columns))})"
        ending = " ON CONFLICT DO NOTHING" if skip_existing else ""
        # A statement costs more than a row, and the driver caches statements by their text.
        for size in _ROWS_A_STATEMENT:
            if whole := len(rows) - len(rows) % size:
                groups = [tuple(chain(*rows[n : n + size])) for n in range(0, whole, size)]
                statement = f"INSERT INTO {table.name} VALUES {','.join([marks] * size)}{ending}"
                connection.exec_driver_sql(statement, groups)
                rows = rows[whole:]

    def _migrate(self) -> None:
        with self.begin() as connection:
            if _revision(connection) == REVISION:
                return
        with ExitStack() as locks, self.begin() as connection:
            if self.sqlite:
                fcntl.flock(
                    locks.enter_context(Path(f"{self.place}.lock").open("w")), fcntl.LOCK_EX
                )
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            if _revision(connection) is None:
                # The same as running every migration, without the time that Alembic takes to load.
                metadata.create_all(connection, checkfirst=False)
                _version.create(connection)
                connection.execute(_version.insert().values(version_num=REVISION))
            else:
                upgrade(connection)


def upgrade(connection: sql.Connection) -> None:
    """Run the migrations that the database lacks. Raise InputError if it is a newer one."""
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "scoreyard.store:migrations")
    try:
        command.upgrade(settings, REVISION)
    except util.CommandError:
        raise InputError("The store was written by a newer Scoreyard. Upgrade this one.") from None


def _revision(connection: sql.Connection) -> str | None:
    if not sql.inspect(connection).has_table(_version.name):
        return None
    return str(connection.scalar(sql.select(_version.c.version_num)))


def _tune_sqlite(connection: Any, _: object) -> None:
    # With a write-ahead log, a commit survives any end of the process without waiting for the disk.
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA wal_autocheckpoint = 8000")
    connection.execute("PRAGMA cache_size = -16000")


def open_store() -> Store:
    """Open the store that the environment names."""
    if not (address := os.environ.get(URL_VARIABLE)):
        _refuse_temporary_disk()
        return _open(sql.URL.create("sqlite", database=str(home() / "scoreyard.db")))
    try:
        url = sql.make_url(address)
    except ArgumentError, ValueError:
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(f"{URL_VARIABLE} should look like postgresql://user@host/database.")
    try:
        return _open(url.set(drivername="postgresql+psycopg"))
    except ImportError:
        raise InputError("PostgreSQL needs the `postgres` extra of Scoreyard.") from None


_open = cache(Store)


def _refuse_temporary_disk() -> None:
    fix = f"Set SCOREYARD_HOME to an absolute path on a lasting disk, or set {URL_VARIABLE}."
    if "runtime_resources" in home_path().parts:
        raise InputError(f"Results would be lost with this Ray job's temporary folder. {fix}")
    if "KUBERNETES_SERVICE_HOST" in os.environ and not os.environ.get("SCOREYARD_HOME"):
        raise InputError(f"Results would be lost with this pod's disk. {fix}")
