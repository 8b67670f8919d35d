"""String comparison."""

import operator
import re
from collections.abc import Callable
from typing import Literal

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item, Score
from scoreyard.scoring.extraction.phrases import as_label, bare, normalised
from scoreyard.scoring.text.sides import SIDE_OPTIONS, PassOrFail

_TESTS: dict[str, Callable[[str, str], bool]] = {
    "equals": operator.eq,
    "not_equals": operator.eq,
    "contains": operator.contains,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
_LABEL = re.compile(r"\([A-Z]\)")


class Match(PassOrFail):
    """Passes a response that equals, contains, starts with or ends with a reference, by `op`."""

    http_options = SIDE_OPTIONS | {"ignore_case", "op"}

    type: Literal["match"] = "match"
    op: Literal["equals", "not_equals", "contains", "starts_with", "ends_with"] = "equals"
    ignore_case: bool = True

    def inspect_references(self, references: list[str], item: Item) -> None:
        for reference in references:
            if not reference.strip("\ufeff\u200b").strip():
                raise InputError(
                    "the reference holds only invisible characters.", code="invisible_reference"
                )

    def compare(self, text: str, references: list[str], item: Item) -> Score:
        if self.extract == "answer":
            # The answer has lost its full stop and its quotes, so the references do too.
            references = list(map(bare, references))
            if _LABEL.fullmatch(references[0]):
                text = as_label(text)
        answer, test = normalised(text, self.ignore_case), _TESTS[self.op]
        wanted = filter(None, [normalised(each, self.ignore_case) for each in references])
        found = any(test(answer, reference) for reference in wanted)
        # An empty answer differs from every reference, but earns nothing.
        passed = bool(answer) and found != (self.op == "not_equals")
        return Score(float(passed), steps=self.steps(text))
