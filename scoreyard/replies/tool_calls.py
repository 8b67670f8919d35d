"""Reads tool calls: from `<tool_call>` tags, JSON in the usual layouts, and Python syntax.

Engines and the `tool_call` metric both read them here, so they agree on what a call is.
"""

import ast
import json
import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from scoreyard.core.messages import ToolCall, sanitised_tool_name
from scoreyard.core.records import Response
from scoreyard.replies.fences import split_fences
from scoreyard.replies.json_text import decode, json_spans
from scoreyard.replies.python_syntax import parse, statements

TAGS = ("<tool_call>", "</tool_call>")
_BROKEN = re.compile(r'\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"arguments"\s*:\s*(.*)', re.S)
_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.S)
_FENCED = re.compile(r"\A\s*```(?:json)?(.*)```\s*\Z", re.S)
_SEPARATORS = re.compile(r"[\s;,]+")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_MAX_NAME_LENGTH = 64
_JSON_WORDS = {"true": True, "false": False, "null": None}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Call(NamedTuple):
    """A tool call with its arguments decoded."""

    name: str
    arguments: Any
    """A dict, unless the model wrote something else."""


def _endpoint_name(name: str) -> str:
    return sanitised_tool_name(name)[:_MAX_NAME_LENGTH]


def same_name(one: str, other: str) -> bool:
    """Whether two tool names are equal, or one is the other as sanitised for an endpoint.

    Only one side is rewritten at a time, or all Chinese names of one length would be equal.
    """
    return one in (other, _endpoint_name(other)) or other == _endpoint_name(one)


def _is_known(name: object, known: Collection[str] | None) -> bool:
    return known is None or any(same_name(str(name), each) for each in known)


def tool_names(tools: Iterable[Mapping[str, Any]]) -> set[str]:
    """Return the names in a list of tool definitions."""
    return {str(tool.get("function", tool).get("name")) for tool in tools}


def split_tool_calls(text: str, known: Collection[str]) -> tuple[str, list[ToolCall]]:
    """Take the calls out of an engine's text, as a service would. Return the rest, and the calls.

    Only tagged calls are taken, or a reply that is nothing but calls. Any other text stays whole,
    and `calls_made` can still read it.
    """
    if tagged := _TAGGED.findall(text):
        found, rest = [_in_tag(each, known) for each in tagged], _TAGGED.sub("", text).strip()
    else:
        found, rest = [_only_calls(_FENCED.sub(r"\1", text), known)], ""
    if not all(found):
        return text, []
    return rest, [ToolCall(name, _encoded(given)) for calls in found for name, given in calls]


def calls_made(response: Response, known: Collection[str]) -> list[Call]:
    """The response's own calls, or else those in its text. `known` are the tools' names."""
    if response.tool_calls:
        return [Call(call.name, _decoded(call.arguments)) for call in response.tool_calls]
    if tagged := _TAGGED.findall(response.output):
        return [call for text in tagged for call in _in_tag(text, known) or [Call("", text)]]
    pieces = split_fences(response.output)
    fenced = [text for text, language in pieces if language is not None]
    calls = [call for text in fenced for call in _in_text(text, known)]
    return calls or _in_text(response.output, known)


def calls_in_json(value: Any, known: Collection[str] | None = None) -> list[Call] | None:
    """Return None unless the value is one call or a list of them.

    `{name: arguments}` and a name without arguments look like any other JSON, so they count only
    for `known` names, if those are given.
    """
    if isinstance(value, dict) and "tool_calls" in value:
        value = value["tool_calls"]
    calls = []
    for entry in value if isinstance(value, list) else [value]:
        if not isinstance(entry, dict):
            return None
        if isinstance(inner := entry.get("function"), dict) and "name" in inner:
            entry = inner
        name, key = entry.get("name"), next((key for key in _ARGUMENT_KEYS if key in entry), None)
        if isinstance(name, str) and (key or _is_known(name, known)):
            calls.append(Call(name, _decoded(entry.get(key))))
        elif len(entry) == 1 and _is_known(next(iter(entry)), known):
            calls += [Call(str(name), _decoded(arguments)) for name, arguments in entry.items()]
        else:
            return None
    return calls


