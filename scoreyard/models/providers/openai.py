"""Any service that speaks the OpenAI protocol."""

import json
import math
from collections import defaultdict
from typing import Any

import msgspec

from scoreyard.core.errors import ItemError
from scoreyard.core.messages import ToolCall
from scoreyard.core.records import Request, Response
from scoreyard.core.results import storable
from scoreyard.models.calling.tokens import estimate_request, estimate_tokens
from scoreyard.models.errors import TransientError
from scoreyard.models.providers.base import Capability, ProviderContext
from scoreyard.models.providers.http import HttpProvider
from scoreyard.replies.reasoning import split_response
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.plan import PlannedModel

_LEAST_VERDICT_MASS = 0.5
_SETTINGS_KEPT = 1024
_BROKEN_OFF = {"error", "abort", "network_error", "insufficient_system_resource"}
_CUT_OFF = {"length", "max_tokens", "model_length", "model_context_window_exceeded"}


class OpenAIChatProvider(HttpProvider):
    """Calls `/chat/completions` and `/embeddings`."""

    capabilities = frozenset({Capability.GENERATE, Capability.EMBED, Capability.WEIGH})

    def __init__(self, model: PlannedModel, context: ProviderContext) -> None:
        super().__init__(model, context)
        self._chat = self.route("chat/completions")
        self._settings: dict[object, dict[str, Any]] = {}

    async def generate(self, request: Request) -> Response:
        reply = await self.exchange(self._chat, self._body(request))
        try:
            return _read_chat(reply, request)
        except ItemError as error:
            error.billed = _usage(reply)
            raise
        except LookupError, TypeError, AttributeError, ValueError:
            raise TransientError(
                f"the reply is not a chat completion: {self.quote(reply)}"
            ) from None

    async def embed(self, texts: list[str]) -> list[list[float]]:
        body = {"model": self.spec.model, "input": texts, **self.spec.extra_body}
        reply = await self.exchange(self.route("embeddings"), body)
        try:
            vectors = {row.get("index", n): row["embedding"] for n, row in enumerate(reply["data"])}
            return [[float(part) for part in vectors[n]] for n in range(len(texts))]
        except LookupError, TypeError, AttributeError, ValueError:
            raise TransientError(f"the reply holds no embeddings: {self.quote(reply)}") from None

    async def list_models(self) -> list[str]:
        reply = await self.exchange(self.route("models"), None)
        try:
            return [str(model["id"]) for model in reply["data"]]
        except LookupError, TypeError:
            return []

    def _body(self, request: Request) -> dict[str, Any]:
        if (settings := self._settings.get((request.sampling, request.weigh))) is None:
            settings = _settings(self.spec, request)
            if len(self._settings) < _SETTINGS_KEPT:
                self._settings[request.sampling, request.weigh] = settings
        messages = [message.forwarded or message for message in request.messages]
        body = {"model": self.spec.model, "messages": messages, **settings}
        if request.tools and "tools" not in self.spec.extra_body:
            body["tools"] = request.tools
        return body


def _settings(spec: ModelSpec, request: Request) -> dict[str, Any]:
    settings = msgspec.structs.asdict(request.sampling) | {"stop": request.sampling.stop or None}
    if request.weigh:
        settings |= {"max_tokens": 1, "logprobs": True, "top_logprobs": 20}
    return {k: value for k, value in (settings | spec.extra_body).items() if value is not None}


def _read_chat(reply: Any, request: Request) -> Response:
    choice = reply["choices"][0]
    message, finish = choice["message"], choice.get("finish_reason")
    if finish in _BROKEN_OFF:
        raise TransientError(f"the endpoint broke its reply off: {finish}")
    content = message.get("content") or message.get("refusal")
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content if part["type"] == "text")
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    if request.weigh:
        response = _weigh(choice, request.choices)
    else:
        response = split_response(storable(content), storable(reasoning), finish in _CUT_OFF)
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], call["function"].get("arguments") or "{}"
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        response.tool_calls.append(ToolCall(storable(name) or "", storable(text) or ""))
    read, written = _usage(reply)
    response.input_tokens = read or estimate_request(request)
    response.output_tokens = written or estimate_tokens(response.reasoning + response.output)
    return response


def _usage(reply: Any) -> tuple[int, int]:
    usage = reply.get("usage") or {}
    read, written = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
    # Some services count reasoning in the total only.
    return read, max(written, int(usage.get("total_tokens") or 0) - read if read else 0)


def _weigh(choice: Any, choices: list[str]) -> Response:
    if not (tokens := (choice.get("logprobs") or {}).get("content")):
        raise ItemError("the endpoint returned no log probabilities")
    mass: defaultdict[str, float] = defaultdict(float)
    for alternative in tokens[0]["top_logprobs"]:
        mass[alternative["token"].strip()] += math.exp(alternative["logprob"])
    total = sum(mass[option] for option in choices)
    if total < _LEAST_VERDICT_MASS:
        raise ItemError(f"only {total:.0%} of the first token's probability is on {choices}")
    shares = {option: mass[option] / total for option in choices}
    return Response(output=max(shares, key=shares.__getitem__), probabilities=shares)
