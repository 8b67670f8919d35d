"""Symbolic equality of a mathematical answer."""

import logging
import re
from functools import lru_cache
from typing import Any, Literal

from scoreyard.core.errors import InputError, ItemError
from scoreyard.core.records import Item, Response, Score
from scoreyard.scoring.extraction.formulas import (
    as_latex,
    as_number,
    read_formula,
    read_reference,
    tidy,
)
from scoreyard.scoring.extraction.numerals import same_number
from scoreyard.scoring.extraction.phrases import bare, normalised
from scoreyard.scoring.services import Services
from scoreyard.scoring.text.sides import SIDE_OPTIONS, PassOrFail, shortened

DECIMAL_PLACES = 9
STEP_SECONDS = 10
# Also covers importing SymPy on a busy machine, and arithmetic that no signal interrupts.
CALL_SECONDS = 60

_LAST_VARIABLE = re.compile(r"(?<=[\d}])[a-df-hj-z]$")


class Math(PassOrFail):
    """Passes a response whose final answer is mathematically equivalent to a reference."""

    type: Literal["math"] = "math"

    version = 2
    cpu_bound = True
    http_options = SIDE_OPTIONS

    def inspect_references(self, references: list[str], item: Item) -> None:
        for reference in references:
            if not reference.replace("\\boxed{}", "").strip("$ \n"):
                raise InputError(
                    "the reference {reference!r} holds no answer.",
                    code="reference_not_maths",
                    reference=reference,
                )

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        text, references = self.sides(item, response)
        answer = read_formula(text) or (bare(text) if text.strip().count(" ") < 3 else "")
        steps = {"answer": shortened(answer) or None}
        if not answer:
            return Score(0.0, steps=steps)
        verdicts = {each: _plainly_equal(answer, each) for each in map(read_reference, references)}
        passed = any(verdicts.values())
        if not passed and (unsure := tuple(each for each in verdicts if verdicts[each] is None)):
            passed = await services.pool.run(_equivalent, answer, unsure, timeout=CALL_SECONDS)
        return Score(float(passed), steps=steps)


def _plainly_equal(answer: str, expected: str) -> bool | None:
    """Return None where only algebra can tell."""
    numbers = as_number(answer), as_number(expected)
    # "x = 3" and "y = 3" are different lines.
    if numbers[0] and numbers[1] and not ("=" in answer and "=" in expected):
        return same_number(numbers[0], numbers[1])
    answer, expected = tidy(answer), tidy(expected)
    if answer == expected:
        return True
    # Algebra would read a word as a product, and find "east" equal to "seat".
    if answer.isalpha() and expected.isalpha() and len(expected) > 3:
        return normalised(answer) == normalised(expected)
    return None


@lru_cache(maxsize=1024)
def _parsed(formula: str) -> Any:
    from math_verify import LatexExtractionConfig, parse

    # math-verify would drop the t of 2t as a unit, unless the letter is in brackets.
    latex = _LAST_VARIABLE.sub(r"(\g<0>)", as_latex(formula))
    boxed = f"$\\boxed{{{latex}}}$"
    config = [LatexExtractionConfig(boxed_match_priority=0)]
    return parse(
        boxed,
        config,
        extraction_mode="first_match",
        parsing_timeout=STEP_SECONDS,
        raise_on_error=True,
    )


@lru_cache(maxsize=1024)  # Samples and models often give the same answer.
def _equivalent(answer: str, expected: tuple[str, ...]) -> bool:
    """Runs in a child process, because math-verify's time limit needs a main thread."""
    from math_verify import verify
    from math_verify.errors import TimeoutException

    logging.getLogger("math_verify").setLevel(logging.CRITICAL)
    for formula in expected:
        try:
            gold, given = _parsed(formula), _parsed(answer)
            if verify(
                gold, given, DECIMAL_PLACES, timeout_seconds=STEP_SECONDS, raise_on_error=True
            ):
                return True
        except TimeoutException:
            raise ItemError(f"the answer could not be compared within {STEP_SECONDS} s") from None
        except Exception:  # SymPy raises all sorts on a formula that makes no sense.
            continue
    return False
