"""What a labeller sees of a response: never its model, its place or a judge's verdict."""

from collections.abc import Iterator, Sequence
from typing import Any

from scoreyard.core.records import Item, Response, decode_item, decode_response
from scoreyard.review.reviews import Review
from scoreyard.scoring.variables import variables
from scoreyard.spec.prompt_template import as_text
from scoreyard.store.labels import ReviewTask

Card = dict[str, Any]
JUDGE_PROMPT = "What the judge was asked"


def read_cards(review: Review, tasks: Sequence[ReviewTask]) -> Iterator[Card]:
    """Yield what a labeller is shown for each task: prompt, reference, output and context."""
    stored = review.stored_texts([task.place for task in tasks])
    for task, (stored_item, stored_response) in zip(tasks, stored, strict=True):
        item, response = decode_item(stored_item), decode_response(stored_response)
        texts = variables(item, response)
        calls = (f"{call.name}({call.arguments})" for call in response.tool_calls)
        yield {
            "ticket": task.ticket,
            "prompt": texts["full_prompt"],
            "reference": texts["all_references"],
            "output": "\n".join(filter(None, [response.output, *calls])),
            "context": _context(review, item, response),
        }


def _context(review: Review, item: Item, response: Response) -> dict[str, str]:
    if review.is_audit:
        return {JUDGE_PROMPT: review.metric.audited_prompt(item, response)}
    # A column of outputs would give its model away.
    outputs = {model.options.get("column") for model in review.plan.models}
    shown = (name for name in review.planned.options["show"] if name not in outputs)
    return {name: as_text(item.fields[name]) for name in shown}
