"""Reads structured columns, which arrive as text from a CSV file or a workbook."""

import ast
import json
import warnings
from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item

UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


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


def list_column(item: Item, name: str) -> list[Any]:
    """Return a column as a list: empty if it is blank, of one value if it holds just one."""
    value = item.fields.get(name)
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            value = decode(value)
        except ValueError as error:
            raise InputError(f"the column `{name}` is not valid JSON: {error}.") from None
    if value is None or (isinstance(value, str) and not value.strip()):
        return []
    return value if isinstance(value, list) else [value]
