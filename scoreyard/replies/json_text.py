"""Finds JSON among prose."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_START = re.compile(r"""\{\s*(?:["'}]|\w+\s*:)|\[\s*(?:["'{\[\]\d-]|true|false|null)""")
_BRACKET_OR_STRING = re.compile(r'[\[\]{}]|"(?:[^"\\\n]|\\.)*+"?')


def json_spans(text: str) -> Iterator[str]:
    """Yield each outermost object or array, valid or not. One left open runs to the end.

    What lies inside a broken value is never offered as a value of its own.
    """
    end = 0
    while start := _START.search(text, end):
        depth, end = 0, len(text)
        for token in _BRACKET_OR_STRING.finditer(text, start.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth == 0:
                end = token.end()
                break
        yield text[start.start() : end]


def strict_json(text: str) -> Any:
    """Raise ValueError for anything but standard JSON, which has no NaN."""
    try:
        return json.loads(text, parse_constant=_refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


def decode(text: str) -> Any:
    """Read JSON, or the Python literal that pandas writes. Raise ValueError for anything else."""
    try:
        return json.loads(text)
    except UNREADABLE as error:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(text.strip())
        except UNREADABLE:
            raise ValueError(str(error)) from None
