"""The server's side of the OpenAI chat protocol, for those who call a model through Scoreyard."""

import json
import secrets
import time
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from scoreyard.core.messages import Message
from scoreyard.core.records import Request, Response
from scoreyard.spec.base import OneOrMore
from scoreyard.spec.generation import Generation


class ChatCall(BaseModel):
    """A chat request. A field that can't be honoured is refused if it would change the answer."""

    model: str = ""
    messages: list[dict[str, Any]] = Field(min_length=1)
    tools: list[dict[str, Any]] | None = None
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=100)
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = Field(None, ge=-1, le=2**31)
    repetition_penalty: float | None = Field(None, gt=0, le=100)
    stop: OneOrMore[str] | None = None
    seed: int | None = None
    n: int | None = Field(None, ge=1, le=128)
    stream: bool | None = None
    logprobs: Literal[False] | None = None
    tool_choice: Literal["auto"] | None = None
    frequency_penalty: Literal[0] | None = None
    presence_penalty: Literal[0] | None = None
    response_format: dict[Literal["type"], Literal["text"]] | None = None

    @field_validator("messages")
    @classmethod
    def _need_roles(cls, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if not all(isinstance(message.get("role"), str) for message in messages):
            raise ValueError("each needs a role")
        return messages

    def requests(self) -> list[Request]:
        """Return one request for each sample. Without a seed, each call draws its own."""
        seed = secrets.randbits(30) if self.seed is None and self.temperature else self.seed
        generation = Generation(
            **self.model_dump(include={"temperature", "top_p", "top_k", "repetition_penalty", "n"}),
            max_tokens=self.max_completion_tokens or self.max_tokens,
            stop=list(filter(None, self.stop or ())),
            seed=None if seed is None else seed % 2**62,
        )
        messages = list(map(Message.from_openai, self.messages))
        return [Request(messages, each, self.tools or []) for each in generation.samplings()]


def completion(call: ChatCall, model: str, responses: Sequence[Response]) -> tuple[str, str]:
    """Return the reply's body and its media type. A stream has one chunk."""
    read, written = responses[0].input_tokens, sum(each.output_tokens for each in responses)
    part = "delta" if call.stream else "message"
    body = json.dumps(
        {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "object": "chat.completion.chunk" if call.stream else "chat.completion",
            "created": int(time.time()),
            "model": model,
            "choices": [
                {"index": n, part: _message(response), "finish_reason": response.stop_reason}
                for n, response in enumerate(responses)
            ],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
            },
        }
    )
    if call.stream:
        return f"data: {body}\n\ndata: [DONE]\n\n", "text/event-stream"
    return body, "application/json"


def model_list(names: Sequence[str]) -> dict[str, Any]:
    """Return the body of a reply to `/v1/models`."""
    data = [
        {"id": name, "object": "model", "created": 0, "owned_by": "scoreyard"} for name in names
    ]
    return {"object": "list", "data": data}


def error_body(message: str) -> dict[str, Any]:
    """Return the body of an error reply."""
    return {"error": {"message": message}}


def _message(response: Response) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": response.output}
    if response.reasoning:
        message["reasoning_content"] = response.reasoning
    for index, call in enumerate(response.tool_calls):
        function = {"name": call.name, "arguments": call.arguments}
        entry = {"index": index, "id": f"call_{index}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(entry)
    return message
