"""Splits a reply into its fenced blocks and the text around them."""

import re
from typing import NamedTuple

_OPENING = re.compile(
    r"(?P<fence>`{3,}|~{3,})[ \t]*\{?\.?(?P<language>[\w+#-]*)[^`~\n]*$"
    r"|^[ \t]*(?P<tag>\[PYTHON\]|\[BEGIN\]|(?:<pre>)?<code>)"
)
_ONE_LINE = re.compile(r"```(?:(python|json)\b)?[ \t]*([^`]+)```")
_CLOSING_TAGS = ("[/PYTHON]", "[DONE]", "</code></pre>", "</code>")
_MAX_LINE_PREFIX = 2000


class Piece(NamedTuple):
    """One fenced block of a reply, or the text between blocks."""

    text: str
    language: str | None = None
    """A fence's tag in lower case, which may be empty. None outside fences."""


def split_fences(reply: str) -> list[Piece]:
    """Return the pieces that aren't blank, in order. A fence left open runs to the end."""
    pieces: list[Piece] = []
    lines: list[str] = []
    language: str | None = None
    closing: tuple[str, ...] = ()
    margin = 0

    def end_piece(last: str) -> None:
        pieces.append(Piece("\n".join([*lines, last]).rstrip(), language))
        lines.clear()

    for line in re.split(r"\r\n?|\n", reply):
        if language is None:
            if inline := _ONE_LINE.search(line):
                end_piece(line[: inline.start()])
                pieces.append(Piece(inline[2].strip(), inline[1] or ""))
                continue
            opening = _OPENING.search(line) if len(line) < _MAX_LINE_PREFIX else None
            if not opening:
                lines.append(line)
                continue
            end_piece(line[: opening.start()])
            language, margin = (opening["language"] or "").lower(), _indentation(line)
            closing = (opening["fence"],) if opening["fence"] else _CLOSING_TAGS
            line = line[opening.end() :]
            if not line:
                continue
        mark = next((mark for mark in closing if line.rstrip().endswith(mark)), None)
        before = line.rstrip().removesuffix(mark or "").rstrip("`~") if mark else line
        # A fence that is indented further belongs to a docstring inside the block.
        if mark and (before.strip() or _indentation(line) < margin + 4):
            end_piece(before)
            language = None
        else:
            lines.append(line)
    end_piece("")
    return [piece for piece in pieces if piece.text]


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
