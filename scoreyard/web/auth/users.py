"""Identifies users by token or session, and restricts routes to roles."""

import os
from dataclasses import dataclass
from secrets import compare_digest
from typing import Annotated, Any, Literal

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from scoreyard.core.errors import InputError
from scoreyard.core.home import token_file
from scoreyard.store import tokens
from scoreyard.store.database import Store
from scoreyard.web.defaults import TOKEN_FILE, TOKEN_VARIABLE
from scoreyard.web.errors import ForbiddenError

COOKIE = "scoreyard_session"

Role = Literal["admin", "labeller", "read-only"]


@dataclass(frozen=True)
class User:
    """The person or program behind a request."""

    name: str
    """The name of their token, by which labellers are told apart."""
    role: Role


OPERATOR = User("admin", "admin")


def operator_token() -> str:
    """Return the operator's token, from the environment or else from its file."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or token_file(TOKEN_FILE).read_text().strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"The token must be printable ASCII. Set {TOKEN_VARIABLE} to another.")
    return token


class Users:
    """Looks up the user that a token or a session belongs to."""

    def __init__(self, store: Store) -> None:
        self._store, self._operator = store, tokens.secret_digest(operator_token())

    async def with_token(self, token: str) -> User | None:
        """Return the token's user, or None if it is not valid."""
        return await self._token_owner(tokens.secret_digest(token.strip()))

    async def with_session(self, secret: str) -> User | None:
        """Return the session's user, or None if it has ended or its token was revoked."""
        digest = await run_in_threadpool(tokens.session_token, self._store, secret)
        return await self._token_owner(digest) if digest else None

    async def _token_owner(self, digest: str) -> User | None:
        if compare_digest(digest, self._operator):
            return OPERATOR
        found = await run_in_threadpool(tokens.list_tokens, self._store, digest=digest)
        return User(found[0]["name"], found[0]["role"]) if found else None


# Only tells OpenAPI. `AuthMiddleware` has checked the token already.
_DOCUMENTED = Depends(HTTPBearer(auto_error=False))


def needs(*roles: Role) -> Any:
    """Return a dependency that gives the user, if they are an admin or have one of the roles."""
    allowed = "admin", *roles

    async def user_in_role(request: Request, _: Annotated[object, _DOCUMENTED]) -> User:
        user: User = request.scope["user"]
        if user.role not in allowed:
            raise ForbiddenError(
                "This needs the role {allowed}. Yours is {role}.",
                code="wrong_role",
                allowed=" or ".join(allowed),
                role=user.role,
            )
        return user

    return Depends(user_in_role)


ADMINS = needs()
# Labellers can't read results, which would show whose response they are labelling.
READERS = needs("read-only")
LABELLERS = needs("labeller")
EVERYONE = needs("read-only", "labeller")

Admin = Annotated[User, ADMINS]
Reader = Annotated[User, READERS]
Labeller = Annotated[User, LABELLERS]
Anyone = Annotated[User, EVERYONE]
