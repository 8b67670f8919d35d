"""A file's sheets, columns and first rows, found even if it can't be read as a dataset yet."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from scoreyard.core.errors import InputError
from scoreyard.data.cells.sheet_markup import check_archive
from scoreyard.data.formats import read_records, suffix_of, workbook
from scoreyard.data.layouts.columns import assign_roles
from scoreyard.data.sources.local_file import LocalFile
from scoreyard.spec.base import validate
from scoreyard.spec.dataset import ReadOptions
from scoreyard.spec.prompt_template import as_text
from scoreyard.web.config import Config

_ROWS, _CHARACTERS = 5, 200


@dataclass
class Outline:
    """What the upload form shows of a file. `roles` maps each detected role to its column."""

    sheets: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)


def read_outline(_: Config, path: Path, name: str, settings: dict[str, Any]) -> Outline:
    """Outline a file, in a `RequestPool`. At an error it returns what it has found so far."""
    outline = Outline()
    with suppress(InputError, CalamineError):
        reading = {key: value for key, value in settings.items() if key in ReadOptions.model_fields}
        source = LocalFile(path, name, validate(ReadOptions, reading, name))
        if suffix_of(name) in workbook.SUFFIXES:
            check_archive(source)
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
                sheets = book.sheets_metadata
                outline.sheets = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
        rows = [fields for _, fields in islice(read_records(source), _ROWS)]
        outline.columns = columns = list(dict.fromkeys(column for row in rows for column in row))
        outline.rows = [[as_text(row.get(c))[:_CHARACTERS] for c in columns] for row in rows]
        outline.roles = assign_roles(columns, source.reading.columns, strict=False).roles
    return outline
