"""The routes that make, change and show leaderboards."""

from typing import Annotated

from fastapi import Depends

from scoreyard.core.errors import InputError
from scoreyard.reports.boards import leaderboards
from scoreyard.reports.results import Leaderboard, LeaderboardSummary
from scoreyard.spec.run import Name
from scoreyard.store.boards import find_board
from scoreyard.store.runs import find_run
from scoreyard.web.api.results import JsonObject
from scoreyard.web.auth.users import ADMINS, READERS
from scoreyard.web.errors import NotFoundError, api_router
from scoreyard.web.service import CurrentService, NamedRun
from scoreyard.web.submissions.schemas import RequestModel

router = api_router("leaderboards", READERS)


class BoardEntry(RequestModel):
    """A run to enter on a leaderboard."""

    run: Name
    model: Name | None = None
    """Default: all the run's models."""


class NewBoard(BoardEntry):
    """A leaderboard's name, and the run to make it from."""

    name: str


def _named_board(name: str, service: CurrentService) -> str:
    try:
        return find_board(service.store, name).name
    except InputError as error:
        raise NotFoundError(error.message) from None


Board = Annotated[str, Depends(_named_board)]


@router.get("/leaderboards", response_model=list[JsonObject])
def list_boards(service: CurrentService) -> list[LeaderboardSummary]:
    """List the leaderboards, each with its number of entries."""
    return leaderboards.list_boards(service.store)


@router.post("/leaderboards", status_code=201, response_model=JsonObject, dependencies=[ADMINS])
def create_board(sent: NewBoard, service: CurrentService) -> Leaderboard:
    """Make a leaderboard with a run's data, metrics and weights, and enter that run."""
    store = service.store
    leaderboards.create_board(store, sent.name, find_run(store, sent.run), sent.model)
    return leaderboards.show_board(store, sent.name)


# A board's name may hold slashes, so the longer paths come first.
@router.post("/leaderboards/{name:path}/entries", response_model=JsonObject, dependencies=[ADMINS])
def add_to_board(board: Board, sent: BoardEntry, service: CurrentService) -> Leaderboard:
    """Enter a run that has the leaderboard's data and metrics."""
    leaderboards.add_run(service.store, board, find_run(service.store, sent.run), sent.model)
    return leaderboards.show_board(service.store, board)


@router.delete("/leaderboards/{name:path}/entries/{run}", status_code=204, dependencies=[ADMINS])
def remove_from_board(
    board: Board, found: NamedRun, service: CurrentService, model: str | None = None
) -> None:
    """Take a run's models, or one of them, off the leaderboard. The run stays."""
    leaderboards.remove_run(service.store, board, found, model)


@router.get("/leaderboards/{name:path}", response_model=JsonObject)
def show_board(board: Board, service: CurrentService) -> Leaderboard:
    """Return a leaderboard's `entries`, best first."""
    return leaderboards.show_board(service.store, board)


@router.delete("/leaderboards/{name:path}", status_code=204, dependencies=[ADMINS])
def delete_board(board: Board, service: CurrentService) -> None:
    """Delete a leaderboard. Its runs stay."""
    leaderboards.delete_board(service.store, board)
