"""CSV and TSV, with whichever separator the spreadsheet's locale chose."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from scoreyard.core.errors import InputError
from scoreyard.data.cells.table import HEADER_SEARCH_ROWS, Cells, known_names, table_records
from scoreyard.data.layouts.columns import is_export
from scoreyard.data.limits import MAX_ROW_SIZE, row_too_large
from scoreyard.data.origins import at_line
from scoreyard.data.sources.local_file import LocalFile, Record

SUFFIXES = ("csv", "tsv", "tab", "txt")

_DELIMITERS = ",\t;|，"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')
# The apostrophe with which Scoreyard's exports keep a text from running as a formula.
_GUARD = re.compile(r"\A'(?=['\s]*[=+\-@＝＋－＠])")


def read(source: LocalFile) -> Iterator[Record]:
    """Stream the rows of a delimited text file, detecting the separator from its header."""
    with source.path.open("rb") as file:
        if file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise InputError(
                "{file} is a workbook. Rename it, or add `format: xlsx`.",
                code="misnamed_workbook",
                file=source.name,
            )
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_SIZE))
    lines = source.lines()
    top = list(islice(lines, 2 * HEADER_SEARCH_ROWS))
    delimiter = source.reading.delimiter
    if top and (hint := _EXCEL_HINT.fullmatch(top[0])):
        delimiter, top[0] = delimiter or hint[1], "\n"
    candidates = delimiter or ("\t" if ".tsv" in source.name.lower() else "") + _DELIMITERS
    headers = {each: _likeliest_header(top, each, source) for each in candidates}
    delimiter = max(headers, key=lambda each: _fitness(headers[each], source))
    # Only a header typed as `a, b` shows that leading spaces are not data, such as indentation.
    later_names = headers[delimiter][1:]
    spaced = bool(later_names) and all(
        name.startswith(" ") and not name.endswith(" ") for name in later_names
    )
    rows = _rows(chain(top, lines), delimiter, spaced, source)
    if is_export(headers[delimiter]):
        rows = ((number, [_GUARD.sub("", cell) for cell in cells]) for number, cells in rows)
    return table_records(rows, partial(at_line, source.name), source.reading)


def _likeliest_header(top: list[str], delimiter: str, source: LocalFile) -> list[str]:
    rows = []
    with suppress(csv.Error):
        for cells in csv.reader(top, delimiter=delimiter):
            rows.append(cells)
    return max(rows, key=lambda cells: _fitness(cells, source), default=[])


def _fitness(cells: list[str], source: LocalFile) -> tuple[int, int]:
    """Rank a separator by the known column names that it gives, else by giving short names."""
    known = known_names([cell.strip(' "') for cell in cells], source.reading)
    if known:
        return known, len(cells)
    return 0, len(cells) > 1 and all(len(cell) < 40 for cell in cells)


def _rows(lines: Iterable[str], delimiter: str, spaced: bool, source: LocalFile) -> Iterator[Cells]:
    quote = '"' if source.reading.quotes else None
    reader = csv.reader(
        lines, delimiter=delimiter, quotechar=quote, skipinitialspace=spaced, strict=True
    )
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        origin = at_line(source.name, number)
        if "field limit" in str(error):
            raise row_too_large(origin) from None
        raise InputError(
            "{place}: a cell opens with a quotation mark and does not end with one. Double the "
            "marks inside a quoted cell, or add `quotes: false` if no cell is quoted.",
            code="unclosed_quote",
            place=origin,
        ) from None
