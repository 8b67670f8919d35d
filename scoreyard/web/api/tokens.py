"""Named tokens, each with a role."""

from dataclasses import asdict
from typing import Any

from scoreyard.store import tokens
from scoreyard.web.auth.users import ADMINS, OPERATOR, Anyone, Role
from scoreyard.web.errors import ConflictError, NotFoundError, api_router
from scoreyard.web.service import CurrentService
from scoreyard.web.submissions.schemas import EntryName, RequestModel

router = api_router("tokens")


class NewToken(RequestModel):
    """The name and the role of a token to create."""

    name: EntryName
    role: Role


@router.get("/me")
async def who_am_i(user: Anyone) -> dict[str, str]:
    """Show the name and the role of the token that this request used."""
    return asdict(user)


@router.get("/tokens", dependencies=[ADMINS])
def list_tokens(service: CurrentService) -> list[dict[str, Any]]:
    """List the named tokens, without their secrets."""
    return tokens.list_tokens(service.store)


@router.post("/tokens", status_code=201, dependencies=[ADMINS])
def create_token(sent: NewToken, service: CurrentService) -> dict[str, str]:
    """Create a token. Its secret, `token`, is shown only this once."""
    if sent.name != OPERATOR.name and (
        token := tokens.create_token(service.store, sent.name, sent.role)
    ):
        return {"name": sent.name, "role": sent.role, "token": token}
    raise ConflictError(
        "There is a token called {name!r} already.", code="token_name_taken", name=sent.name
    )


@router.delete("/tokens/{name}", status_code=204, dependencies=[ADMINS])
def revoke_token(name: str, service: CurrentService) -> None:
    """Revoke a token, which also ends its browser sessions."""
    if not tokens.revoke_token(service.store, name):
        raise NotFoundError("There is no named token {name!r}.", code="no_named_token", name=name)
