"""A question's options, and how to find one by its text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scoreyard.scoring.extraction.letters import Chosen, is_denied
from scoreyard.scoring.extraction.numbers import read_number
from scoreyard.scoring.extraction.phrases import bare, normalised
from scoreyard.scoring.extraction.statements import narrow

_NUMBER = re.compile(r"-?\$?[0-9][0-9,]*(?:[./][0-9]+)?%?")


def _plain(text: str) -> str:
    return normalised(bare(narrow(text)))


@dataclass(frozen=True)
class Options:
    """A multiple-choice question's option letters and their texts."""

    letters: str
    """Empty where the options are words that have no letters."""
    texts: Sequence[str] = ()

    def with_text(self, text: str) -> Chosen | None:
        """Return the one option that has this text. An exact match beats a normalised one."""
        if not self.texts:
            return None
        found = [label for label, own in self._labelled() if own == text.strip()]
        if not found:
            wanted = _plain(text)
            found = [label for label, own in self._labelled() if _plain(own) == wanted]
        return frozenset(found) if len(found) == 1 and text.strip() else None

    def named_in(self, text: str) -> Chosen | None:
        """Return the one option whose text occurs here as whole words, and isn't denied."""
        if self.texts and all(_NUMBER.fullmatch(own) for own in self.texts):
            return self._with_number(text)
        text = normalised(text)
        owns = [(_plain(own), label) for label, own in self._labelled()]
        found = set()
        # Longest first, so that "dark red" doesn't also name "red".
        for own, label in sorted(owns, key=lambda pair: -len(pair[0])):
            if own not in text or (len(own) < 2 and own.isascii() and not own.isdecimal()):
                continue
            whole = re.compile(rf"(?<![a-z0-9-])(?<!\d[.,/]){re.escape(own)}(?![a-z0-9]|[.,/]\d)")
            if not all(is_denied(text, *match.span()) for match in whole.finditer(text)):
                found.add(label)
            text = whole.sub("\0", text)
        return frozenset(found) if len(found) == 1 else None

    def _with_number(self, text: str) -> Chosen | None:
        """Working is full of numbers, so only the one that it ends with names an option."""
        answer = read_number(text)
        if not answer.text or len(text.rpartition(answer.text)[2].split()) > 2:
            return None
        values = [(label, read_number(own).value) for label, own in self._labelled()]
        found = [label for label, value in values if value is not None and value == answer.value]
        return frozenset(found) if len(found) == 1 else None

    def _labelled(self) -> Iterator[tuple[str, str]]:
        return zip(self.letters or self.texts, self.texts, strict=False)
