"""Messages to prompt tokens, through the model's chat template if it has one."""

import json
from contextlib import suppress
from typing import Any

from scoreyard.core.errors import ItemError
from scoreyard.core.messages import Message, Text
from scoreyard.core.records import Request

Turn = dict[str, Any]
"""A message as chat templates take it."""

_MARK = "scoreyard_probe"
_PROBE_TOOL = {
    "type": "function",
    "function": {
        "name": _MARK,
        "description": "",
        "parameters": {"type": "object", "properties": {}, "required": []},
    },
}
_TOOLS_INSTRUCTION = (
    "You can call these tools:\n{tools}\n\nTo call one, reply with\n"
    '<tool_call>{{"name": "its name", "arguments": {{"parameter": "value"}}}}</tool_call>'
)
# Families of models name this switch differently.
_NO_THINKING = {"enable_thinking": False, "thinking": False}


class ChatTemplate:
    """Renders messages for a model, working around a template that lacks tools or system turns."""

    def __init__(self, tokenizer: Any, arguments: dict[str, Any]) -> None:
        self._tokenizer = tokenizer
        self._arguments = arguments
        self.plain = not (tokenizer.chat_template or arguments.get("chat_template"))
        # Templates refuse what they don't support, or drop it without a word.
        question = {"role": "user", "content": "?"}
        self._takes_system = self._shows_mark([{"role": "system", "content": _MARK}, question])
        self._takes_tools = self._shows_mark([question], tools=[_PROBE_TOOL])

    def encode(self, request: Request) -> tuple[list[int], bool]:
        """Return the prompt's tokens, and whether it ends inside an open `<think>` block."""
        try:
            text = self._render(request)
        except Exception as error:
            raise ItemError(f"The messages don't suit the chat template: {error}") from error
        thinking = not self.plain and text.rstrip().endswith("<think>")
        if thinking and request.choices:
            text, thinking = text.rstrip() + "\n\n</think>\n\n", False
        try:
            # A template writes its own BOS.
            tokens = self._tokenizer.encode(text, add_special_tokens=self.plain, verbose=False)
        except (TypeError, ValueError) as error:
            raise ItemError("The prompt is not valid Unicode text.") from error
        return tokens, thinking

    def _render(self, request: Request) -> str:
        messages = [_as_templates_expect(message) for message in request.messages]
        arguments: dict[str, Any] = dict(_NO_THINKING) if request.choices else {}
        if request.tools and self._takes_tools:
            arguments["tools"] = request.tools
        elif request.tools:
            messages = _describe_tools(messages, request.tools)
        if not self._takes_system:
            messages = _fold_system(messages)
        if not self.plain:
            return self._apply(messages, **arguments)
        if len(messages) == 1:
            return str(messages[0]["content"])
        turns = [f"{message['role'].capitalize()}: {message['content']}" for message in messages]
        return "\n\n".join([*turns, "Assistant:"])

    def _apply(self, messages: list[Turn], **arguments: Any) -> str:
        text: str = self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, **self._arguments | arguments
        )
        return text

    def _shows_mark(self, messages: list[Turn], **arguments: Any) -> bool:
        with suppress(Exception):
            return not self.plain and _MARK in self._apply(messages, **arguments)
        return False


def _as_templates_expect(given: Message) -> Turn:
    """From the OpenAI layout: content becomes one string, and tool arguments an object."""
    if not (isinstance(given.content, str) or all(type(part) is Text for part in given.content)):
        raise ValueError("a hosted model takes only text")
    message: Turn = given.to_openai() | {"content": given.text}
    for call in message.get("tool_calls") or []:
        function = call.get("function", call)
        with suppress(KeyError, TypeError, ValueError):
            function["arguments"] = json.loads(function["arguments"])
    return message


def _describe_tools(messages: list[Turn], tools: list[dict[str, Any]]) -> list[Turn]:
    listed = "\n".join(json.dumps(tool.get("function", tool), ensure_ascii=False) for tool in tools)
    text = _TOOLS_INSTRUCTION.format(tools=listed)
    if messages[0]["role"] == "system":
        text, messages = f"{messages[0]['content']}\n\n{text}", messages[1:]
    return [{"role": "system", "content": text}, *messages]


def _fold_system(messages: list[Turn]) -> list[Turn]:
    """Put each system text at the head of the user message that follows it."""
    folded: list[Turn] = []
    held: list[str] = []
    for message in messages:
        if message["role"] == "system":
            held.append(message["content"])
        elif message["role"] == "user":
            folded.append(message | {"content": "\n\n".join([*held, message["content"]])})
            held = []
        else:
            folded.append(message)
    return [*folded, {"role": "user", "content": "\n\n".join(held)}] if held else folded
