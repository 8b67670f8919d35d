"""Scoring a few items on demand. Nothing is stored."""

from typing import Any

from pydantic import Field

from scoreyard.web.auth.users import ADMINS
from scoreyard.web.errors import api_router
from scoreyard.web.service import TURN, CurrentService
from scoreyard.web.submissions.schemas import Sent, SentItems, SentSpec

router = api_router("evaluate", ADMINS, TURN)


class PreviewRequest(Sent):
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
    return {"items": await service.try_spec(service.scorers, sent.as_spec(), len(sent.items))}


@router.post("/try")
async def try_spec(trial: PreviewRequest, service: CurrentService) -> dict[str, Any]:
    """Take a few items through a spec, and show every prompt and each step of every metric."""
    chosen = trial.limit, trial.dataset, trial.indices, trial.output
    return {"items": await service.try_spec(service.planners, trial.spec, *chosen)}
