"""One JSON object a response."""

from typing import BinaryIO

import msgspec

from scoreyard.reports.render.exports.source import Export


def write(export: Export, file: BinaryIO) -> None:
    """Write a line for each response, with lists and objects kept as JSON."""
    for row in export.rows():
        file.write(msgspec.json.encode(dict(zip(export.columns, row, strict=True))) + b"\n")
