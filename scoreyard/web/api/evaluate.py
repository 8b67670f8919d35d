"""Scoring a few items on demand. Nothing is stored."""

from typing import Any

from pydantic import Field

from scoreyard.web.auth.users import ADMINS
from scoreyard.web.errors import api_router
from scoreyard.web.service import REQUEST_SLOT, CurrentService
from scoreyard.web.submissions.schemas import RequestModel, SentItems, SentSpec

router = api_router("evaluate", ADMINS, REQUEST_SLOT)


class PreviewRequest(RequestModel):
    """A spec, and which of its items to try."""

    spec: SentSpec
    limit: int = Field(2, ge=1)
    """Items from the start of each dataset."""
    dataset: str | None = None
    """Try this one only."""
    indices: list[int] = []
    """Try these items, counted from 0."""
    output: str | None = None
    """Score this text instead of asking a model."""


@router.post("/evaluate")
async def evaluate(sent: SentItems, service: CurrentService) -> dict[str, Any]:
    """Score the items' own outputs, or ask the `models` first."""
    return {"items": await service.preview(service.scoring_pool, sent.as_spec(), len(sent.items))}


@router.post("/try")
async def try_spec(sent: PreviewRequest, service: CurrentService) -> dict[str, Any]:
    """Take a few items through a spec, and show every prompt and each step of every metric."""
    chosen = sent.limit, sent.dataset, sent.indices, sent.output
    return {"items": await service.preview(service.planning_pool, sent.spec, *chosen)}
