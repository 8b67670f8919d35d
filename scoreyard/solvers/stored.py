"""Takes the response from the data, and calls no model."""

from typing import Any

from scoreyard.core.errors import InputError, ItemError, suggest
from scoreyard.core.records import Item, Response, encode
from scoreyard.data.layouts.items import output_text
from scoreyard.models.calling.tokens import estimate_tokens
from scoreyard.replies.reasoning import split_response
from scoreyard.solvers.base import Solution, Solver, SolverContext


class StoredSolver(Solver):
    """Reads the model's `column`, or without one the item's own output."""

    def applies(self) -> bool:
        return not self.model.is_called

    def check(self, item: Item, takes_objects: bool) -> None:
        if (column := self.model.options.get("column")) is None:
            if item.output is None:
                raise InputError(
                    "there is no output to score. Add `models`, or name the column that holds the "
                    "outputs with `columns: {{output: NAME}}`.",
                    code="no_output",
                )
            return
        try:
            cell = _cell_of(item, column)
        except KeyError:
            hint = suggest(column, item.fields)
            raise InputError(
                "there is no column {column!r}. {hint}", code="no_column", column=column, hint=hint
            ) from None
        if isinstance(cell, dict) and cell and "role" not in cell and not takes_objects:
            example = f"{column}.{next(iter(cell))}"
            raise InputError(
                "column {column!r} holds an object. Name the key with the text, as in {example}.",
                code="output_is_object",
                column=column,
                example=example,
            )

    def inputs(self, item: Item, sample: int) -> tuple[object, ...]:
        return (item,)

    def is_current(self, item: Item, stored: str) -> bool:
        # An earlier release may have split the same text differently.
        return stored == encode(self._read(item))

    def estimate(self, item: Item, sample: int, reply_tokens: int) -> tuple[list[int], int]:
        return [], 0 if item.failure else estimate_tokens(self._read(item).output)

    async def solve(self, item: Item, sample: int, context: SolverContext) -> Solution:
        return self._read(item), None

    def _read(self, item: Item) -> Response:
        column = self.model.options.get("column")
        if item.failure and column in (None, "output"):
            raise ItemError(item.failure)
        return split_response(
            item.output if column is None else output_text(_cell_of(item, column))
        )


def _cell_of(item: Item, column: str) -> Any:
    """`a.b` is the key `b` of the object in column `a`. Raise KeyError if there is none."""
    outer, _, inner = column.rpartition(".")
    if column not in item.fields and isinstance(holder := item.fields.get(outer), dict):
        return holder[inner]
    return item.fields[column]
