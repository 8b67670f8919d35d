"""Named datasets, metrics and templates, and the uploaded files behind the datasets.

A run keeps its own copy of what it used, so nothing here can change a past run.
"""

import secrets
import time
from collections.abc import Mapping
from functools import partial
from typing import Any, BinaryIO, Literal

import msgspec
import sqlalchemy as sql

from scoreyard.core.records import encode
from scoreyard.store.database import Store
from scoreyard.store.schema import definitions, uploads
from scoreyard.store.unique import insert_new

Kind = Literal["dataset", "metric", "template"]
Entry = dict[str, Any]

_PART_BYTES = 2**20


def read_entries(store: Store, kind: Kind, name: str | None = None) -> dict[str, Entry]:
    """Return the definitions of one kind by name: all of them, or only the one named."""
    query = sql.select(definitions).filter_by(kind=kind).order_by(definitions.c.name)
    rows = store.rows(query if name is None else query.filter_by(name=name))
    return {
        row.name: {"name": row.name, "updated": row.updated, **msgspec.json.decode(row.body)}
        for row in rows
    }


def add_entry(store: Store, kind: Kind, name: str, body: Mapping[str, Any]) -> bool:
    """Store a new definition. Return False if the name is taken."""
    return insert_new(
        store, definitions, kind=kind, name=name, updated=time.time(), body=encode(body)
    )


def replace_entry(store: Store, kind: Kind, old: Entry, body: Mapping[str, Any] | None) -> bool:
    """Replace a definition, or delete it if `body` is None. False if `old` is out of date."""
    update = definitions.update().values(updated=time.time(), body=encode(body))
    statement = definitions.delete() if body is None else update
    with store.begin() as connection:
        unchanged = statement.filter_by(kind=kind, name=old["name"], updated=old["updated"])
        return bool(connection.execute(unchanged).rowcount)


def save_upload(store: Store, file: BinaryIO) -> str:
    """Store a file and return its id. Small transactions let runs go on writing meanwhile."""
    upload = secrets.token_hex(16)
    for part, content in enumerate(iter(partial(file.read, _PART_BYTES), b"")):
        with store.begin() as connection:
            store.insert(connection, uploads, [(upload, part, content)])
    return upload


def copy_upload(store: Store, upload: str, file: BinaryIO) -> None:
    """Write a stored file to `file`, in one query so that a deletion can't truncate it."""
    query = sql.select(uploads.c.content).filter_by(id=upload).order_by(uploads.c.part)
    with store.begin() as connection:
        file.writelines(connection.scalars(query.execution_options(yield_per=4)))


def drop_upload(store: Store, upload: str) -> None:
    """Delete a stored file."""
    with store.begin() as connection:
        connection.execute(uploads.delete().filter_by(id=upload))
