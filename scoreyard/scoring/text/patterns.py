"""Regular expressions that users write. They run under a time limit."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from scoreyard.core.errors import InputError, ItemError
from scoreyard.spec.prompt_template import template

if TYPE_CHECKING:
    from regex import Pattern

TIMEOUT_SECONDS = 1.0

_PLACEHOLDER = re.compile(r"\$\{[^{}]+\}")


@lru_cache(maxsize=1024)
def compiled(source: str, ignore_case: bool = False) -> Pattern[str]:
    """Compile a user's pattern, with a cache. Raise InputError if it is invalid."""
    import regex

    try:
        return regex.compile(source, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError) as error:
        raise InputError(
            "{pattern!r} is not a regular expression: {reason}.",
            code="bad_pattern",
            pattern=source,
            reason=str(error),
        ) from None


def with_literals(pattern: str, names: Mapping[str, Any]) -> str:
    """Fill in each `${name}` so that its text matches only itself."""

    def literal(placeholder: re.Match[str]) -> str:
        if not (text := template(placeholder[0]).render(names).strip()):
            raise InputError(
                "{placeholder} is empty, so the pattern would match too much.",
                code="empty_placeholder",
                placeholder=placeholder[0],
            )
        return re.escape(text)

    return _PLACEHOLDER.sub(literal, pattern)


@contextmanager
def _time_limit(pattern: Pattern[str]) -> Iterator[float]:
    try:
        yield TIMEOUT_SECONDS
    except TimeoutError:
        raise ItemError(
            f"the regular expression {pattern.pattern!r} took over {TIMEOUT_SECONDS:g} s"
        ) from None


def first_match(pattern: Pattern[str], text: str, whole: bool) -> str | None:
    """Return the first match's text, or None. With `whole`, all of the text must match."""
    with _time_limit(pattern) as timeout:
        match = (pattern.fullmatch if whole else pattern.search)(text, timeout=timeout)
    return match[0] if match else None


def last_capture(pattern: Pattern[str], text: str) -> str:
    """Return the first group that took part in the last match, or all of a match with no groups."""
    with _time_limit(pattern) as timeout:
        matches = [match for match in pattern.finditer(text, timeout=timeout) if match[0]]
    if not matches:
        return ""
    return next(filter(None, matches[-1].groups()), "") if pattern.groups else matches[-1][0]
