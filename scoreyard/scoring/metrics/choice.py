"""Multiple choice, with one right answer or several."""

from string import ascii_uppercase
from typing import Literal

from pydantic import Field

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item, Score
from scoreyard.scoring.extraction.choices import read_choice, read_explicit_choice
from scoreyard.scoring.extraction.letters import Chosen
from scoreyard.scoring.extraction.options import Options
from scoreyard.scoring.extraction.statements import narrow
from scoreyard.scoring.text.sides import SIDE_OPTIONS, PassOrFail, shortened

# With nothing to go by, later letters are likelier to be words (Y, N, NO) than options.
_USUAL_LETTERS = "ABCDEFGHIJ"


class Choice(PassOrFail):
    """Passes a response that chooses exactly the right options of a multiple-choice question."""

    type: Literal["choice"] = "choice"
    options: list[str] | None = Field(None, min_length=2)
    """The letters, such as [A, B, C, D], or words, such as [yes, no]. Else the item's own."""
    last_letter: str = Field("D", pattern="^[A-Z]$")
    """For items that have no options. It is raised to the last letter of any reference."""

    version = 2
    http_options = SIDE_OPTIONS | {"last_letter", "options"}

    def inspect_references(self, references: list[str], item: Item) -> None:
        options = self._options(item, _USUAL_LETTERS)
        for reference in references:
            if not (expected := _expected(reference, options)):
                raise InputError(
                    "the reference {reference!r} is none of the options ({options}). Write it as "
                    "a letter or as an option's text, or list the options in the metric's "
                    "`options`.",
                    code="reference_not_an_option",
                    reference=shortened(reference),
                    options=", ".join(options.letters or options.texts),
                )
            if not self.options and not item.options and max(expected) > self.last_letter:
                self.last_letter = max(expected)

    def compare(self, text: str, references: list[str], item: Item) -> Score:
        options = self._options(item, ascii_uppercase[: ord(self.last_letter) - ord("A") + 1])
        chosen = read_choice(text, options)
        passed = any(chosen == _expected(reference, options) for reference in references)
        return Score(float(passed), steps={"answer": ",".join(sorted(chosen)) or None})

    def _options(self, item: Item, otherwise: str) -> Options:
        if not self.options:
            return Options(ascii_uppercase[: len(item.options)] or otherwise, item.options)
        letters = "".join(self.options).upper()
        if len(letters) == len(self.options) and letters.isascii() and letters.isalpha():
            return Options(letters, item.options)
        return Options("", self.options)


def _expected(reference: str, options: Options) -> Chosen | None:
    """Read a reference as a letter, else as an option's text, else as a stated choice."""
    text = narrow(reference).strip()
    if len(text) == 1 and text.upper() in options.letters:
        return frozenset(text.upper())
    return options.with_text(reference) or read_explicit_choice(text, options)
