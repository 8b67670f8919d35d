"""Rows of cells as records: finds the header, and passes over what is not data."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.data.layouts.columns import is_known
from scoreyard.data.sources.local_file import Record
from scoreyard.spec.dataset import ReadOptions
from scoreyard.spec.prompt_template import as_text

Cells = tuple[int, list[Any]]
"""A row's number in its file, and its cells. A blank cell is an empty string."""

HEADER_SEARCH_ROWS = 30


def known_names(cells: Sequence[Any], reading: ReadOptions) -> int:
    """Count the distinct cells that are recognised column names, such as `prompt`."""
    return len({cell for cell in cells if isinstance(cell, str) and is_known(cell, reading)})


def table_records(
    rows: Iterator[Cells], place: Callable[[int], str], reading: ReadOptions
) -> Iterator[Record]:
    """Yield the rows below the header as records. `place` gives a row number's origin."""
    rows = (row for row in rows if any(map(_is_filled, row[1])))
    if isinstance(reading.header, list):
        header, header_number = reading.header, 0
    else:
        top = list(islice(rows, HEADER_SEARCH_ROWS + (reading.header or 0)))
        if not top:
            return
        position = _header_position(top, place, reading)
        header_number, header = top[position]
        rows = chain(top[position + 1 :], rows)
    names = [as_text(cell).replace("\ufeff", "").strip() for cell in header]
    unnamed = [f"column {number}" for number, name in enumerate(names, 1) if not name]
    names = [name or f"column {number}" for number, name in enumerate(names, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            "{place}: two columns are named {column!r}. Rename one.",
            code="repeated_column",
            place=place(header_number),
            column=repeated[0],
        )
    needed = max((at for at, name in enumerate(names, 1) if name not in unnamed), default=0)
    for number, cells in rows:
        if cells[1:] == header[1:] and as_text(cells[0]).lstrip("\ufeff") == header[0]:
            continue  # Joined files repeat their header.
        if len(cells) != len(names) and (
            len(cells) < needed or any(map(_is_filled, cells[len(names) :]))
        ):
            raise InputError(
                "{place}: the header has {expected} columns, but this row has {found}. Put quotes "
                "around any cell with a separator or a line break in it.",
                code="uneven_row",
                place=place(number),
                expected=needed,
                found=len(cells),
            )
        fields = dict(zip(names, cells, strict=False))
        for name in unnamed:
            if fields.get(name) == "":
                del fields[name]
        yield place(number), fields


def _is_filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _header_position(top: list[Cells], place: Callable[[int], str], reading: ReadOptions) -> int:
    if isinstance(reading.header, int):
        numbers = [number for number, _ in top]
        if reading.header not in numbers:
            raise InputError(
                "{place} is empty, so it cannot be the `header`.",
                code="empty_header",
                place=place(reading.header),
            )
        return numbers.index(reading.header)
    known = [known_names(cells, reading) for _, cells in top]
    widths = [sum(map(_is_filled, cells)) for _, cells in top]
    # A title is one cell, and may be a word such as 问题 too.
    wide = [at for at, width in enumerate(widths) if width > 1] or range(len(top))
    best = next((at for at in wide if known[at] > 1), max(wide, key=known.__getitem__))
    if known[0] and not known[best]:
        return 0
    above = [at for at in wide if at < best and widths[at] > 1]
    if any(known[at] or (known[best] == 1 and widths[at] >= widths[best]) for at in above):
        raise InputError(
            "{place} could be the header, and so could a row above it. Say which, as in `header: "
            "{number}`.",
            code="unclear_header",
            place=place(top[best][0]),
            number=top[best][0],
        )
    return best
