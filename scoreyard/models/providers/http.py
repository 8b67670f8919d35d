"""What the providers of HTTP services share: the connection, secrets and failures."""

import asyncio
import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from yarl import URL

from scoreyard.core.errors import InputError, ItemError, RunStoppedError, suggest
from scoreyard.core.records import Sampling, trivial_request
from scoreyard.models.errors import (
    QuotaError,
    RateLimitError,
    RefusedError,
    TransientError,
    UnreachableError,
)
from scoreyard.models.providers.base import Provider, ProviderContext
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.plan import PlannedModel

_DEFAULT_CONCURRENCY = 24
_LISTING_SECONDS, _ANSWER_SECONDS = 20, 120
_CONNECT_SECONDS = 15
_LONGEST_WAIT_SECONDS = 600
_ERROR_CHARACTERS = 500
_QUOTA_SPENT = re.compile(
    r"insufficient.?(quota|balance|credit|fund)|arrearage|current quota|credit balance"
    r"|余额不足|欠费",
    re.IGNORECASE,
)
_NO_CONNECTION = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)


class HttpProvider(Provider):
    """A model behind a `base_url`. A subclass writes and reads one protocol."""

    # Some services choose the model by the key.
    identifying = frozenset(
        {"provider", "base_url", "model", "revision", "extra_body"}
        | {"headers", "headers_env", "api_key_env"}
    )

    def __init__(self, model: PlannedModel, context: ProviderContext) -> None:
        super().__init__(model, context)
        spec, secrets = self.spec, context.secrets
        self._base, self.limit_key = URL(spec.base_url or ""), f"{spec.base_url} {spec.model}"
        secret = {name: secrets[variable] for name, variable in spec.headers_env.items()}
        self._secrets = [*secret.values()]
        if spec.api_key_env:
            self._secrets.append(secrets[spec.api_key_env])
            secret |= self.key_headers(secrets[spec.api_key_env])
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

    @classmethod
    def plan(cls, name: str, spec: ModelSpec, folder: Path, embeds: bool) -> PlannedModel:
        named = spec.model_copy(update={"model": name}) if spec.model is None else spec
        planned = super().plan(name, named, folder, embeds)
        # What answers behind an endpoint can change, unless the user promises that it hasn't.
        planned.pinned = bool(spec.revision)
        return planned

    @classmethod
    def default_concurrency(cls, model: PlannedModel) -> int:
        return _DEFAULT_CONCURRENCY

    @classmethod
    def describe(cls, model: PlannedModel) -> str:
        return "the endpoint answers"

    def key_headers(self, key: str) -> dict[str, str]:
        """Return the headers that carry the API key."""
        return {"Authorization": f"Bearer {key}"}

    async def list_models(self) -> list[str]:
        """Return the names that the service offers, or none if it can't say."""
        return []

    async def check(self, sampling: Sampling, *, ask: bool) -> None:
        """Listing models is free, so it is asked only with `ask`, or if the list raises doubt."""
        doubt = await self._look()
        if ask or doubt is not None:
            await self._ask(sampling, doubt or "", strict=ask)

    async def close(self) -> None:
        await self._session.close()

    def route(self, path: str) -> URL:
        """Return the address of a path under `base_url`."""
        return (self._base / path).with_query(self._base.query)

    async def exchange(self, url: URL, body: dict[str, Any] | None) -> Any:
        """POST the body, or GET without one. Return the reply's JSON, or raise what it means."""
        method, data = ("GET", None) if body is None else ("POST", msgspec.json.encode(body))
        try:
            # A redirect would carry secret headers to another host.
            reply = await self._session.request(method, url, data=data, allow_redirects=False)
            # Reading frees the connection, however it ends.
            text = (await reply.read()).decode(errors="replace")
        except _NO_CONNECTION as error:
            reason = self.quote(str(getattr(error, "strerror", None) or error))
            raise UnreachableError(f"cannot connect to {self._base}: {reason}") from None
        except aiohttp.ClientError as error:
            raise TransientError(f"the connection broke: {self.quote(str(error))}") from None
        for secret in self._secrets:
            # A short stand-in key, such as "none", is no secret, and hiding it would alter answers.
            if len(secret) >= 16 or reply.status != 200:
                text = text.replace(secret, "[hidden]")
        if reply.status != 200:
            raise self._failure(reply.status, text, reply.headers)
        try:
            return json.loads(text)
        except ValueError, RecursionError:
            raise TransientError(f"the reply is not whole JSON: {self.quote(text)}") from None

    def quote(self, reply: object) -> str:
        """Return the start of a reply for an error message, without secrets."""
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return " ".join(text[:_ERROR_CHARACTERS].split())

    def _failure(self, status: int, text: str, headers: Mapping[str, str]) -> Exception:
        message = f"HTTP {status}: {self.quote(text)}"
        wait = _retry_after(headers)
        if status == 401:
            variable = self.spec.api_key_env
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
                f"HTTP {status}: it moved to {self.quote(headers.get('Location', ''))}"
            )
        return RefusedError(message) if status in (403, 404, 405) else ItemError(message)

    async def _look(self) -> str | None:
        """Return a hint if something seems wrong."""
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                listed = await self.list_models()
        except UnreachableError as error:
            raise InputError(f"{error}.") from None
        except TimeoutError:
            raise InputError(
                f"{self.spec.base_url} gave no answer in {_LISTING_SECONDS} s."
            ) from None
        except RunStoppedError:
            return ""  # Some keys may call a model but not list them.
        except ItemError:
            return None  # Many services have no such list.
        return (
            suggest(self.spec.model or "", listed[:20])
            if listed and self.spec.model not in listed
            else None
        )

    async def _ask(self, sampling: Sampling, hint: str, strict: bool) -> None:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                if self.model.embeds:
                    await self.embed(["OK"])
                else:
                    await self.generate(trivial_request(sampling))
        except TimeoutError:
            raise InputError(f"it gave no answer in {_ANSWER_SECONDS} s.") from None
        except (RunStoppedError, ItemError) as error:
            if strict or isinstance(error, QuotaError) or not isinstance(error, TransientError):
                raise InputError(f"{error} {hint}".strip()) from None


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