def _decoded(arguments: Any) -> Any:
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = decode(arguments.strip() or "{}")
    return {} if arguments is None else arguments


def _encoded(arguments: Any) -> str:
    if isinstance(arguments, str):
        return arguments
    return json.dumps(arguments, ensure_ascii=False, default=str, skipkeys=True)


def _only_calls(text: str, known: Collection[str]) -> list[Call]:
    """Untagged JSON may be the answer itself, so all of it must name tools that were offered."""
    spans = list(json_spans(text))
    if _SEPARATORS.sub("", text) != _SEPARATORS.sub("", "".join(spans)):
        return []
    found = [_in_json(span, known) if '"name"' in span else [] for span in spans]
    calls = [call for each in found for call in each]
    return calls if all(found) and all(_is_known(call.name, known) for call in calls) else []


def _in_tag(text: str, known: Collection[str]) -> list[Call]:
    """A tag promises a call, so one with unreadable arguments keeps them as text."""
    if not (broken := _BROKEN.match(text)):
        return _in_text(text, known)
    calls = [call for span in json_spans(text) for call in _in_json(span, known)]
    return calls or [Call(broken[1], broken[2].strip().removesuffix("}"))]


def _in_text(text: str, known: Collection[str]) -> list[Call]:
    found = [(span, calls) for span in json_spans(text) if (calls := _in_json(span, known))]
    in_python = _in_python(text, known, [span for span, _ in found])
    return in_python or [call for _, calls in found for call in calls]


def _in_json(text: str, known: Collection[str]) -> list[Call]:
    with suppress(ValueError):
        return calls_in_json(decode(text), known) or []
    return []


def _in_python(text: str, known: Collection[str], json_calls: list[str]) -> list[Call]:
    """Calls on lines of their own, in backticks, or in a list that ends a line of prose."""
    nodes = [node for node, _ in statements(text.strip())]
    if calls := _python_calls(nodes, known):
        return calls
    for match in re.finditer(r"`([^`\n]+)`|(\[[\w.]+\(.*\)\])", text):
        if any(match[0] in span for span in json_calls):
            continue  # It is only an argument's text.
        with suppress(SyntaxError):
            calls += _python_calls(parse(match[1] or match[2]).body, known)
    return calls


def _python_calls(nodes: list[ast.stmt], known: Collection[str]) -> list[Call]:
    calls = []
    for value in (node.value for node in nodes if isinstance(node, ast.Expr)):
        for call in value.elts if isinstance(value, ast.List | ast.Tuple) else [value]:
            if not isinstance(call, ast.Call):
                continue
            with suppress(RecursionError, ValueError):
                name = ast.unparse(call.func)
                if _is_known(name, known) or (call.keywords and not call.args):
                    arguments = {f"#{n}": _value(node) for n, node in enumerate(call.args, 1)}
                    arguments |= {str(word.arg): _value(word.value) for word in call.keywords}
                    calls.append(Call(name, arguments))
    return calls


def _value(node: ast.expr) -> Any:
    """Nothing is executed. A variable or a nested call stands for its own text, as in BFCL."""
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Dict(keys, values):
            return {
                key and str(_value(key)): _value(v) for key, v in zip(keys, values, strict=True)
            }
        case ast.Name(name):
            return _JSON_WORDS.get(name, name)
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            sides = _value(left), _value(right)
            if all(isinstance(side, int | float) for side in sides):
                with suppress(ArithmeticError):
                    return _ARITHMETIC[type(op)](*sides)
    try:
        return ast.literal_eval(node)
    except ValueError, TypeError:
        return ast.unparse(node)
