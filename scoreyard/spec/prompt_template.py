"""Prompt templates: `${name}`, or sandboxed Jinja.

A template is expanded once. What is put into it is data, and is never expanded again.
"""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from scoreyard.core.errors import InputError, suggest

_PLACEHOLDER = re.compile(r"\$\{\s*([^{}\n]+?)\s*\}")
# Only `{{ name` or `{% tag` makes a template Jinja, so a JSON example in braces stays text.
_JINJA = re.compile(r"\{\{-?\s*[^\W\d]|\{%[-+]?\s*[a-z]")
# Jinja raises the same class for a missing name as for an index past the end of a list.
_JINJA_UNKNOWN_NAME = re.compile("is undefined|'dict object' has no attribute")


def as_text(value: object) -> str:
    """Return a column's value as a prompt shows it."""
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


class PromptTemplate:
    """A compiled prompt template, in `${name}` or Jinja syntax."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._parts = _PLACEHOLDER.split(source)
        self._jinja = _compile_jinja(source) if _JINJA.search(source) else None

    def render(self, variables: Mapping[str, Any]) -> str:
        """Fill the template. Raise InputError for a variable that isn't there."""

        def look_up(name: str) -> str:
            if name not in variables:
                hint = suggest(name, variables)
                raise InputError(
                    "the template uses ${{{name}}}, which is not a column. {hint}",
                    code="unknown_placeholder",
                    name=name,
                    hint=hint,
                )
            return as_text(variables[name])

        if self._jinja is None:
            parts = self._parts.copy()
            parts[1::2] = map(look_up, parts[1::2])
            return "".join(parts)
        try:
            return str(self._jinja.render({**variables, "_look_up": look_up}))
        except InputError:
            raise
        except Exception as error:  # A template can raise whatever its expressions raise.
            if _JINJA_UNKNOWN_NAME.search(str(error)):
                raise InputError(
                    "the template failed: {reason}", code="template_undefined", reason=str(error)
                ) from None
            raise InputError(
                "the template failed: {reason}", code="template_failed", reason=str(error)
            ) from None


@lru_cache(maxsize=1024)
def template(source: str) -> PromptTemplate:
    """Return the compiled template for a source text, from a cache."""
    return PromptTemplate(source)


def _compile_jinja(source: str) -> Any:
    from jinja2 import StrictUndefined, TemplateSyntaxError
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, keep_trailing_newline=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    try:
        return environment.from_string(
            _PLACEHOLDER.sub(lambda match: f"{{{{ _look_up({match[1]!r}) }}}}", source)
        )
    except TemplateSyntaxError as error:
        raise syntax_error(error.lineno, error.message) from None


def syntax_error(line: int, reason: str | None) -> InputError:
    """Return the error for a template that Jinja can't parse."""
    return InputError(
        "template line {line}: {reason}", code="template_syntax", line=line, reason=reason
    )
