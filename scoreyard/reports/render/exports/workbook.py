"""An Excel workbook: the responses, a summary, and the rest of any text too long for a cell."""

import tempfile
from collections.abc import Sequence
from typing import Any, BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from scoreyard.core.errors import InputError
from scoreyard.core.phrases import in_language
from scoreyard.reports.render.exports.source import Export
from scoreyard.reports.render.report_tables import all_tables, headline, notes
from scoreyard.reports.render.tables import Cell, NumberCell

MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_576, 16_384, 32_767
_PIECE = 16_000  # Excel counts an emoji as two characters.
_WIDE = {"prompt", "completion", "references", "output", "reasoning", "text"}
_CONTINUED = "…[continued in the sheet Long text]"
_SPLIT = (
    "texts are too long for a cell, and go on in the sheet Long text. "
    "To read them back whole, export to .jsonl."
)
_MORE_SHEETS = "rows did not fit the sheet Items, and go on in the sheets after it."


def too_long(text: str) -> bool:
    """Return whether a text is over the limit of an Excel cell."""
    return len(text) > _PIECE and len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL


class _Sheets:
    """A table that opens another sheet whenever one is full."""

    def __init__(self, book: Any, name: str, header: Sequence[str]) -> None:
        self._book, self._name, self._header = book, name, header
        self._bold, self._count, self._row = book.add_format({"bold": True}), 0, MOST_ROWS
        self._sheet: Any = None

    def open(self) -> None:
        self._count += 1
        sheet = self._book.add_worksheet(self._name + f" {self._count}" * (self._count > 1))
        self._sheet, self._row = sheet, 0
        for column, name in enumerate(self._header):
            sheet.set_column(column, column, 50 if name in _WIDE else max(len(name) + 4, 12))
        if not self._header:
            sheet.set_column(0, 12, 18)
        else:
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, MOST_ROWS - 1, len(self._header) - 1)
            self.add(self._header, bold=True)

    def add(self, cells: Sequence[Any], bold: bool = False) -> None:
        if self._row == MOST_ROWS:
            self.open()
        sheet, style = self._sheet, self._bold if bold else None
        for column, cell in enumerate(cells):
            if cell is None or cell == "":
                continue
            if isinstance(cell, bool):
                sheet.write_boolean(self._row, column, cell)
            elif isinstance(cell, NumberCell):
                shown = self._book.add_format({"num_format": cell.excel_format()})
                sheet.write_number(self._row, column, cell.value, shown)
            elif not isinstance(cell, str):
                sheet.write_number(self._row, column, cell)
            elif cell.startswith("<r>") and cell.endswith("</r>"):
                # XlsxWriter would take it for its own markup, and not escape it.
                sheet.write_rich_string(self._row, column, cell[0], cell[1], cell[2:])
            else:
                sheet.write_string(self._row, column, cell, style)
        self._row += 1


def write(export: Export, file: BinaryIO) -> None:
    """Write the sheets `Items` and `Summary`, and `Long text` if any text needs it."""
    if len(export.columns) > _MOST_COLUMNS:
        raise InputError("The data has more columns than Excel has. Export to .jsonl instead.")
    try:
        with tempfile.TemporaryDirectory() as folder:
            book = Workbook(file, {"constant_memory": True, "use_zip64": True, "tmpdir": folder})
            _write_items(export, book)
            _write_summary(export, book)
            book.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _write_items(export: Export, book: Any) -> None:
    names = list(export.columns)
    items = _Sheets(book, "Items", names)
    rest = _Sheets(book, "Long text", [*names[:4], "column", "part", "text"])
    items.open()
    for row in export.flat_rows():
        for column, cell in enumerate(row):
            if isinstance(cell, str) and too_long(cell):
                export.notes[_SPLIT] += 1
                row[column] = cell[:_PIECE] + _CONTINUED
                for part, start in enumerate(range(_PIECE, len(cell), _PIECE), 2):
                    rest.add([*row[:4], names[column], part, cell[start : start + _PIECE]])
        items.add(row)
    if export.written >= MOST_ROWS:
        export.notes[_MORE_SHEETS] = export.written + 1 - MOST_ROWS


def _write_summary(export: Export, book: Any) -> None:
    report, summary = export.report(), _Sheets(book, "Summary", ())
    language = export.language
    summary.add([in_language(headline(report), language)], bold=True)
    for table in all_tables(report):
        summary.add([in_language(table.title, language)], bold=True)
        summary.add([column.heading(language) for column in table.columns], bold=True)
        for row in table.cells():
            summary.add([cell if _is_number(cell) else cell.text(language) for cell in row])
        summary.add([])
    for note in notes(report):
        summary.add([in_language(note, language)])


def _is_number(cell: Cell) -> bool:
    return isinstance(cell, NumberCell) and cell.value is not None
