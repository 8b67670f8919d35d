"""The base classes of the metrics that compare an output with references, each a template."""

import re
from typing import Any, Self

from pydantic import Field, model_validator

from scoreyard.core.errors import InputError, ItemError
from scoreyard.core.records import Item, Response, Score
from scoreyard.scoring.extraction.phrases import stated_answer
from scoreyard.scoring.metric import Metric, MetricContext
from scoreyard.scoring.services import Services
from scoreyard.scoring.text.patterns import compiled, last_capture
from scoreyard.scoring.variables import variables
from scoreyard.spec.prompt_template import as_text, template

OUTPUT = "${output}"
COMPLETION = "${completion}"
STEP_LENGTH = 200

_PLACEHOLDER_RESPONSE = Response(output="0")
_NAMES_OUTPUT = re.compile(r"\{[^{}]*\boutputs?\b")
_NAMES_COMPLETION = re.compile(r"\{[^{}]*\b(?:completion|data\.gt)\b")
_ONE_VARIABLE = re.compile(r"\$\{\s*([^{}]+?)\s*\}")
_UNKNOWN_NAME_CODES = "unknown_placeholder", "template_undefined"


def shortened(text: str) -> str:
    """Cut a text to the length that a score's steps record."""
    return text if len(text) <= STEP_LENGTH else text[: STEP_LENGTH - 1] + "…"


SIDE_OPTIONS = frozenset({"output", "reference", "extract"})


class ReferenceMetric(Metric):
    """Compares one text with one or more references. The best comparison counts."""

    reads_any_column = False

    threshold: float | None = Field(None, ge=0, le=1)
    output: str = Field(OUTPUT, min_length=1)
    """What is judged."""
    reference: str = COMPLETION
    """What it is compared with. `${completion}` stands for each of the item's references."""
    extract: str | None = Field(None, min_length=1)
    """Judge only a part: `answer` for the last stated answer, or a regular expression."""

    @model_validator(mode="after")
    def _refuse_blank_reference(self) -> Self:
        if not self.reference.strip():
            raise ValueError("`reference` is blank. Leave it out to use the item's reference")
        return self

    def bind(self, context: MetricContext) -> None:
        template(self.output)
        template(self.reference)
        if self.extract not in (None, "answer"):
            compiled(self.extract)

    def inspect(self, item: Item) -> None:
        if self.output != OUTPUT:
            self._check_template(self.output, item)
        if self.reference != COMPLETION and _NAMES_OUTPUT.search(self.reference):
            self._check_template(self.reference, item)
        elif references := self.references(item, _PLACEHOLDER_RESPONSE):
            self.inspect_references(references, item)
        else:
            if _NAMES_COMPLETION.search(self.reference):
                super().inspect(item)
            raise InputError(f"the reference {self.reference!r} is empty for this item.")

    def inspect_references(self, references: list[str], item: Item) -> None:
        """Raise InputError for a reference that no output could match."""

    @staticmethod
    def _check_template(source: str, item: Item) -> None:
        try:
            template(source).render(variables(item, _PLACEHOLDER_RESPONSE))
        except InputError as error:
            # Any other failure may be the placeholder's fault, and not happen on a real output.
            if error.code in _UNKNOWN_NAME_CODES or not _NAMES_OUTPUT.search(source):
                raise

    def references(self, item: Item, response: Response) -> list[str]:
        """Return an item's references, as the `reference` template gives them."""
        if self.reference == COMPLETION:
            return item.references
        if "{" not in self.reference:
            return [self.reference]
        names = variables(item, response)
        alone = _ONE_VARIABLE.fullmatch(self.reference)
        if alone and isinstance(names.get(alone[1]), list):
            texts = list(map(as_text, names[alone[1]]))
        elif _NAMES_COMPLETION.search(self.reference):
            texts = [
                template(self.reference).render(
                    {**names, "completion": each, "data": {**names["data"], "gt": each}}
                )
                for each in item.references
            ]
        else:
            texts = [template(self.reference).render(names)]
        return [text for text in texts if text.strip()]

    def sides(self, item: Item, response: Response) -> tuple[str, list[str]]:
        """Return the text to judge, and the references."""
        try:
            text = response.output
            if self.output != OUTPUT:
                text = template(self.output).render(variables(item, response))
            references = self.references(item, response)
        except InputError as error:
            raise ItemError(str(error)) from None
        if self.extract == "answer":
            text = stated_answer(text)
        elif self.extract:
            text = last_capture(compiled(self.extract), text)
        return text, references

    def steps(self, text: str) -> dict[str, Any]:
        """Return the steps to store: the judged text, if it isn't simply the whole output."""
        return {"answer": shortened(text)} if self.extract or self.output != OUTPUT else {}

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        text, references = self.sides(item, response)
        if not references:
            return Score(0.0)
        return self.compare(text, references, item)

    def compare(self, text: str, references: list[str], item: Item) -> Score:
        """Score the judged text against the references, of which there is at least one."""
        raise NotImplementedError


class PassOrFail(ReferenceMetric):
    """A comparison with references whose value is 1 or 0."""

    threshold: float | None = Field(1.0, ge=0, le=1)
