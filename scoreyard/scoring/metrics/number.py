"""Equality of the number that a reply gives as its answer."""

from fractions import Fraction
from functools import lru_cache
from typing import Literal

from pydantic import Field

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item, Score
from scoreyard.scoring.extraction.numbers import read_number
from scoreyard.scoring.extraction.numerals import Numeral, same_number
from scoreyard.scoring.text.sides import SIDE_OPTIONS, PassOrFail, shortened


@lru_cache(maxsize=4096)
def _expected(reference: str) -> Numeral:
    return read_number(reference)


class Number(PassOrFail):
    """Passes a response whose final number equals a reference's, within `tolerance`."""

    type: Literal["number"] = "number"
    tolerance: float = Field(0.0, ge=0, lt=1)
    """The error allowed, as a share of the reference: 0.01 is 1%."""

    version = 2
    http_options = SIDE_OPTIONS | {"tolerance"}

    def inspect_references(self, references: list[str], item: Item) -> None:
        for reference in references:
            if _expected(reference).value is None:
                raise InputError(
                    "the reference {reference!r} gives no single number. Use `math` for "
                    "expressions, or `match` for text and dates.",
                    code="reference_not_a_number",
                    reference=shortened(reference),
                )

    def compare(self, text: str, references: list[str], item: Item) -> Score:
        answer = read_number(text)
        tolerance = Fraction(str(self.tolerance)) if self.tolerance else 0
        passed = any(same_number(answer, _expected(each), tolerance) for each in references)
        steps = {"answer": None if answer.value is None else answer.text}
        return Score(float(passed), steps=steps)
