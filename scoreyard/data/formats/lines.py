"""Plain text with a segment on each line, as translation sets come. Blank lines count."""

from collections.abc import Iterator

from scoreyard.data.origins import at_line
from scoreyard.data.sources.local_file import LocalFile, Record

SUFFIXES = ("lines",)


def read(source: LocalFile) -> Iterator[Record]:
    """Yield each line as a row of one column: `prompt`, unless `header` names another."""
    header = source.reading.header
    column = header[0] if header and isinstance(header, list) else "prompt"
    for number, line in enumerate(source.lines(), 1):
        yield at_line(source.name, number), {column: line.removesuffix("\n")}
