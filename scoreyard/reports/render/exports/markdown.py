"""The report as Markdown, for a pull request or a wiki."""

import re
from collections.abc import Iterable
from typing import BinaryIO

from scoreyard.core.phrases import in_language
from scoreyard.reports.render.exports.source import Export
from scoreyard.reports.render.report_tables import all_tables, headline, notes

_MARKUP = re.compile(r"[\\`*_\[\]|~#$@]|:(?=//)|(?<=www)\.")


def write(export: Export, file: BinaryIO) -> None:
    """Write the report's tables and notes, with users' text escaped."""
    report, language = export.report(details=True), export.language
    blocks = [f"# {_text(headline(report), language)}"]
    for table in all_tables(report):
        header, *rows = (map(_escaped, row) for row in table.texts(language))
        rule = ["---:" if column.numeric else "---" for column in table.columns]
        blocks += [f"## {_text(table.title, language)}"] * bool(table.title)
        blocks.append("\n".join(map(_row, [header, rule, *rows])))
    blocks.append("\n".join(f"- {_text(note, language)}" for note in notes(report)))
    file.write(("\n\n".join(blocks).rstrip() + "\n").encode())


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str, language: str) -> str:
    return _escaped(in_language(text, language))


def _escaped(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
