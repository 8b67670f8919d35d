"""The page on which an admin gives people their tokens."""

from fastapi import Request, Response

from scoreyard.store.tokens import list_tokens
from scoreyard.web.auth.users import ADMINS
from scoreyard.web.pages.rendering import page_router, render
from scoreyard.web.service import CurrentService

router = page_router(ADMINS)


@router.get("/people")
def people_page(request: Request, service: CurrentService) -> Response:
    """List the tokens, with a form to make another."""
    return render(request, "people", tokens=list_tokens(service.store))
