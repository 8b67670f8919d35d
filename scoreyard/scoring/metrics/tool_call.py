"""Whether a response calls the expected tools with acceptable arguments, and no others."""

from typing import Literal

from scoreyard.core.records import Item, Response, Score
from scoreyard.replies.tool_calls import calls_made, tool_names
from scoreyard.scoring.expected_calls import mismatch, read_expected, shown
from scoreyard.scoring.metric import Metric
from scoreyard.scoring.services import Services


class ToolCalls(Metric):
    """Passes a response that makes exactly the expected tool calls, in any order."""

    version = 2
    takes_objects = True

    http_options = frozenset()

    type: Literal["tool_call"] = "tool_call"
    threshold: float | None = 1

    def inspect(self, item: Item) -> None:
        super().inspect(item)
        for reference in item.references:
            read_expected(reference, item.tools)

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        answers = [read_expected(reference, item.tools) for reference in item.references]
        names = {expected.name for answer in answers for expected in answer}
        names |= tool_names(item.tools)
        calls = calls_made(response, names)
        steps: dict[str, object] = {"calls": [shown({name: given}) for name, given in calls]}
        failures = [mismatch(calls, answer) for answer in answers]
        if not calls and not response.output.strip():
            failures = ["the response is empty"]  # Silence is not a decision to call nothing.
        if all(failures):
            return Score(0.0, steps={**steps, "failure": failures[0]})
        return Score(1.0, steps=steps)
