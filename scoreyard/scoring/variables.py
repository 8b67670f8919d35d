"""The names that a metric's templates can use."""

from typing import Any

from scoreyard.core.messages import Message
from scoreyard.core.records import Item, Response


def variables(item: Item, response: Response) -> dict[str, Any]:
    """Return a template's variables: the columns, the usual names and TI-ONE's names.

    The system prompt is not among them.
    """
    history = [
        message
        for message in (item.messages or [])[:-1]
        if message.role not in ("system", "developer")
    ]
    turns = [message.to_openai() for message in history]
    data = {**item.fields, "question": item.prompt, "gt": item.completion, "history": turns}
    return {
        # Before the columns, because `response` is a common name for one.
        "response": {"content": response.output, "reasoning_content": response.reasoning},
        **item.fields,
        "prompt": item.prompt,
        "completion": item.completion,
        "references": item.references,
        "output": response.output,
        "prompts": [item.prompt, *item.followups],
        "outputs": [*response.earlier, response.output],
        "full_prompt": _full_prompt(item, history, response.earlier),
        "all_references": "\n\n".join(item.references),
        "data": data,
    }


def _full_prompt(item: Item, history: list[Message], earlier: list[str]) -> str:
    """All that the last answer replies to: the question, its options and the turns before it."""
    question = item.prompt
    if any(option not in question for option in item.options):
        options = zip(item.letters, item.options, strict=True)
        question += "".join(f"\n{letter}. {option}" for letter, option in options)
    if not history and not item.followups:
        return question
    turns = [(message.role, message.text) for message in history]
    turns.append(("user", question))
    for answer, followup in zip(earlier, item.followups, strict=False):
        turns += [("assistant", answer), ("user", followup)]
    return "\n\n".join(f"{role.capitalize()}: {text}" for role, text in turns)
