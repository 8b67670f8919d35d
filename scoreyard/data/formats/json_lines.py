"""JSON Lines: an object on each line."""

from collections.abc import Iterator

from scoreyard.data.cells.values import RowDecoder
from scoreyard.data.formats import json_document
from scoreyard.data.origins import at_line
from scoreyard.data.sources.local_file import LocalFile, Record

SUFFIXES = ("jsonl", "ndjson")


def read(source: LocalFile) -> Iterator[Record]:
    """Stream the rows of a JSON Lines file, or of a JSON document that is named as one."""
    with source.text() as file:
        start = file.read(4096).lstrip()
    if start.startswith(("[", "{\n")):  # Indented, or one list, whatever the name says.
        yield from json_document.read(source)
        return
    decode = RowDecoder().decode
    for number, line in enumerate(source.lines(), 1):
        if line[0] != "{":
            line = line.strip().lstrip("\ufeff")  # Joined files bring their marks along.
            if not line:
                continue
        origin = at_line(source.name, number)
        yield origin, decode(line, origin)
