"""How errors reach HTTP clients: a status, and a body that extends OpenAI's."""

import json
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import msgspec
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, JsonValue
from starlette.exceptions import HTTPException

from scoreyard.core.errors import InputError, ScoreyardError, located
from scoreyard.core.translation import LANGUAGES, Translatable, joined, translate
from scoreyard.data.limits import check_nesting
from scoreyard.spec.base import describe_fault
from scoreyard.store.database import StoreError
from scoreyard.web.language import LANGUAGE_HEADER

_MOST_FAULTS = 10


class ForbiddenError(InputError):
    """403: the user's role, or the service's rules for specs, don't allow this."""


class NotFoundError(InputError):
    """404: the address names something that doesn't exist."""


class ConflictError(InputError):
    """409: the name is taken, or the thing is in a state that doesn't allow this."""


class TooLargeError(InputError):
    """413: the request is over one of the service's limits."""


class BusyError(InputError):
    """429: the service is at its limit of requests or runs. The client may try again."""


# The first that fits counts. What is left is a model that failed.
_STATUSES: dict[type[Exception], int] = {
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    BusyError: 429,
    InputError: 422,
    StoreError: 503,
    ScoreyardError: 502,
}


class ErrorDetails(BaseModel):
    """What went wrong."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    message: str
    """In English, as the command line would print it."""
    code: str | None
    """Names the kind of error, for programs to test. Uncommon errors have none."""
    parameters: dict[str, JsonValue]
    """The values that go with the code."""
    localized: str | None = None
    """As the pages word it. Only if the request has a `Scoreyard-Language` header."""


class ErrorReply(BaseModel):
    """The body of every error."""

    error: ErrorDetails


def page_wording(error: ScoreyardError, language: str) -> str:
    """Return an error as the pages word it."""
    text = error.reason
    for place in reversed(error.places):
        # The pages make specs of one dataset, and their users never see a spec's keys.
        if not (isinstance(place, Translatable) and place.code == "in_dataset"):
            text = located(place, text)
    return translate(text, language)


def as_scoreyard_error(error: Exception) -> tuple[int, ScoreyardError]:
    """Return the HTTP status of an expected error, ours or FastAPI's, and it as one of ours."""
    if isinstance(error, HTTPException):
        return error.status_code, ScoreyardError(error.detail)
    if isinstance(error, RequestValidationError):
        faults = (
            describe_fault({**fault, "loc": fault["loc"][1:] or fault["loc"]})
            for fault in error.errors()[:_MOST_FAULTS]
        )
        return 422, InputError(joined("\n", faults))
    assert isinstance(error, ScoreyardError)
    return next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), error


def reply_to(request: Request, raised: Exception) -> Response:
    """Return the JSON reply for an expected error."""
    status, error = as_scoreyard_error(raised)
    details = {"message": error.message, "code": error.code, "parameters": error.parameters}
    if (language := request.headers.get(LANGUAGE_HEADER)) in LANGUAGES:
        details["localized"] = page_wording(error, language)
    # Users' text may hold lone surrogates, which become question marks.
    body = json.dumps({"error": details}, ensure_ascii=False, separators=(",", ":"), default=str)
    headers = raised.headers if isinstance(raised, HTTPException) else None
    headers = {"Retry-After": "5"} if status == 429 else headers
    return Response(body.encode(errors="replace"), status, headers, "application/json")


def handle_errors(app: FastAPI) -> None:
    """Make the app answer expected errors with `reply_to`."""

    async def handle(request: Request, error: Exception) -> Response:
        return reply_to(request, error)

    for kind in (ScoreyardError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)


class _StrictRequest(Request):
    async def json(self) -> Any:
        """Python's own reader lets in NaN and half surrogate pairs, which can't be stored."""
        try:
            body = msgspec.json.decode(await self.body())
            check_nesting(body, "body")
        except (ValueError, RecursionError, InputError) as error:
            raise HTTPException(400, f"The body is not usable JSON: {error}") from None
        return body


class StrictRoute(APIRoute):
    """A route that refuses JSON bodies that couldn't be stored, such as those with NaN."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handle(_StrictRequest(request.scope, request.receive))

        return strictly


def api_router(tag: str, *dependencies: Any) -> APIRouter:
    """Return a router under /api/v1."""
    return APIRouter(
        prefix="/api/v1",
        tags=[tag],
        dependencies=dependencies,
        route_class=StrictRoute,
        responses={"4XX": {"model": ErrorReply, "description": "The request was refused."}},
    )
