"""What flows through a run: items, requests, responses and scores.

Items, responses and scores are stored as JSON. Add fields, with defaults; never rename one.
"""

from typing import Any, Literal

import msgspec

from scoreyard.core.messages import Message, ToolCall


class Item(msgspec.Struct, omit_defaults=True):
    """One dataset row."""

    prompt: str = ""
    """The question as metrics and reports see it: the last user message of a conversation."""
    references: list[str] = []
    """Acceptable answers, none of them blank."""
    fields: dict[str, Any] = {}
    """Every column of the row under its own name, as JSON values."""
    messages: list[Message] | None = None
    """Sent in place of `prompt`: a conversation, or the prompt with instructions and examples."""
    followups: list[str] = []
    """Later user turns, each asked after the model has answered the one before."""
    tools: list[dict[str, Any]] = []
    """Tool definitions in the OpenAI layout."""
    options: list[str] = []
    """The option texts of a multiple-choice question, in the order A, B, C..."""
    output: str | None = None
    """A response that the data already holds."""
    failure: str | None = None
    """Why an exported row has no output. It stays unscored, and is no empty answer."""
    category: str | None = None
    group: str | None = None
    """Items of one group are not independent, such as questions on one passage."""

    @property
    def completion(self) -> str:
        """The first reference, or an empty text."""
        return self.references[0] if self.references else ""

    @property
    def letters(self) -> list[str]:
        """The options' letters."""
        return [chr(ord("A") + position) for position in range(len(self.options))]


class Sampling(msgspec.Struct, frozen=True, omit_defaults=True):
    """Generation settings with every default applied. None leaves the choice to the engine."""

    max_tokens: int | None = None
    temperature: float = 0.0
    top_p: float | None = None
    top_k: int | None = None
    repetition_penalty: float | None = None
    stop: tuple[str, ...] = ()
    seed: int | None = None


class Request(msgspec.Struct, omit_defaults=True):
    """One call to a model, in no provider's own layout."""

    messages: list[Message]
    sampling: Sampling = Sampling()
    tools: list[dict[str, Any]] = []
    choices: list[str] = []
    """The reply must be exactly one of these. Only hosted models can be held to that."""
    weigh: bool = False
    """Generate one token, and report each choice's probability from it."""


class Response(msgspec.Struct, omit_defaults=True):
    """One sample of one model on one item."""

    output: str = ""
    """The answer, without reasoning. In a conversation, the answer to the last turn."""
    reasoning: str = ""
    cut_off: bool = False
    tool_calls: list[ToolCall] = []
    earlier: list[str] = []
    """The answers to the turns before the last."""
    probabilities: dict[str, float] = {}
    """For a weighed request: each choice's share, summing to 1. `output` is the likeliest."""
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def stop_reason(self) -> Literal["stop", "length", "tool_calls"]:
        """Why the model stopped writing, in OpenAI's words."""
        return "length" if self.cut_off else "tool_calls" if self.tool_calls else "stop"


class Score(msgspec.Struct, omit_defaults=True):
    """What one metric made of one response. A value of None is unscored, and `error` says why."""

    value: float | None = None
    label: str | None = None
    error: str | None = None
    steps: dict[str, Any] = {}
    """How the value came about, in order: the extracted answer, the judge's prompt and reply."""
    counts: list[int] = []
    """Summed over a dataset for figures that are not means, such as corpus BLEU."""


def encode(record: object) -> str:
    """Return a record as the JSON text in which it is stored."""
    return msgspec.json.encode(record).decode()


decode_item = msgspec.json.Decoder(Item).decode
decode_response = msgspec.json.Decoder(Response).decode


def trivial_request(sampling: Sampling) -> Request:
    """Return a request that any working model answers, to test whether one does."""
    return Request([Message("user", "Reply with OK.")], sampling)
