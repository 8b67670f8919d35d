"""Reads a programming problem from a row in HumanEval's or MBPP's layout."""

import ast
import re
from typing import NamedTuple

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item
from scoreyard.replies.python_syntax import Definition, Function, binds, parse, statements, uses
from scoreyard.scoring.columns import list_column
from scoreyard.scoring.programs.answer import code_pieces, defines

_CAN_FAIL = re.compile("assert|raise")


class Problem(NamedTuple):
    """A programming problem: its tests, and what the answer has to define."""

    tests: str
    tested: set[str]
    """The names that the tests expect the answer to define."""
    stub: str
    """The code that the model was shown, ending in the start of the function to write."""

    @property
    def prelude(self) -> str:
        """The stub's imports and helpers, which an answer need not repeat."""
        found = statements(self.stub) if self.stub else []
        return "\n".join(text for node, text in found if not binds(node) & self.tested)


def read_problem(item: Item) -> Problem:
    """Read an item's tests and stub. Raise InputError unless it has tests that could fail."""
    checks = _code(item, "test_list") or _code(item, "test")
    if not checks:
        raise InputError(
            "there are no tests. Give the columns `test` and `entry_point`, as HumanEval does, "
            "or `test_list`, as MBPP does."
        )
    tests = "\n".join([*_code(item, "test_imports"), *_code(item, "test_setup_code"), *checks])
    entry_point = str(item.fields.get("entry_point") or "").strip()
    if entry_point and not entry_point.isidentifier():
        raise InputError(f"the `entry_point` {entry_point!r} is not a function's name.")
    try:
        body = parse(tests).body
    except SyntaxError as error:
        raise InputError(f"the tests are not valid Python: {error}.") from None
    tests = "\n".join([tests, *_missing_calls(body, entry_point)])
    if not _CAN_FAIL.search(tests):
        raise InputError("the tests check nothing. Write them as `assert` statements.")
    if entry_point:
        return Problem(tests, {entry_point}, _stub(item, entry_point))
    used = {name for node in body for name in uses(node)}
    return Problem(tests, used.difference(*map(binds, body)), "")


def _code(item: Item, column: str) -> list[str]:
    parts = list_column(item, column)
    if not all(isinstance(part, str) for part in parts):
        raise InputError(f"the column `{column}` must hold Python code as text.")
    return [re.sub(r"\r\n?", "\n", part).strip() for part in parts if part.strip()]


def _missing_calls(body: list[ast.stmt], entry_point: str) -> list[str]:
    """Tests that are defined and never called would pass every answer."""
    calls = []
    for node in body:
        if isinstance(node, ast.ClassDef) and "Test" in ast.unparse(node).partition("\n")[0]:
            raise InputError("test classes are not run. Write `assert` statements or functions.")
        if not isinstance(node, Function) or not node.name.startswith(("check", "test")):
            continue
        if any(node.name in uses(other) for other in body if other is not node):
            continue
        if not node.args.args and isinstance(node, ast.FunctionDef):
            calls.append(f"{node.name}()")
        elif node.name == "check" and entry_point:
            calls.append(f"check({entry_point})")
        else:
            fix = "Give the column `entry_point`" if node.name == "check" else "Call it"
            raise InputError(f"the tests define `{node.name}` and never call it. {fix}.")
    if not calls and all(isinstance(node, Definition) for node in body):
        raise InputError("the tests check nothing: they only hold definitions.")
    return calls


def _stub(item: Item, entry_point: str) -> str:
    pieces = code_pieces(str(item.fields.get("prompt") or item.prompt))
    return next((text for text, _ in reversed(pieces) if defines(text, {entry_point})), "")
