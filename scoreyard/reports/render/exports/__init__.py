"""A run as a file. Each format is one module with a `write(export, file)`.

May use the tables of `render`, and `run` and `compare`.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.translation import LANGUAGES
from scoreyard.core.tuning import collecting_rarely
from scoreyard.reports.render.exports.source import Export
from scoreyard.reports.results import ExportResult
from scoreyard.store.database import Store
from scoreyard.store.queries.filters import ALL, Filter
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
) -> ExportResult:
    """Write a run to a file in the format that its suffix names, with tables in `language`."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"There is no format {suffix!r} to export to. {suggest(suffix, FORMATS)}")
    if language not in LANGUAGES:
        raise InputError(f"There is no language {language!r}. {suggest(language, LANGUAGES)}")
    if suffix in _REPORTS and where != ALL:
        raise InputError("A report covers the whole run. Filters apply to files of responses.")
    export = Export(store, run, where, language)
    with whole_file(path) as file:
        import_module(f"{__name__}.{FORMATS[suffix]}").write(export, file)
    notes = [f"{count:,} {note}" for note, count in export.notes.items()]
    return {"path": str(path), "rows": export.written, "notes": notes}


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file, which replaces `path` only once it is completely written."""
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
