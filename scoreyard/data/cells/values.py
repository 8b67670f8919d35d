"""Cells of any format as plain JSON values that read the way the file shows them."""

import datetime
import math
import uuid
from decimal import Decimal
from typing import Any

import msgspec

from scoreyard.core.errors import InputError, located
from scoreyard.core.translation import Translatable
from scoreyard.data.limits import MAX_NESTING, check_nesting, nested_too_deeply
from scoreyard.data.sources.local_file import Fields


def plain(value: Any) -> Any:
    """Convert a typed cell of a workbook or a Parquet file. Raise ValueError if it has no text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return _number(value)
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if isinstance(value, dict):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise ValueError("binary data, not text") from None
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime.date | datetime.time | uuid.UUID):
        return str(value).removesuffix(" 00:00:00")
    raise ValueError(f"a {type(value).__name__}, not text or a number")


def _number(value: float) -> float | int | str | None:
    if math.isnan(value):  # How pandas marks a blank.
        return None
    if math.isinf(value):
        raise ValueError("an infinite number")
    if value.is_integer():
        return int(Decimal(repr(value)))
    return format(Decimal(repr(value)), "f") if abs(value) < 1e-4 else value


class _Spelled(str):
    """A JSON number that a float would spell differently, such as 1.10."""


class RowDecoder:
    """Decodes JSON objects. A column's number keeps its spelling, as text if need be."""

    def __init__(self) -> None:
        self._decode = msgspec.json.Decoder(dict, float_hook=self._float).decode
        self._spelled = False

    def decode(self, text: str, origin: str) -> Fields:
        try:
            fields: Fields = self._decode(text)
        except RecursionError:
            raise nested_too_deeply(origin) from None
        except msgspec.DecodeError as error:
            raise InputError(located(origin, _explain(error, text))) from None
        if len(text) > 2 * MAX_NESTING and text.count("[") + text.count("{") > MAX_NESTING:
            check_nesting(fields, origin)
        if self._spelled:
            self._spelled = False
            return {name: _column(value) for name, value in fields.items()}
        return fields

    def _float(self, text: str) -> float | str:
        number = float(text)
        if repr(number) == text:
            return number
        self._spelled = True
        return _Spelled(text)


def _column(value: Any) -> Any:
    values = value if isinstance(value, list) else [value]
    kept = [str(each) if isinstance(each, _Spelled) else _numeric(each) for each in values]
    return kept if isinstance(value, list) else kept[0]


def _numeric(value: Any) -> Any:
    """Inside a structure, such as a tool's arguments, a number must stay a number."""
    if isinstance(value, _Spelled):
        return float(value) if math.isfinite(float(value)) else str(value)
    if isinstance(value, list):
        return [_numeric(inner) for inner in value]
    if isinstance(value, dict):
        return {key: _numeric(inner) for key, inner in value.items()}
    return value


def _explain(error: msgspec.DecodeError, text: str) -> str:
    reason = str(error).removeprefix("JSON is malformed: ")
    if reason.startswith("Expected `object`"):
        return Translatable(
            'a row must be a JSON object, such as {{"prompt": "..."}}.', code="row_not_object"
        )
    if "surrogate" in reason or "end of escaped" in reason:
        return Translatable(
            "the text holds half of a character (a lone surrogate such as \\ud83d).",
            code="lone_surrogate",
        )
    if "invalid character" in reason and ("NaN" in text or "Infinity" in text):
        return Translatable(
            "this is not JSON: {reason}. Write null in place of NaN or Infinity.",
            code="json_has_nan",
            reason=reason,
        )
    return Translatable("this is not JSON: {reason}.", code="row_not_json", reason=reason)
