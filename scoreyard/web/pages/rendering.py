"""Turns a template into a page in the visitor's language, and an error into a page too."""

from collections.abc import Callable, Coroutine
from functools import cache, partial
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader
from starlette.exceptions import HTTPException

from scoreyard.core.errors import ScoreyardError
from scoreyard.reports.render import html
from scoreyard.spec.prompt_template import as_text
from scoreyard.web.errors import StrictRoute, as_scoreyard_error, page_wording
from scoreyard.web.language import LANGUAGE_HEADER, language_of


@cache
def _environment(language: str) -> Environment:
    jinja = html.environment(language)
    assert jinja.loader
    jinja.loader = ChoiceLoader([PackageLoader(__package__), jinja.loader])
    jinja.globals.update(as_text=as_text, segment=partial(quote, safe=""))
    return jinja


def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    """Render a template in the visitor's language, with the user and their rights as variables."""
    user = request.scope["user"]
    page = _environment(language_of(request)).get_template(f"{template}.html")
    rights = {
        "admin": user.role == "admin",
        "reads": user.role != "labeller",
        "labels": user.role != "read-only",
    }
    text = page.render(user=user, path=request.url.path, status=status, **rights, **values)
    return HTMLResponse(text.encode(errors="replace"), status)


class _PageRoute(StrictRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def show_errors(request: Request) -> Response:
            try:
                return await handle(request)
            except (ScoreyardError, HTTPException, RequestValidationError) as error:
                if LANGUAGE_HEADER in request.headers:
                    raise  # A script asked, and will show it inside its page.
                status, known = as_scoreyard_error(error)
                message = page_wording(known, language_of(request))
                return render(request, "error", status, message=message)

        return show_errors


def page_router(*dependencies: Any) -> APIRouter:
    """Return a router whose routes show their errors as pages."""
    return APIRouter(route_class=_PageRoute, dependencies=dependencies)
