"""Authenticates every request before routing, so a new route needs a token by default."""

import ipaddress
import socket
from urllib.parse import urlsplit

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scoreyard.core.errors import InputError, ScoreyardError
from scoreyard.core.translation import Translatable
from scoreyard.web.auth.sign_in import SIGN_IN, sign_in_page
from scoreyard.web.auth.users import COOKIE, User, Users
from scoreyard.web.config import Config
from scoreyard.web.errors import ForbiddenError, reply_to

STATIC = "/static/"
_READING = "GET", "HEAD"
_ANONYMOUS_MB = 0.01

# A route that sets one of these keeps its own.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class AuthMiddleware:
    """Identifies the user, refuses cross-site and oversized requests, and adds security headers."""

    def __init__(self, app: ASGIApp, users: Users, config: Config) -> None:
        self._app, self._users, self._limits = app, users, config.limits
        self._hosts = {name.lower() for name in ("localhost", socket.gethostname(), *config.hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request, app = Request(scope), self._app
        try:
            scope["user"] = user = await self._identify(request)
            if user is None and not _is_public(request):
                app = _unauthorized(request)
            else:
                _refuse_nul(request)
                receive = _limited(request, receive, self._megabytes(request, user))
        except (ScoreyardError, HTTPException) as error:
            app = reply_to(request, error)
        return await app(scope, receive, send_guarded)

    async def _identify(self, request: Request) -> User | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return await self._users.with_token(token)
        session = request.cookies.get(COOKIE)
        if session or _is_public(request):
            self._check_browser(request)
        return await self._users.with_session(session) if session else None

    def _check_browser(self, request: Request) -> None:
        """A browser adds the cookie by itself, whichever site has made it send the request."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_own(host):
            raise ForbiddenError(
                "{host!r} is not among the `hosts` in the service's config.",
                code="unknown_host",
                host=host,
            )
        if request.method not in _READING:
            # Only requests to secure origins carry the first header.
            site = request.headers.get("sec-fetch-site")
            same = origin is None or origin.lower().partition("://")[2] == host
            if not (site in ("same-origin", "none") if site else same):
                raise ForbiddenError("This request came from another site.", code="cross_site")

    def _is_own(self, host: str) -> bool:
        """DNS rebinding needs a domain name, so a bare address is always safe."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _megabytes(self, request: Request, user: User | None) -> float:
        if user is None:
            return _ANONYMOUS_MB
        is_upload = request.headers.get("content-type", "").startswith("multipart/form-data")
        may_upload = user.role != "read-only"
        return self._limits.upload_mb if is_upload and may_upload else self._limits.body_mb


def _is_public(request: Request) -> bool:
    path: str = request.scope["path"]
    return path == SIGN_IN or path.startswith((f"{SIGN_IN}/", STATIC))


def _unauthorized(request: Request) -> Response:
    if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        query = request.scope["query_string"].decode(errors="replace")
        return sign_in_page(request, f"{request.scope['path']}?{query}".removesuffix("?"), 401)
    message = Translatable(
        "A valid token is needed, as `Authorization: Bearer TOKEN`.", code="no_token"
    )
    return reply_to(request, HTTPException(401, message, {"WWW-Authenticate": "Bearer"}))


def _refuse_nul(request: Request) -> None:
    """PostgreSQL can't even look such a name up."""
    if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
        raise InputError("The address holds a NUL character.")


def _limited(request: Request, receive: Receive, megabytes: float) -> Receive:
    """Count as the body arrives too, since its length need not be declared."""
    received = 0

    def check(size: int) -> None:
        if size > megabytes * 2**20:
            raise HTTPException(
                413,
                Translatable(
                    "The request is over the limit of {megabytes:g} MiB.",
                    code="request_too_large",
                    megabytes=megabytes,
                ),
            )

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    declared = request.headers.get("content-length", "")
    check(int(declared) if declared.isdecimal() else 0)
    return counting
