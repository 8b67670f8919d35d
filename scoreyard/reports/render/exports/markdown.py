"""The report as Markdown, for a pull request or a wiki."""

import re
from collections.abc import Iterable
from typing import BinaryIO

from scoreyard.reports.render import tables
from scoreyard.reports.render.exports.source import Export

_MARKUP = re.compile(r"[\\`*_\[\]|~#$@]|:(?=//)|(?<=www)\.")


def write(export: Export, file: BinaryIO) -> None:
    report = export.report(details=True)
    blocks = [f"# {_text(tables.headline(report))}"]
    for table in tables.report_tables(report):
        rule = ["---:" if name in table.right else "---" for name in table.header]
        rows = [map(_text, table.header), rule, *(map(_text, row) for row in table.rows)]
        blocks += [f"## {_text(table.title)}"] * bool(table.title)
        blocks.append("\n".join(map(_row, rows)))
    blocks.append("\n".join(f"- {_text(note)}" for note in tables.notes(report)))
    file.write(("\n\n".join(blocks).rstrip() + "\n").encode())


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
