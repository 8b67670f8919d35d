"""Builds items from a file's records."""

from collections.abc import Callable, Iterator
from typing import Any

from scoreyard.core.errors import InputError, located
from scoreyard.core.messages import Message
from scoreyard.core.records import Item
from scoreyard.data.layouts import choices
from scoreyard.data.layouts.columns import Columns, assign_roles, normalise_name
from scoreyard.data.layouts.conversation import read_messages, read_tools, structured
from scoreyard.data.sources.local_file import Fields, Record
from scoreyard.spec.dataset import ReadOptions
from scoreyard.spec.prompt_template import as_text, template

LocatedItem = tuple[str, Item]
"""Where a user finds an item, and the item."""

_SIMPLE_ROLES = {"prompt", "completion", "output", "category", "group"}
# Under these names, a cell of JSON text is a list. Under others it may be one answer.
_LIST_NAMES = {"turns", "answers", "references", "targets"}
_MAX_BUILDERS = 1000


def read_items(
    records: Callable[[], Iterator[Record]],
    reading: ReadOptions,
    subset: str | None = None,
    templated: bool = False,
) -> Iterator[LocatedItem]:
    """Stream one file's items. With `templated`, a template supplies the prompt later."""

    numbering: str | None = reading.answer_numbers
    for found in _unlettered(records(), reading, subset, templated):
        origin, item = found
        if item.options:
            if numbering is None and choices.has_number(item.references):
                whole_file = _unlettered(records(), reading, subset, templated)
                numbering = choices.infer_numbering((each for _, each in whole_file), origin)
            letters = choices.answer_letters(item, numbering)
            if letters is None:
                raise InputError(
                    f"{origin}: the answer {item.completion} is none of the {len(item.options)} "
                    f"options with `answer_numbers: {numbering}`."
                )
            item.references = letters
        yield found


def render(source: str, item: Item, **more: str) -> str:
    """Fill a prompt template from an item's columns."""
    variables = {**item.fields, **more}
    if item.prompt:
        variables["prompt"] = item.prompt
    if item.references:
        variables["completion"] = item.completion
    if item.options:
        variables["options"] = choices.lettered(item)
    return template(source).render(variables)


def ask(item: Item, text: str) -> None:
    """Make `text` the item's last user message, replacing the one that is there."""
    messages = item.messages or []
    if messages and messages[-1].role == "user":
        messages = messages[:-1]
    if messages or text != item.prompt:
        item.messages = [*messages, Message("user", text)]
    else:
        item.messages = None


def _unlettered(
    records: Iterator[Record], reading: ReadOptions, subset: str | None, templated: bool
) -> Iterator[LocatedItem]:
    # JSON rows may each have other keys.
    builders: dict[tuple[str, ...], _ItemBuilder] = {}
    first: _ItemBuilder | None = None
    for origin, fields in records:
        try:
            if (builder := builders.get(names := tuple(fields))) is None:
                columns = assign_roles(names, reading.columns, strict=first is None)
                builder = _ItemBuilder(columns, subset)
                first = first or builder
                if not (templated or builder.asks or (builder.output and not first.asks)):
                    raise InputError(
                        "no column is the prompt. Found: {columns}. Name it with `columns: "
                        "{{prompt: NAME}}`, or write a `prompt:` template. If a table has no "
                        "header, give one: `header: [prompt, completion]`.",
                        code="no_prompt_column",
                        columns=", ".join(names) or "none",
                    )
                if builder.asks and not (templated or first.asks):
                    raise InputError(
                        "this row has a prompt, but the file's first row has none.",
                        code="late_prompt",
                    )
                if len(builders) < _MAX_BUILDERS:
                    builders[names] = builder
            item = builder.item(fields)
        except InputError as error:  # Not `at`, which would slow every row.
            raise InputError(located(origin, error.message)) from None
        yield origin, item


