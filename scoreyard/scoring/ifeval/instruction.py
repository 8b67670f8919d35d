"""Reads a row's instructions, and tells whether a response follows one."""

import inspect
from functools import cache
from typing import Any, NamedTuple

from pydantic import create_model

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.records import Item
from scoreyard.scoring.columns import list_column
from scoreyard.scoring.ifeval.checks import CHECKS
from scoreyard.spec.base import Section, validate


class Instruction(NamedTuple):
    """One verifiable instruction: its IFEval id, and the arguments of its check."""

    id: str
    arguments: dict[str, Any]

    def followed(self, response: str, loose: bool) -> bool:
        """Whether a response passes the check. With `loose`, a trimmed form of it may pass."""
        readings = _loose_readings(response) if loose else [response]
        return any(text.strip() and CHECKS[self.id](text, **self.arguments) for text in readings)


def _loose_readings(response: str) -> list[str]:
    """With and without the first line, the last line and Markdown's asterisks."""
    lines = response.split("\n")
    cut = ["\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1])]
    texts = [response, *cut]
    return list(dict.fromkeys([*texts, *(text.replace("*", "") for text in texts)]))


def read_instructions(item: Item) -> list[Instruction]:
    """Read and validate an item's `instruction_id_list` and `kwargs` columns."""
    ids = list_column(item, "instruction_id_list")
    if not ids:
        raise InputError("there are no instructions. List them in a column `instruction_id_list`.")
    kwargs = list_column(item, "kwargs") or [{}] * len(ids)
    if len(kwargs) != len(ids) or not all(isinstance(entry or {}, dict) for entry in kwargs):
        raise InputError(f"`kwargs` must hold one mapping for each of the {len(ids)} instructions.")
    return [_instruction(str(id_), entry or {}) for id_, entry in zip(ids, kwargs, strict=True)]


def _instruction(id_: str, kwargs: dict[str, Any]) -> Instruction:
    if id_ not in CHECKS:
        raise InputError(f"unknown instruction {id_!r}. {suggest(id_, CHECKS)}")
    # Copies in a columnar format pad each row with the other instructions' keys.
    given = {name: value for name, value in kwargs.items() if value is not None}
    return Instruction(id_, dict(validate(_arguments(id_), given, f"the `kwargs` of {id_}")))


@cache
def _arguments(id_: str) -> type[Section]:
    _, *parameters = inspect.signature(CHECKS[id_]).parameters.values()
    fields: dict[str, Any] = {each.name: (each.annotation, ...) for each in parameters}
    return create_model("Arguments", __base__=Section, **fields)
