"""Reads structured columns, which arrive as text from a CSV file or a workbook."""

from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item
from scoreyard.replies.json_text import decode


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
