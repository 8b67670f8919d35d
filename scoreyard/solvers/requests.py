"""What a candidate is asked, and the keys under which its answers and their scores are reused."""

from typing import Any

from scoreyard.core.errors import ItemError
from scoreyard.core.records import Item, Message, Request, Response, digest, split_response
from scoreyard.data.layouts.items import output_text
from scoreyard.spec.plan import PlannedGeneration, PlannedMetric, PlannedModel


def with_system(system_prompt: str | None, messages: list[Message]) -> list[Message]:
    """Many chat templates take one system message only, so an item's own is joined to it."""
    if not system_prompt:
        return messages
    if messages[0]["role"] == "system" and isinstance(messages[0]["content"], str):
        system_prompt, messages = f"{system_prompt}\n\n{messages[0]['content']}", messages[1:]
    return [{"role": "system", "content": system_prompt}, *messages]


def build_request(
    model: PlannedModel, asking: PlannedGeneration, item: Item, sample: int
) -> Request:
    messages = item.messages or [{"role": "user", "content": item.prompt}]
    messages = with_system(model.options.get("system_prompt"), messages)
    if asking.likelihood:
        return Request(messages, asking.samplings[sample], choices=item.letters, weigh=True)
    return Request(messages, asking.samplings[sample], item.tools)


def cell_of(item: Item, column: str) -> Any:
    """`a.b` is the key `b` of the object in column `a`. Raise KeyError if there is none."""
    outer, _, inner = column.rpartition(".")
    if column not in item.fields and isinstance(holder := item.fields.get(outer), dict):
        return holder[inner]
    return item.fields[column]


def held_response(model: PlannedModel, item: Item) -> Response:
    """Return the output that the data holds for this model."""
    column = model.options.get("column")
    if item.failure and column in (None, "output"):
        raise ItemError(item.failure)
    return split_response(item.output if column is None else output_text(cell_of(item, column)))


def response_key(model: PlannedModel, request: Request | None, item: Item, sample: int) -> bytes:
    if request is None:
        return digest(model.identity, item)
    return digest(model.identity, request, item.followups, sample)


def score_key(metric: PlannedMetric, item: str, response: str, baseline: str | None) -> bytes:
    """Takes the item and the responses as stored. `baseline` is empty for the baseline itself."""
    return digest(metric.identity, item, response, baseline)
