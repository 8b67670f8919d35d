"""A data file on local disk, with detection of its text encoding."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from scoreyard.core.errors import InputError
from scoreyard.data.limits import MAX_ROW_SIZE, row_too_large
from scoreyard.data.origins import at_line
from scoreyard.spec.dataset import ReadOptions

Fields = dict[str, Any]
Record = tuple[str, Fields]
"""Where a user finds a row, and its columns."""

# What users' files come in. Of two that fit equally well, the earlier is the likelier.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp950", "cp1252"]
_GARBLED = 0.35
_BLOCK = 2**16
_INSIDE_CHARACTERS = bytes(range(0x30, 0x100))


@dataclass(frozen=True)
class LocalFile:
    """A data file on disk, with the options for reading it and the subset that it holds."""

    path: Path
    name: str
    """What messages call it. Its suffix tells the format."""
    reading: ReadOptions
    subset: str | None = None

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """Open it past any byte-order mark, with every kind of line break read as `\\n`."""
        encoding = self.reading.encoding or self._encoding()
        try:
            with self.path.open(encoding=encoding) as file:
                if file.read(1) != "\ufeff":
                    file.seek(0)
                yield file
        except UnicodeError:
            place = self._first_undecodable(encoding)
            raise InputError(
                "{place}: this is not {encoding} text. Save the file as UTF-8, or name its "
                "encoding, as in `encoding: gb18030`.",
                code="bad_encoding",
                place=place,
                encoding=encoding,
            ) from None

    def lines(self) -> Iterator[str]:
        """Yield the lines. Raise InputError at one over `MAX_ROW_SIZE`."""
        with self.text() as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_ROW_SIZE + 1), ""), 1):
                if len(line) > MAX_ROW_SIZE:
                    raise row_too_large(at_line(self.name, number))
                yield line

    def _encoding(self) -> str:
        sample = self._sample()
        if not sample:
            return "utf-8"
        from charset_normalizer import from_bytes

        # Prompts hold code, formulas and noise, so Unicode is never turned down as untidy.
        fits = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=9, preemptive_behaviour=False)
        ranked = [
            (fit.encoding != "utf_8", fit.chaos, _ENCODINGS.index(fit.encoding))
            for fit in fits
            if fit.chaos < _GARBLED or fit.encoding in ("utf_8", "utf_16")
        ]
        # With no fit, reading it as UTF-8 finds the line to report.
        return _ENCODINGS[min(ranked)[-1]] if ranked else "utf-8"

    def _sample(self) -> bytes:
        """Return the first block that is not plain ASCII, cut between characters."""
        with self.path.open("rb") as file:
            block = file.read(_BLOCK)
            if block[:2] in (b"\xff\xfe", b"\xfe\xff") or b"\0" in block.partition(b"\n")[0]:
                return block  # Two bytes a character, which a cut after a line break would split.
            while block := block + file.readline(_BLOCK):
                if not block.isascii():
                    return block if len(block) < 2 * _BLOCK else block.rstrip(_INSIDE_CHARACTERS)
                block = file.read(_BLOCK)
        return b""

    def _first_undecodable(self, encoding: str) -> str:
        try:
            with self.path.open(encoding=encoding, errors="replace") as file:
                breaks = 0
                while block := file.read(_BLOCK):
                    before, found, _ = block.partition("\ufffd")
                    breaks += before.count("\n")
                    if found:
                        return at_line(self.name, breaks + 1)
        except UnicodeError:  # UTF-16 without its mark fails whatever `errors` says.
            pass
        return self.name
