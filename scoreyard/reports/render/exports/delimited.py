"""CSV that Excel opens as UTF-8 in any locale, and in which no text is a formula."""

import codecs
import csv
import re
from itertools import chain
from typing import Any, BinaryIO

from scoreyard.reports.render.exports.source import Export
from scoreyard.reports.render.exports.workbook import MOST_ROWS, too_long

# Apostrophes count too, so that taking one off always gives the text back.
_FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?", re.ASCII)
_GUARDED = "cells start with an apostrophe, to keep spreadsheets from running them as formulas."
_TOO_LONG = "cells are longer than Excel shows. Export to .xlsx to read them there."
_TOO_MANY = "rows lie beyond Excel's last. Export to .xlsx to read them there."


def write(export: Export, file: BinaryIO) -> None:
    """Write a row of column names, and a row for each response."""
    file.write(codecs.BOM_UTF8)
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    for row in chain([list(export.columns)], export.flat_rows()):
        writer.writerow([_cell(export, cell) for cell in row])
    if export.written >= MOST_ROWS:
        export.notes[_TOO_MANY] = export.written + 1 - MOST_ROWS


def _cell(export: Export, cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if too_long(cell):
        export.notes[_TOO_LONG] += 1
    if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        export.notes[_GUARDED] += 1
        return f"'{cell}"
    return cell
