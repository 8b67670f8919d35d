"""Expected calls, and the rules by which a model's calls meet them."""

import unicodedata
from typing import Any, NamedTuple

from scoreyard.core.errors import InputError
from scoreyard.replies.json_text import decode
from scoreyard.replies.tool_calls import Call, calls_in_json, same_name

OPTIONAL = ""
"""Among an argument's allowed values in BFCL's layout, it says that it may be left out."""

_BFCL_STRINGS = str.maketrans("'", '"', " ,./-_*^")


class Expected(NamedTuple):
    """A tool call that the reference expects, with the allowed values of each argument."""

    name: str
    allowed: dict[str, list[Any]]
    bfcl: bool
    """Whether the reference is in BFCL's layout, and so under BFCL's rules."""
    parameters: dict[str, Any]
    """The tool's JSON schema, if the item has it."""

    def fault(self, call: Call) -> str:
        """Say how the call differs, or return "" if it is right."""
        if not same_name(call.name, self.name):
            return f"expected a call of {self.name!r}, not of {call.name!r}"
        if not isinstance(call.arguments, dict):
            return f"the arguments of {call.name!r} are not a JSON object"
        return self._fault_in(call.arguments, self.allowed, self.parameters)

    def _fault_in(self, given: dict[Any, Any], allowed: dict[str, Any], schema: Any) -> str:
        for name, value in given.items():
            if name not in allowed:
                return f"unexpected argument {name!r}"
            declared = _part(_part(schema, "properties"), name)
            if not any(self._equal(value, each, declared) for each in allowed[name]):
                return f"{name!r} is {shown(value)}, not {' or '.join(map(shown, allowed[name]))}"
        required = schema is self.parameters and schema.get("required")
        for name, values in allowed.items():
            optional = self.bfcl and OPTIONAL in values and name not in (required or ())
            if name not in given and not optional:
                return f"missing argument {name!r}"
        return ""

    def _equal(self, value: Any, wanted: Any, schema: dict[str, Any]) -> bool:
        kind = schema.get("type")
        if isinstance(wanted, dict):
            allowed = wanted if self.bfcl and _lists_only(wanted) else _each_alone(wanted)
            return isinstance(value, dict) and not self._fault_in(value, allowed, schema)
        if isinstance(wanted, list):
            if not isinstance(value, list | tuple) or len(value) != len(wanted):
                return False
            pairs = zip(value, wanted, strict=True)
            return all(self._equal(one, other, _part(schema, "items")) for one, other in pairs)
        if self.bfcl and wanted == OPTIONAL and kind not in (None, "string"):
            return bool(kind == "array" and value == [])
        if isinstance(wanted, str):
            return isinstance(value, str) and self._plain(value) == self._plain(wanted)
        if self.bfcl and kind == "integer" and type(wanted) is int and type(value) is float:
            return False
        return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)

    def _plain(self, text: str) -> str:
        if self.bfcl:
            return text.translate(_BFCL_STRINGS).lower()
        return unicodedata.normalize("NFKC", text).strip().casefold()


def shown(value: Any) -> str:
    """Return a value's `repr`, or a note if it is too large to have one."""
    try:
        return repr(value)
    except ValueError, RecursionError:
        return "a value too large to show"


def _part(schema: dict[str, Any], key: str) -> dict[str, Any]:
    return part if isinstance(part := schema.get(key), dict) else {}


def _lists_only(arguments: dict[str, Any]) -> bool:
    return all(isinstance(values, list) for values in arguments.values())


def _each_alone(arguments: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: [value] for name, value in arguments.items()}


def read_expected(reference: str, tools: list[dict[str, Any]]) -> list[Expected]:
    """Parse a reference into expected calls. An empty list expects none.

    Raise InputError if it is not a list of calls, or names a tool that the item lacks.
    """
    try:
        value = decode(reference)
    except ValueError as error:
        raise InputError(f"the expected calls are not valid JSON: {error}.") from None
    calls = calls_in_json(value)
    if calls is None or not all(isinstance(call.arguments, dict) for call in calls):
        raise InputError(
            'write the expected calls as [{"name": NAME, "arguments": {...}}], or as BFCL does: '
            "[{NAME: {ARGUMENT: [allowed values]}}]."
        )
    entries = value if isinstance(value, list) else [value]
    functions = [tool.get("function", tool) for tool in tools]
    expected = []
    for name, arguments in calls:
        bfcl = {name: arguments} in entries and _lists_only(arguments)
        offered = [each for each in functions if same_name(str(each.get("name")), name)]
        if tools and not offered:
            raise InputError(f"a call of {name!r} is expected, but the item has no such tool.")
        parameters = _part(offered[0], "parameters") if offered else {}
        expected.append(
            Expected(name, arguments if bfcl else _each_alone(arguments), bfcl, parameters)
        )
    return expected


def mismatch(calls: list[Call], expected: list[Expected]) -> str:
    """Match calls to expected ones in any order. Return why they differ, or "" if they don't."""
    if len(calls) != len(expected):
        return f"the number of calls is {len(calls)}, not {len(expected)}"
    faults = [[wanted.fault(call) for call in calls] for wanted in expected]
    partner: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        """A call may suit several expectations, so an earlier pairing may have to give way."""
        for call, fault in enumerate(faults[wanted]):
            if not fault and call not in tried:
                tried.add(call)
                if call not in partner or place(partner[call], tried):
                    partner[call] = wanted
                    return True
        return False

    unmet = [wanted for wanted in range(len(expected)) if not place(wanted, set())]
    if not unmet:
        return ""
    spare = [call for call in range(len(calls)) if call not in partner]
    nearest = max(spare, key=lambda call: same_name(calls[call].name, expected[unmet[0]].name))
    return faults[unmet[0]][nearest]
