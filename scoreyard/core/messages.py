"""The turns of a conversation. Encoded as JSON, a message is in OpenAI's chat layout."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec


class Text(msgspec.Struct, tag="text"):
    """A piece of text in a message of several parts."""

    text: str


class Image(msgspec.Struct, tag="image_url"):
    """An image in a message of several parts."""

    image_url: Any
    """An object with its `url`, which may be a data URL."""


class Attachment(msgspec.Struct, tag="attachment"):
    """A part of any other kind, such as audio. It can only be forwarded."""

    part: Any


type Part = Text | Image | Attachment


class ToolCall(msgspec.Struct):
    """A call that a model made to one of the request's tools."""

    name: str
    arguments: str
    """JSON text as the model wrote it, which may be invalid."""


def sanitised_tool_name(name: str) -> str:
    """Replace each character that endpoints refuse in a tool's name with `_`."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


class Message(msgspec.Struct, omit_defaults=True):
    """One turn of a conversation. The fields' order is part of every key: add new ones last."""

    role: str
    """system, developer, user, assistant or tool."""
    content: str | list[Part]
    name: Any = None
    tool_calls: Any = None
    """OpenAI's list of calls, exactly as the data gave it."""
    tool_call_id: Any = None
    forwarded: dict[str, Any] | None = None
    """What an outside caller sent, to be passed on with the fields that aren't read here."""

    @classmethod
    def from_openai(cls, sent: Mapping[str, Any]) -> Message:
        """Read an outside caller's message. Only its `role` must be there."""
        content = sent.get("content") or ""
        content = list(map(_part, content)) if isinstance(content, list) else str(content)
        extras = {key: sent.get(key) for key in ("name", "tool_calls", "tool_call_id")}
        return cls(sent["role"], content, **extras, forwarded=dict(sent))

    def to_openai(self) -> dict[str, Any]:
        """Return a copy as plain JSON values, for chat templates and for users' code."""
        return dict(msgspec.to_builtins(self.forwarded or self))

    @property
    def text(self) -> str:
        """Its content without the parts that are not text."""
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text for part in self.content if isinstance(part, Text))


def _part(sent: Any) -> Part:
    match sent:
        case {"type": "text", "text": str(text)}:
            return Text(text)
        case {"type": "image_url", "image_url": image}:
            return Image(image)
    return Attachment(sent)


def with_system(system_prompt: str | None, messages: list[Message]) -> list[Message]:
    """Put a system prompt first. Many chat templates take only one, so two are joined."""
    if not system_prompt:
        return messages
    if messages[0].role == "system":
        system_prompt, messages = f"{system_prompt}\n\n{messages[0].text}", messages[1:]
    return [Message("system", system_prompt), *messages]
