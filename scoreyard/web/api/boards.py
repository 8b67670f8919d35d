"""Leaderboards."""

from typing import Annotated, Any

from fastapi import Depends

from scoreyard.core.errors import InputError
from scoreyard.reports.boards import leaderboards
from scoreyard.spec.run import Name
from scoreyard.store.boards import find_board
from scoreyard.store.runs import find_run
from scoreyard.web.auth.users import ADMINS, READERS
from scoreyard.web.errors import NotFoundError, api_router
from scoreyard.web.service import CurrentService, NamedRun
from scoreyard.web.submissions.schemas import Sent

router = api_router("leaderboards", READERS)


class BoardEntry(Sent):
    run: Name
    model: Name | None = None
    """Default: all the run's models."""


class NewBoard(BoardEntry):
    name: str


def _named_board(name: str, service: CurrentService) -> str:
    try:
        return find_board(service.store, name).name
    except InputError as error:
        raise NotFoundError(str(error)) from None


Board = Annotated[str, Depends(_named_board)]


@router.get("/leaderboards")
def list_boards(service: CurrentService) -> list[dict[str, Any]]:
    return leaderboards.list_boards(service.store)


@router.post("/leaderboards", status_code=201, dependencies=[ADMINS])
def create_board(sent: NewBoard, service: CurrentService) -> dict[str, Any]:
    """The run gives it its data, metrics and weights, and is its first entry."""
    store = service.store
    leaderboards.create_board(store, sent.name, find_run(store, sent.run), sent.model)
    return leaderboards.show_board(store, sent.name)


# A board's name may hold slashes, so the longer paths come first.
@router.post("/leaderboards/{name:path}/entries", dependencies=[ADMINS])
def add_to_board(board: Board, sent: BoardEntry, service: CurrentService) -> dict[str, Any]:
    leaderboards.add_run(service.store, board, find_run(service.store, sent.run), sent.model)
    return leaderboards.show_board(service.store, board)


@router.delete("/leaderboards/{name:path}/entries/{run}", status_code=204, dependencies=[ADMINS])
def remove_from_board(
    board: Board, found: NamedRun, service: CurrentService, model: str | None = None
) -> None:
    leaderboards.remove_run(service.store, board, found, model)


@router.get("/leaderboards/{name:path}")
def show_board(board: Board, service: CurrentService) -> dict[str, Any]:
    """Its `entries`, best first."""
    return leaderboards.show_board(service.store, board)


@router.delete("/leaderboards/{name:path}", status_code=204, dependencies=[ADMINS])
def delete_board(board: Board, service: CurrentService) -> None:
    leaderboards.delete_board(service.store, board)
