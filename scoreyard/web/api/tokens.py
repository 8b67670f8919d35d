"""Named tokens, each with a role."""

from dataclasses import asdict
from typing import Any

from scoreyard.store import tokens
from scoreyard.web.auth.users import ADMINS, OPERATOR, Anyone, Role
from scoreyard.web.errors import ConflictError, NotFoundError, api_router
from scoreyard.web.service import CurrentService
from scoreyard.web.submissions.schemas import Sent, ShelfName

router = api_router("tokens")


class NewToken(Sent):
    name: ShelfName
    role: Role


@router.get("/me")
async def who_am_i(user: Anyone) -> dict[str, str]:
    return asdict(user)


@router.get("/tokens", dependencies=[ADMINS])
def list_tokens(service: CurrentService) -> list[dict[str, Any]]:
    return tokens.list_tokens(service.store)


@router.post("/tokens", status_code=201, dependencies=[ADMINS])
def create_token(sent: NewToken, service: CurrentService) -> dict[str, str]:
    """The `token` is shown this once."""
    if sent.name != OPERATOR.name and (
        token := tokens.create_token(service.store, sent.name, sent.role)
    ):
        return {"name": sent.name, "role": sent.role, "token": token}
    raise ConflictError(f"There is a token called {sent.name!r} already.")


@router.delete("/tokens/{name}", status_code=204, dependencies=[ADMINS])
def revoke_token(name: str, service: CurrentService) -> None:
    """Its browser sessions end with it."""
    if not tokens.revoke_token(service.store, name):
        raise NotFoundError(f"There is no named token {name!r}.")
