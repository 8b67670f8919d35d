"""A judge's prompt: checked before the run, and escaped so that an answer can't break out of it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from scoreyard.core.errors import InputError, ItemError
from scoreyard.core.records import Item, Response
from scoreyard.scoring.variables import variables
from scoreyard.spec.prompt_template import template

_TAG = re.compile(r"</([^\W\d][\w-]*)>")
_AFTER_PLACEHOLDER = re.compile(
    r"(?:\$\{[^{}\n]+\}|\}\})\s*(<\|[^\n]+?\|>|\[[^\[\]\n]+\]|【[^【】\n]+】|([`\"'=~*-])\2{2})"
)
# Digits, so that filters such as `upper` and `tojson` leave them as they are.
_PROBE = "80417{}52963"
_REFERENCE_PROBE = "7351902846"


class JudgePrompt:
    """A judge's prompt template, which escapes its own delimiters in the text to be judged."""

    def __init__(self, source: str) -> None:
        self._template = template(source)
        delimiters = [rf"<\s*/?\s*{re.escape(name)}\s*>" for name in set(_TAG.findall(source))]
        for closer, repeated in set(_AFTER_PLACEHOLDER.findall(source)):
            delimiters.append(re.escape(closer) + ("+" if repeated else ""))
        self._delimiter = re.compile("|".join(delimiters), re.IGNORECASE) if delimiters else None

    def escape(self, text: str) -> str:
        """Put backslashes into whatever would read as one of the prompt's own delimiters."""
        return self._delimiter.sub(_escaped, text) if self._delimiter else text

    def render(self, item: Item, response: Response, extra: Mapping[str, Any] = {}) -> str:
        """Fill the template for one response. Raise ItemError if that fails."""
        if self._delimiter:
            earlier = [self.escape(output) for output in response.earlier]
            output, reasoning = self.escape(response.output), self.escape(response.reasoning)
            response = Response(output=output, reasoning=reasoning, earlier=earlier)
        try:
            return self._template.render({**variables(item, response), **extra})
        except InputError as error:  # Some faults show only with a real output.
            raise ItemError(str(error)) from None

    def check(self, item: Item, extra: Mapping[str, Any] = {}) -> str:
        """Render with placeholder outputs. Raise InputError if the item doesn't suit it."""
        shown = self._probe(item, extra)
        if not item.references:
            filled = self._probe(replace(item, references=[_REFERENCE_PROBE]), extra)
            # A prompt that asks `{% if completion %}` differs by more than the reference.
            if filled != shown and filled.replace(_REFERENCE_PROBE, "") == shown:
                raise InputError(
                    "the judge's prompt shows the reference answer, and there is none. Fill it "
                    "in, or name its column with `columns: {{completion: NAME}}`.",
                    code="no_reference_for_judge",
                )
        return shown

    def last_turn_shown(self, item: Item) -> int:
        """Return the index of the last answer that the prompt shows, which is the judged one."""
        shown = self.check(item)
        for turn in reversed(range(len(item.followups) + 1)):
            if _PROBE.format(turn) in shown:
                return turn
        raise InputError(
            "the judge's prompt never shows the model's answer. Add ${{output}} to it.",
            code="judge_prompt_lacks_output",
        )

    def _probe(self, item: Item, extra: Mapping[str, Any]) -> str:
        *earlier, last = (_PROBE.format(turn) for turn in range(len(item.followups) + 1))
        response = Response(output=last, reasoning=last, earlier=earlier)
        return self._template.render({**variables(item, response), **extra})


def _escaped(delimiter: re.Match[str]) -> str:
    text = delimiter[0]
    return "\\".join(text) if len(set(text)) == 1 else f"{text[0]}\\{text[1:]}"


@lru_cache(maxsize=256)
def judge_prompt(source: str) -> JudgePrompt:
    """Return the compiled prompt for a template's source, from a cache."""
    return JudgePrompt(source)
