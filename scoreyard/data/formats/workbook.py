"""Excel workbooks."""

import datetime
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from scoreyard.core.errors import InputError, suggest
from scoreyard.data.cells.table import HEADER_SEARCH_ROWS, Cells, known_names, table_records
from scoreyard.data.cells.values import plain
from scoreyard.data.layouts.columns import is_export
from scoreyard.data.limits import MAX_ROW_SIZE, row_too_large
from scoreyard.data.origins import at_row, in_sheet
from scoreyard.data.sources.local_file import LocalFile, Record

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

    from scoreyard.data.cells.sheet_markup import Markup

SUFFIXES = ("xlsx", "xlsm", "xls")

_DATE_PART = re.compile(r"y+|m+|d+|h+|s+")
_DATE_FIELDS = {"y": "year", "m": "month", "d": "day", "h": "hour", "s": "second"}


def read(source: LocalFile) -> Iterator[Record]:
    """Stream the rows of the chosen sheet, or of the only visible sheet that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    from scoreyard.data.cells.sheet_markup import check_archive, read_markup

    check_archive(source)
    filled = []
    try:
        # Given a file instead of a path, calamine goes by content, whatever the suffix.
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
                and sheet.visible == SheetVisibleEnum.Visible
            ]
            if (wanted := source.reading.sheet) is not None:
                if wanted not in book.sheet_names:
                    hint = suggest(wanted, book.sheet_names)
                    raise InputError(
                        "{file} has no sheet {sheet!r}. {hint}",
                        code="no_sheet",
                        file=source.name,
                        sheet=wanted,
                        hint=hint,
                    )
                names = [wanted]
            for name in names:
                markup = read_markup(source, name)
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                if sheet.height:
                    filled.append((sheet, markup))
    except CalamineError as error:
        raise InputError(
            "Cannot read {file} as a workbook: {reason}. Save it again as .xlsx, without a "
            "password.",
            code="broken_workbook",
            file=source.name,
            reason=str(error),
        ) from None
    tables = [each for each in filled if not _is_note(each[0], source)] or filled
    if exported := [each for each in tables if is_export(each[0].to_python(nrows=1)[0])]:
        if "Long text" in book.sheet_names:
            raise InputError(
                "{file} has texts that were cut to fit their cells. Export to .jsonl.",
                code="truncated_export",
                file=source.name,
            )
        tables = exported
    if len(tables) > 1:
        names = [sheet.name for sheet, _ in tables]
        raise InputError(
            "{file} has several sheets with data: {sheets}. Choose one, as in `sheet: {first}`.",
            code="several_sheets",
            file=source.name,
            sheets=", ".join(names),
            first=names[0],
        )
    for sheet, markup in tables:
        place = partial(at_row, in_sheet(source.name, wanted) if wanted else source.name)
        if markup.uncomputed:
            row, column = markup.uncomputed
            raise InputError(
                "{place}: the formula in column {column} has no stored value. Open the workbook "
                "in Excel or WPS and save it, so that it is calculated.",
                code="uncalculated_formula",
                place=place(row + 1),
                column=column + 1,
            )
        yield from table_records(_rows(sheet, markup, place), place, source.reading)


def _is_note(sheet: CalamineSheet, source: LocalFile) -> bool:
    """Whether a sheet is no table: it has one row, or one column with no known header."""
    if sheet.height == 1 or sheet.width > 1:
        return sheet.height == 1
    top = [row[0] for row in sheet.to_python(nrows=HEADER_SEARCH_ROWS)]
    return not known_names(top, source.reading)


def _rows(sheet: CalamineSheet, markup: Markup, place: Callable[[int], str]) -> Iterator[Cells]:
    from python_calamine import CellError

    left = sheet.start[1] if sheet.start else 0
    # A cell merged downwards, such as a category, belongs to each of its rows.
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
        merged.setdefault(top, []).append((column - left, bottom))
    carried: dict[int, tuple[int, Any]] = {}
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for row, stored in enumerate(rows):
        cells, size = [], 0
        for column, cell in enumerate(stored, left):
            if isinstance(cell, str):
                size += len(cell)
                cells.append(cell.replace("\r\n", "\n"))
            elif isinstance(cell, CellError):
                raise InputError(
                    "{place}: column {column} holds the error {value}. Mend the formula, or put "
                    "an apostrophe before text that starts with = or -.",
                    code="cell_error",
                    place=place(row + 1),
                    column=column + 1,
                    value=cell.value,
                )
            elif isinstance(cell, float):
                cells.append(_shown(cell, markup.number_formats.get((row, column), "")))
            else:
                cells.append(_shown_date(cell, markup.number_formats.get((row, column), "")))
        if size > MAX_ROW_SIZE:
            raise row_too_large(place(row + 1))
        if any(cell != "" for cell in cells):
            for column, (bottom, value) in carried.items():
                if row <= bottom:
                    cells[column] = value
        for column, bottom in merged.get(row, []):
            if 0 <= column < len(cells):
                carried[column] = bottom, cells[column]
        yield row + 1, cells


def _shown(number: float, number_format: str) -> Any:
    """Return what was typed: 15 digits as in Excel, with a format's % sign or leading zeros."""
    if number_format.endswith("%"):
        return f"{_shown(number * 100, '')}%"
    # A whole number that a program stored, such as a 16-digit id, has no rounding noise to drop.
    value = plain(number if number.is_integer() else float(f"{number:.15g}"))
    return str(value).zfill(len(number_format)) if number_format.startswith("00") else value


def _shown_date(cell: Any, number_format: str) -> Any:
    """Excel turns a typed 9:30 or 1月2日 into a time or a date, with a format that shows it so."""
    timed = ":" in number_format
    if not (isinstance(cell, datetime.time) if timed else isinstance(cell, datetime.date)):
        return plain(cell)
    fields = _DATE_FIELDS | {"m": "minute"} if timed else _DATE_FIELDS
    text, parts = _DATE_PART.subn(
        lambda part: str(getattr(cell, fields[part[0][0]])).zfill(len(part[0])), number_format
    )
    return text if parts else plain(cell)
