"""Trades a token for a session cookie, so that a browser never has to keep the token."""

from html import escape
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool

from scoreyard.core.translation import translate
from scoreyard.store import tokens
from scoreyard.web.auth.users import COOKIE
from scoreyard.web.language import language_of
from scoreyard.web.service import CurrentService

SIGN_IN = "/sign-in"

router = APIRouter(include_in_schema=False)

_PAGE = """<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{enter} · Scoreyard</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/sign-in/style.css">
<form method="post" action="/sign-in">
  <h1>Scoreyard</h1>
  <label for="token">{token}</label>
  <input id="token" name="token" type="password" autocomplete="current-password" required autofocus>
  <input name="next" type="hidden" value="{following}">
  <p role="alert">{alert}</p>
  <button>{enter}</button>
  <small>{hint}</small>
</form>
</html>
"""
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
form { display: grid; gap: .5rem; max-width: 22rem; margin: 18vh auto 0; padding: 0 1rem }
input, button { font: inherit; padding: .5rem .75rem; border: 1px solid #8888; border-radius: 6px }
button { background: #2457c5; color: white; border: 0; cursor: pointer }
p { margin: 0; color: #d33 }
small { opacity: .7 }
"""
_WORDS = {
    "token": "Token",
    "enter": "Sign in",
    "wrong": "That token is not valid.",
    "hint": "Whoever runs this service can give you a token.",
}


def sign_in_page(request: Request, following: str, status: int, wrong: bool = False) -> Response:
    """Return the sign-in form, which leads on to the address `following`."""
    language = language_of(request)
    words = {name: translate(text, language) for name, text in _WORDS.items()}
    alert = words["wrong"] if wrong else ""
    page = _PAGE.format(**words, language=language, alert=alert, following=escape(following))
    return HTMLResponse(page, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


@router.get(SIGN_IN)
async def show_form(
    request: Request, following: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    """Show the sign-in form."""
    return sign_in_page(request, following, 200)


@router.get(f"{SIGN_IN}/style.css")
async def style() -> Response:
    """Serve the sign-in form's stylesheet."""
    return Response(_STYLE, media_type="text/css")


@router.post(SIGN_IN)
async def sign_in(
    request: Request,
    service: CurrentService,
    token: Annotated[str, Form()] = "",
    following: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    """Open a session for a valid token, and redirect to the page that was asked for."""
    if await service.users.with_token(token) is None:
        return sign_in_page(request, following, 401, wrong=True)
    digest = tokens.secret_digest(token.strip())
    session = await run_in_threadpool(tokens.open_session, service.store, digest)
    inside = following.startswith("/") and not following.startswith(("//", "/\\"))
    reply = RedirectResponse(following if inside else "/", 303)
    # Behind a proxy that ends TLS, only the form's origin shows that it is in use.
    secure = request.headers.get("origin", request.scope["scheme"]).startswith("https")
    reply.set_cookie(
        COOKIE, session, tokens.SESSION_SECONDS, secure=secure, httponly=True, samesite="strict"
    )
    return reply


@router.post("/sign-out")
def sign_out(request: Request, service: CurrentService) -> Response:
    """End the browser's session."""
    tokens.close_session(service.store, request.cookies.get(COOKIE, ""))
    reply = RedirectResponse(SIGN_IN, 303)
    reply.delete_cookie(COOKIE)
    return reply
