"""Chat messages and tool definitions, in the layout that endpoints take."""

from contextlib import suppress
from typing import Any

import msgspec

from scoreyard.core.errors import InputError
from scoreyard.core.messages import Message, sanitised_tool_name
from scoreyard.spec.prompt_template import as_text

_ROLES = {role: role for role in ("system", "developer", "user", "assistant", "tool")} | {
    "human": "user",
    "gpt": "assistant",
    "bot": "assistant",
}
_SCHEMA_TYPES = {
    "dict": "object",
    "float": "number",
    "tuple": "array",
    "list": "array",
    "int": "integer",
    "str": "string",
    "bool": "boolean",
}


def structured(value: Any) -> Any:
    """Decode a cell that holds a list or an object as JSON text, as flat formats must."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(value)
    return value


def read_messages(value: Any) -> list[Message]:
    """Read a conversation in OpenAI's, ShareGPT's or BFCL's layout."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0]  # BFCL wraps each turn in a list.
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        raise InputError(
            'messages must be a JSON list of {{"role": ..., "content": ...}} objects.',
            code="bad_messages",
        )
    return [_message(each, number) for number, each in enumerate(value, 1)]


def _message(given: dict[str, Any], number: int) -> Message:
    if "from" in given and "role" not in given:  # ShareGPT's layout.
        given = {"role": given["from"], "content": given.get("value")}
    role = _ROLES.get(as_text(given.get("role")).strip().lower())
    if role is None:
        raise InputError(
            "message {number} has the role {role!r}. Use system, user, assistant or tool.",
            code="bad_message_role",
            number=number,
            role=given.get("role"),
        )
    content = given.get("content")
    if content is None and not given.get("tool_calls"):
        raise InputError("message {number} has no content.", code="empty_message", number=number)
    # Endpoints refuse keys that they don't know, and Parquet fills absent ones with null.
    extras = {key: given[key] for key in ("name", "tool_calls", "tool_call_id") if given.get(key)}
    return Message(role, _content(content, number), **extras)


def _content(content: Any, number: int) -> str:
    if not isinstance(content, list):
        return as_text(content)
    texts = [part.get("text") if isinstance(part, dict) else part for part in content]
    if None in texts:
        raise InputError(
            "message {number} has a part that is not text, such as an image.",
            code="message_not_text",
            number=number,
        )
    return "\n".join(map(as_text, texts))


def read_tools(value: Any) -> list[dict[str, Any]]:
    """Return tool definitions in OpenAI's layout, with names and types that endpoints take."""
    functions = {}
    for tool in value if isinstance(value, list) else [value]:
        function = tool.get("function", tool) if isinstance(tool, dict) else None
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            raise InputError(
                "tools must be a JSON list of function definitions, each with a name. If this "
                "column holds something else, add `columns: {{tools: null}}`.",
                code="bad_tools",
            )
        name = sanitised_tool_name(function["name"])
        if name in functions:
            raise InputError(
                f"two tools would be sent as {name!r}, since endpoints take only A-Z, a-z, 0-9, "
                "_ and - in a name. Rename one."
            )
        schema = function.get("parameters") or function.get("input_schema")
        functions[name] = {
            "name": name,
            **{key: function[key] for key in ("description", "strict") if function.get(key)},
            "parameters": _json_schema(schema or {"type": "object", "properties": {}}),
        }
    return [{"type": "function", "function": each} for each in functions.values()]


def _json_schema(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_json_schema(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    converted = dict(schema)
    if schema.get("type") == "any":
        del converted["type"]
    elif isinstance(kind := schema.get("type"), str):
        converted["type"] = _SCHEMA_TYPES.get(kind, kind)
    if isinstance(properties := schema.get("properties"), dict):
        converted["properties"] = {name: _json_schema(each) for name, each in properties.items()}
    for key in schema.keys() & {"items", "additionalProperties", "anyOf", "oneOf", "allOf"}:
        converted[key] = _json_schema(schema[key])
    return converted
