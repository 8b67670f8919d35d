"""Reads the docstring under each field, for JSON Schemas.

Pydantic can do this, but only as each class is defined, which would slow every command.
"""

import ast
import inspect
import textwrap
from itertools import pairwise


def field_descriptions(section: type) -> dict[str, str | None]:
    """Return the docstring under each of a class's fields, inherited ones included."""
    found: dict[str, str | None] = {}
    for owner in reversed(section.__mro__):
        if owner.__module__.startswith("scoreyard."):
            [definition] = ast.parse(textwrap.dedent(inspect.getsource(owner))).body
            assert isinstance(definition, ast.ClassDef)
            for statement, following in pairwise([*definition.body, ast.Pass()]):
                if isinstance(statement, ast.AnnAssign):
                    below = ast.get_docstring(ast.Module([following], []))
                    found[ast.unparse(statement.target)] = below
    return found
