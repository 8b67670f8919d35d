"""How errors reach HTTP clients: a status, and `{"error": {"message": ...}}` as OpenAI has it."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any

import msgspec
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from scoreyard.core.errors import InputError, ScoreyardError
from scoreyard.data.limits import check_nesting
from scoreyard.models.chat_api import error_body
from scoreyard.store.database import StoreError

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


class Fault(BaseModel):
    message: str


class ErrorReply(BaseModel):
    error: Fault


def error_reply(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    body = msgspec.json.encode(error_body(message.encode(errors="replace").decode()))
    return Response(body, status, headers, "application/json")


def reply_to(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_reply(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        faults = (
            f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: "
            + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()[:_MOST_FAULTS]
        )
        return error_reply(422, "\n".join(faults))
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return error_reply(status, str(error), {"Retry-After": "5"} if status == 429 else None)


def handle_errors(app: FastAPI) -> None:
    """Make the app answer expected errors with `reply_to`."""

    async def handle(_: Request, error: Exception) -> Response:
        return reply_to(error)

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
