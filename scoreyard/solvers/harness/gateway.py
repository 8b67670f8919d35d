"""The address that a harness calls: one candidate, on loopback, under the run's caps and budget."""

import asyncio
import secrets
from typing import Self

from aiohttp import web

from scoreyard.core.errors import InputError, ItemError, RunStoppedError
from scoreyard.core.keys import digest
from scoreyard.models.calling.client import ModelClient
from scoreyard.models.chat_api import ChatCall, completion, error_body, model_list
from scoreyard.spec.base import validate

_LARGEST_REQUEST = 2**25


class Gateway:
    """A small OpenAI-style server that passes a harness's calls on to a `ModelClient`."""

    def __init__(self, client: ModelClient) -> None:
        self._client = client
        self.url, self.authorization = "", f"Bearer {secrets.token_hex(24)}"
        self.stop_error: RunStoppedError | None = None
        self.unanswered: dict[bytes, str] = {}
        """Why each request failed, unless the harness sent it again with more luck."""
        app = web.Application(client_max_size=_LARGEST_REQUEST)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1
        )

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def _handle(self, request: web.Request) -> web.Response:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, self.authorization.encode()):
            return _refusal(401, "Send EVAL_AUTH_HEADER_VALUE in the Authorization header.")
        if request.method == "GET" and request.path.endswith("/models"):
            return web.json_response(model_list([self._client.model.name]))
        key = digest(await request.read())
        if request.method != "POST" or request.path not in ("/v1", "/v1/chat/completions"):
            message = "Only /v1/chat/completions and /v1/models are served."
            if request.path.endswith(("/completions", "/responses")):
                self.unanswered[key] = message
            return _refusal(404, message)
        self.unanswered[key] = "the harness stopped waiting. Raise its own timeout"
        try:
            call = validate(ChatCall, await request.json(), "The request")
            replies = await asyncio.gather(*map(self._client.generate, call.requests()))
        except RunStoppedError as error:
            self.stop_error = error
            return _refusal(503, str(error))
        except (InputError, ItemError, ValueError) as error:
            self.unanswered[key] = str(error)
            return _refusal(502 if isinstance(error, ItemError) else 400, str(error))
        self.unanswered.pop(key, None)
        text, kind = completion(call, self._client.model.name, [reply for reply, _ in replies])
        return web.Response(text=text, content_type=kind)


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response(error_body(message), status=status)
