"""Whether a regular expression matches."""

from typing import Literal

from pydantic import Field

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item, Response, Score
from scoreyard.scoring.metric import MetricContext
from scoreyard.scoring.text.patterns import compiled, first_match, with_literals
from scoreyard.scoring.text.sides import COMPLETION, SIDE_OPTIONS, PassOrFail, shortened
from scoreyard.scoring.variables import variables


class Regex(PassOrFail):
    """Passes a response that matches a regular expression, or that doesn't, by `op`."""

    http_options = SIDE_OPTIONS | {"ignore_case", "op", "pattern"}

    type: Literal["regex"] = "regex"
    pattern: str | None = Field(None, min_length=1)
    """A `${column}` in it stands for that literal text. Left out, each reference is a pattern."""
    op: Literal["contains", "not_contains", "equals"] = "contains"
    ignore_case: bool = False

    def bind(self, context: MetricContext) -> None:
        super().bind(context)
        if self.pattern and self.reference != COMPLETION:
            raise InputError("give either `pattern` or `reference`, not both.")
        if self.pattern and "${" not in self.pattern:
            compiled(self.pattern)

    def inspect_references(self, references: list[str], item: Item) -> None:
        for source in references:
            compiled(source, self.ignore_case)

    def references(self, item: Item, response: Response) -> list[str]:
        if self.pattern is None:
            return super().references(item, response)
        if "${" not in self.pattern:
            return [self.pattern]
        names = variables(item, response)
        completions = item.references if "completion" in self.pattern else []
        return [
            with_literals(self.pattern, {**names, "completion": completion})
            for completion in completions or [item.completion]
        ]

    def compare(self, text: str, references: list[str], item: Item) -> Score:
        whole = self.op == "equals"
        matches = (
            first_match(compiled(source, self.ignore_case), text.strip(), whole)
            for source in references
        )
        found = next((match for match in matches if match is not None), None)
        passed = bool(text.strip()) and (found is None) == (self.op == "not_contains")
        return Score(float(passed), steps={**self.steps(text), "match": found and shortened(found)})
