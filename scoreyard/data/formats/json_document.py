"""JSON: a list of objects, an object that wraps one, or objects one after another."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from scoreyard.core.errors import InputError, suggest
from scoreyard.data.cells.values import RowDecoder
from scoreyard.data.layouts.columns import names_input
from scoreyard.data.limits import MAX_ROW_SIZE, nested_too_deeply, row_too_large
from scoreyard.data.origins import at_line, at_list_item
from scoreyard.data.sources.local_file import LocalFile, Record

SUFFIXES = ("json",)

_SPACE = re.compile(r"[\s\ufeff]*")
_BLOCK = 2**16
_find_end = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


def read(source: LocalFile) -> Iterator[Record]:
    """Stream the rows of a JSON document without loading all of it."""
    key = _key_of_rows(source)
    decode = RowDecoder().decode
    with source.text() as file:
        for origin, text in _Scanner(file, source.name).rows(key):
            yield origin, decode(text, origin)


def _key_of_rows(source: LocalFile) -> str | None:
    """Return the key under which the document keeps its rows, if it wraps them."""
    with source.text() as file:
        scanner = _Scanner(file, source.name)
        if scanner.peek() != "{":
            return None
        keys, lists = [], []
        for key in scanner.keys():  # noqa: SIM118
            keys.append(key)
            if scanner.skip():
                lists.append(key)
        if scanner.peek():
            return None
    if (wanted := source.reading.split) in lists:
        return wanted
    if not lists or any(names_input(key, source.reading) for key in lists):
        return None
    if wanted:
        raise InputError(f"{source.name} has no list {wanted!r}. {suggest(wanted, lists)}")
    if any(names_input(key, source.reading) for key in keys):
        raise InputError(
            "{file} could be one row, or hold its rows under {key!r}. Put the row in a list, or "
            "add `split: {key}`.",
            code="unclear_json_rows",
            file=source.name,
            key=lists[0],
        )
    if len(lists) > 1:
        raise InputError(
            "{file} has several lists of rows: {keys}. Choose one, as in `split: {first}`.",
            code="several_json_lists",
            file=source.name,
            keys=", ".join(lists),
            first=lists[0],
        )
    return lists[0]


class _Scanner:
    """Walks a document's outer structure while holding little more than one row."""

    def __init__(self, file: TextIO, name: str) -> None:
        self._file, self._name = file, name
        self._text, self._at, self._line = "", 0, 1

    def rows(self, wrapper: str | None) -> Iterator[tuple[str, str]]:
        if wrapper is not None:
            for key in self.keys():
                if key == wrapper:
                    yield from self._elements()
                else:
                    self.skip()
        while first := self.peek():
            yield from self._elements() if first == "[" else [(self._place(), self._value())]

    def keys(self) -> Iterator[str]:
        """Walk an object. The caller passes over each key's value."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                raise self._broken("expected a name in double quotes")
            key = json.loads(self._value())
            self._expect(":")
            yield key

    def skip(self) -> bool:
        """Pass over a value, and say whether it was a list with objects in it."""
        if self.peek() == "[":
            return sum(text[0] == "{" for _, text in self._elements()) > 0
        self._value()
        return False

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _elements(self) -> Iterator[tuple[str, str]]:
        for number, _ in enumerate(self._entries("[", "]"), 1):
            self.peek()
            yield at_list_item(self._place(), number), self._value()

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._expect(",")
        self._expect(closing)

    def _value(self) -> str:
        self.peek()
        while True:
            try:
                end = _find_end(self._text, self._at)[1]
            except RecursionError:
                raise nested_too_deeply(self._place()) from None
            except json.JSONDecodeError as error:
                # No JSON token spans lines, so more text cannot mend a fault on an earlier one.
                if self._text.find("\n", error.pos) < 0 and self._read_more():
                    continue
                self._advance(error.pos)
                raise self._broken(error.msg.lower().removesuffix(" at")) from None
            if end - self._at > MAX_ROW_SIZE:
                raise row_too_large(self._place())
            # A number near the end of the text, such as `1e`, may go on in the next block.
            if len(self._text) - end > 2 or not self._read_more():
                text = self._text[self._at : end]
                self._advance(end)
                return text

    def _read_more(self) -> bool:
        waiting = len(self._text) - self._at
        if waiting > MAX_ROW_SIZE:
            raise row_too_large(self._place())
        if more := self._file.read(max(_BLOCK, waiting)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _expect(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            raise self._broken(f"expected {mark!r}" if found else "the file ends too soon")
        self._at += 1

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _place(self) -> str:
        return at_line(self._name, self._line)

    def _broken(self, reason: str) -> InputError:
        return InputError(
            "{place}: this is not JSON: {reason}.",
            code="file_not_json",
            place=self._place(),
            reason=reason,
        )
