"""Any service that speaks the OpenAI protocol."""

import json
import math
import re
import time
from collections import defaultdict
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from yarl import URL

from scoreyard.core.errors import ItemError, RunStoppedError
from scoreyard.core.records import Request, Response, ToolCall, split_response
from scoreyard.core.results import storable
from scoreyard.models.calling.tokens import estimate_request, estimate_tokens
from scoreyard.models.engines.base import (
    QuotaError,
    RateLimitError,
    RefusedError,
    TransientError,
    UnreachableError,
)
from scoreyard.spec.model import ModelSpec

_CONNECT_SECONDS = 15
_LONGEST_WAIT_SECONDS = 600
_ERROR_CHARACTERS = 500
_LEAST_VERDICT_MASS = 0.5
_SETTINGS_KEPT = 1024
_QUOTA_SPENT = re.compile(
    r"insufficient.?(quota|balance|credit|fund)|arrearage|current quota|credit balance"
    r"|余额不足|欠费",
    re.IGNORECASE,
)
_BROKEN_OFF = {"error", "abort", "network_error", "insufficient_system_resource"}
_NO_CONNECTION = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)
_CUT_OFF = {"length", "max_tokens", "model_length", "model_context_window_exceeded"}


class OpenAIChatProvider:
    def __init__(self, spec: ModelSpec, secrets: Mapping[str, str]) -> None:
        self._spec, self._base = spec, URL(spec.base_url or "")
        self._chat = self._route("chat/completions")
        self._settings: dict[object, dict[str, Any]] = {}
        secret = {name: secrets[variable] for name, variable in spec.headers_env.items()}
        self._secrets = [*secret.values()]
        if spec.api_key_env:
            self._secrets.append(secrets[spec.api_key_env])
            secret["Authorization"] = f"Bearer {secrets[spec.api_key_env]}"
        if (proxy := _proxy_for(self._base)) and (password := URL(proxy).raw_password):
            self._secrets.append(password)
        self._session = aiohttp.ClientSession(
            # Under uvicorn's 5 s, so that no request goes down a connection that is being closed.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            headers={"Content-Type": "application/json", **spec.headers, **secret},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            # Looked up once: `trust_env` would do it in a thread for every request.
            proxy=proxy,
        )

    async def generate(self, request: Request) -> Response:
        reply = await self._exchange(self._chat, self._body(request))
        try:
            return _read_chat(reply, request)
        except ItemError as error:
            error.billed = _usage(reply)
            raise
        except LookupError, TypeError, AttributeError, ValueError:
            raise TransientError(
                f"the reply is not a chat completion: {self._quote(reply)}"
            ) from None

    async def embed(self, texts: list[str]) -> list[list[float]]:
        body = {"model": self._spec.model, "input": texts, **self._spec.extra_body}
        reply = await self._exchange(self._route("embeddings"), body)
        try:
            vectors = {row.get("index", n): row["embedding"] for n, row in enumerate(reply["data"])}
            return [[float(part) for part in vectors[n]] for n in range(len(texts))]
        except LookupError, TypeError, AttributeError, ValueError:
            raise TransientError(f"the reply holds no embeddings: {self._quote(reply)}") from None

    async def list_models(self) -> list[str]:
        reply = await self._exchange(self._route("models"), None)
        try:
            return [str(model["id"]) for model in reply["data"]]
        except LookupError, TypeError:
            return []

    async def close(self) -> None:
        await self._session.close()

    def _route(self, path: str) -> URL:
        return (self._base / path).with_query(self._base.query)

    def _body(self, request: Request) -> dict[str, Any]:
        if (settings := self._settings.get((request.sampling, request.weigh))) is None:
            settings = _settings(self._spec, request)
            if len(self._settings) < _SETTINGS_KEPT:
                self._settings[request.sampling, request.weigh] = settings
        body = {"model": self._spec.model, "messages": request.messages, **settings}
        if request.tools and "tools" not in self._spec.extra_body:
            body["tools"] = request.tools
        return body

    async def _exchange(self, url: URL, body: dict[str, Any] | None) -> Any:
        method, data = ("GET", None) if body is None else ("POST", msgspec.json.encode(body))
        try:
            # A redirect would carry secret headers to another host.
            reply = await self._session.request(method, url, data=data, allow_redirects=False)
            # Reading frees the connection, however it ends.
            text = (await reply.read()).decode(errors="replace")
        except _NO_CONNECTION as error:
            reason = self._quote(str(getattr(error, "strerror", None) or error))
            raise UnreachableError(f"cannot connect to {self._base}: {reason}") from None
        except aiohttp.ClientError as error:
            raise TransientError(f"the connection broke: {self._quote(str(error))}") from None
        for secret in self._secrets:
            # A short stand-in key, such as "none", is no secret, and hiding it would alter answers.
            if len(secret) >= 16 or reply.status != 200:
                text = text.replace(secret, "[hidden]")
        if reply.status != 200:
            raise self._failure(reply.status, text, reply.headers)
        try:
            return json.loads(text)
        except ValueError, RecursionError:
            raise TransientError(f"the reply is not whole JSON: {self._quote(text)}") from None

    def _failure(self, status: int, text: str, headers: Mapping[str, str]) -> Exception:
        message = f"HTTP {status}: {self._quote(text)}"
        wait = _retry_after(headers)
        if status == 401:
            variable = self._spec.api_key_env
            fix = f"Check the key in {variable}." if variable else "Name one with `api_key_env`."
            return RunStoppedError(f"the endpoint rejected the key ({message}). {fix}")
        if status == 402:
            return RunStoppedError(f"the account's quota is spent ({message}).")
        if status == 400 and _QUOTA_SPENT.search(text):
            return RefusedError(message)  # The words may only be echoed from the item.
        if status == 429 and _QUOTA_SPENT.search(text) and wait is None:
            # Some services word a per-minute limit this way too, so it is waited out first.
            return QuotaError(message, pushback=True)
        if wait and wait > _LONGEST_WAIT_SECONDS:
            return RunStoppedError(
                f"the endpoint asks for a pause of {wait / 60:.0f} minutes ({message})."
            )
        if status == 429:
            return RateLimitError(message, pushback=True, wait=wait)
        if status == 408 or status >= 500:
            return TransientError(message, pushback=status in (503, 529), wait=wait)
        if 300 <= status < 400:
            return RefusedError(
                f"HTTP {status}: it moved to {self._quote(headers.get('Location', ''))}"
            )
        return RefusedError(message) if status in (403, 404, 405) else ItemError(message)

    def _quote(self, reply: object) -> str:
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return " ".join(text[:_ERROR_CHARACTERS].split())


def _settings(spec: ModelSpec, request: Request) -> dict[str, Any]:
    settings = msgspec.structs.asdict(request.sampling) | {"stop": request.sampling.stop or None}
    if request.weigh:
        settings |= {"max_tokens": 1, "logprobs": True, "top_logprobs": 20}
    return {k: value for k, value in (settings | spec.extra_body).items() if value is not None}


def _proxy_for(url: URL) -> str | None:
    local = url.host in ("localhost", "127.0.0.1", "::1")
    return None if local or proxy_bypass(url.host or "") else getproxies().get(url.scheme)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    given = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", given):
        return float(given)
    try:
        return max(0.0, parsedate_to_datetime(given).timestamp() - time.time())
    except ValueError:
        return None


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