class _ItemBuilder:
    """Makes items from rows with one set of columns."""

    def __init__(self, columns: Columns, subset: str | None) -> None:
        roles = columns.roles
        self.columns, self.subset = columns, subset
        self.prompt, self.completion = roles.get("prompt"), roles.get("completion")
        self.output, self.category = roles.get("output"), roles.get("category")
        self.group = roles.get("group")
        self.asks = "prompt" in roles or "messages" in roles
        self.lists = [name for name in roles.values() if normalise_name(name) in _LIST_NAMES]
        self.simple = _SIMPLE_ROLES.issuperset(roles) and not (
            columns.letters or columns.detail or self.lists
        )

    def item(self, fields: Fields) -> Item:
        prompt = "" if self.prompt is None else fields[self.prompt]
        answer = "" if self.completion is None else fields[self.completion]
        if self.simple and type(prompt) is str and type(answer) is str:
            item = Item(prompt, [answer] if answer and not answer.isspace() else [], fields)
        else:
            item = self._general_item(fields)
        if self.output is not None:
            item.output = output_text(fields[self.output])
            if self.columns.error and not item.output:
                item.failure = as_text(fields[self.columns.error]) or None
        if self.category is not None:
            item.category = as_text(fields[self.category]).strip() or self.subset
        else:
            item.category = self.subset
        if self.group is not None:
            item.group = as_text(fields[self.group]).strip() or None
        return item

    def _general_item(self, fields: Fields) -> Item:
        cells = {
            role: structured(fields[name]) if name in self.lists else fields[name]
            for role, name in self.columns.roles.items()
            if not _is_blank(fields[name])
        }
        item, prompt, answer = Item(fields=fields), cells.get("prompt"), cells.get("completion")
        if isinstance(prompt, dict):
            raise InputError(
                "column {column!r} holds an object, not text. Make each row one object, or write "
                "a `prompt:` template and add `columns: {{prompt: null}}`.",
                code="prompt_is_object",
                column=self.prompt,
            )
        if isinstance(prompt, list) and isinstance(prompt[0], dict | list):
            cells.setdefault("messages", prompt)
        elif isinstance(prompt, list):
            item.prompt, *item.followups = map(as_text, prompt)
        else:
            item.prompt = as_text(prompt)
        if self.columns.detail and not _is_blank(detail := fields[self.columns.detail]):
            item.prompt = f"{item.prompt}\n\n{as_text(detail)}"
        if "followups" in cells:
            later = structured(cells["followups"])
            item.followups += map(as_text, later if isinstance(later, list) else [later])
        if item.followups and isinstance(answer, list) and len(answer) == len(item.followups) + 1:
            answer = answer[-1]  # One for each turn, and it is the last turn that is scored.
        if "messages" in cells:
            reply = _add_conversation(item, structured(cells["messages"]))
            answer = reply if answer is None else answer
        if "system" in cells:
            _add_system(item, as_text(cells["system"]))
        if "tools" in cells:
            item.tools = read_tools(structured(cells["tools"]))
            if isinstance(calls := structured(answer), list | dict):
                answer = as_text(calls)
            elif item.tools and fields.get(self.completion or "") == []:
                answer = "[]"  # No call is the right answer.
        if "options" in cells:
            item.options = choices.read_options(cells["options"])
        else:
            item.options = choices.trimmed(fields[name] for name in self.columns.letters)
        item.references = _references(answer)
        return item


def _is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value is None or value == []


def output_text(value: Any) -> str:
    """Return a stored output as text, unwrapping a one-element list or a chat message."""
    if type(value) is str:
        return value
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        return value[0]
    if isinstance(value, dict) and value.get("role") == "assistant":  # A logged chat message.
        return as_text(value.get("tool_calls") or value.get("content"))
    return as_text(value)


def _references(answer: Any) -> list[str]:
    if isinstance(answer, dict) and answer.keys() == {"text", "answer_start"}:  # SQuAD's layout.
        answer = answer["text"]
    if not isinstance(answer, list) or any(isinstance(each, dict | list) for each in answer):
        answer = [answer]
    return list(dict.fromkeys(as_text(each) for each in answer if not _is_blank(each)))


def _add_conversation(item: Item, value: Any) -> Any:
    """Give the item its conversation, and return the closing reply if it has one."""
    messages, reply = read_messages(value), None
    asked = [message.text for message in messages if message.role == "user"]
    last = messages[-1].role if messages else None
    if item.prompt and last not in ("user", "tool") and asked[-1:] != [item.prompt]:
        asked.append(item.prompt)  # The messages are the history before the question.
        messages.append(Message("user", item.prompt))
    elif last == "assistant":
        closing = messages.pop()
        reply = closing.tool_calls or closing.text
    if not asked or messages[-1].role not in ("user", "tool"):
        raise InputError(
            "the messages must end with a user's turn, or with the one reply to it.",
            code="bad_last_message",
        )
    item.prompt, item.messages = asked[-1], messages
    return reply


def _add_system(item: Item, text: str) -> None:
    messages = item.messages or [Message("user", item.prompt)]
    if messages[0].role != "system":
        item.messages = [Message("system", text), *messages]
    elif messages[0].text != text:
        raise InputError(
            "the system column and the messages give two different system prompts.",
            code="two_system_prompts",
        )
