"""A run as a file. Each format is one module with a `write(export, file)`."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.tuning import collecting_rarely
from scoreyard.reports.render.exports.source import Export
from scoreyard.reports.run.filters import ALL, Filter
from scoreyard.store.database import Store
from scoreyard.store.runs import Run

FORMATS = {
    "xlsx": "workbook",
    "csv": "delimited",
    "jsonl": "json_lines",
    "parquet": "parquet",
    "md": "markdown",
    "html": "page",
}
_REPORTS = "md", "html"


@collecting_rarely()
def export_run(
    store: Store, run: Run, path: Path, where: Filter = ALL, *, language: str = "en"
) -> dict[str, Any]:
    """The suffix chooses the format. Return the `path`, its `rows`, and `notes` for the user."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"There is no format {suffix!r} to export to. {suggest(suffix, FORMATS)}")
    if suffix in _REPORTS and where != ALL:
        raise InputError("A report covers the whole run. Filters apply to files of responses.")
    export = Export(store, run, where, language)
    with whole_file(path) as file:
        import_module(f"{__name__}.{FORMATS[suffix]}").write(export, file)
    notes = [f"{count:,} {note}" for note, count in export.notes.items()]
    return {"path": str(path), "rows": export.written, "notes": notes}


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Write beside the path, and take its place only when all is written."""
    draft = path.parent / f".scoreyard-{secrets.token_hex(4)}.part"
    try:
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
