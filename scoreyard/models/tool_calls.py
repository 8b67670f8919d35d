"""Finds the tool calls in the text of a hosted model."""

import json
import re
from typing import Any

from scoreyard.core.records import ToolCall

TAGS = ("<tool_call>", "</tool_call>")
_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.DOTALL)
_FENCED = re.compile(r"\A\s*```(?:json)?(.*)```\s*\Z", re.DOTALL)
_BROKEN = re.compile(r'\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"arguments"\s*:\s*(.*)', re.DOTALL)


def split_tool_calls(text: str) -> tuple[str, list[ToolCall]]:
    """Return the text without its calls, and the calls: in `<tool_call>` tags or as bare JSON."""
    calls: list[ToolCall] = []

    def take(block: re.Match[str]) -> str:
        found = _parse(block[1])
        if not found and (broken := _BROKEN.match(block[1])):
            found = [ToolCall(broken[1], broken[2].strip().removesuffix("}"))]
        calls.extend(found)
        return "" if found else block[0]

    rest = _TAGGED.sub(take, text)
    if calls:
        return rest.strip(), calls
    calls = _parse(_FENCED.sub(r"\1", text))
    return "" if calls else text, calls


def _parse(text: str) -> list[ToolCall]:
    """Return the calls if the text is nothing but calls: one, a list, or one after another."""
    values: list[Any] = []
    while text := text.lstrip(" \t\r\n;,"):
        try:
            value, end = json.JSONDecoder().raw_decode(text)
        except ValueError, RecursionError:
            return []
        values += value if isinstance(value, list) else [value]
        text = text[end:]
    calls = [call for value in values if (call := _call(value))]
    return calls if len(calls) == len(values) else []


def _call(value: Any) -> ToolCall | None:
    if isinstance(value, dict):
        value = value.get("function", value)
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        return None
    if not value.keys() & {"arguments", "parameters"} and len(value) > 1:
        return None  # Data that happens to have a name.
    arguments = value.get("arguments", value.get("parameters", {}))
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return ToolCall(value["name"], arguments)
