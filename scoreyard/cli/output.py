"""Writes to the terminal. Results go to standard output, and all else to standard error."""

import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from scoreyard.reports.render.tables import Table

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON only, with unrounded numbers.")]
RunName = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's id or its start, its name, or `latest`.")
]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: object) -> str:
    """Escape control characters, so that text from models and data can't steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text).replace("\r\n", "\n"))


def say(text: str) -> None:
    """Print a message to standard error."""
    print(plain(text), file=sys.stderr, flush=True)


def show(text: str = "") -> None:
    """Print a result to standard output."""
    print(plain(text))


def show_json(value: Any) -> None:
    """Print a value to standard output as one line of JSON."""
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def show_table(table: Table) -> None:
    """Print a table's headings and rows, with numbers aligned to the right."""
    from rich.cells import cell_len

    lines = [[" ".join(plain(text).split()) for text in row] for row in table.texts()]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for column, cell, width in zip(table.columns, line, widths, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if column.numeric else cell + padding)
        typer.secho("  ".join(cells).rstrip(), bold=line is lines[0])
