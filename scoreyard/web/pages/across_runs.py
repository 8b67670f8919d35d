"""The pages of comparisons, leaderboards and history."""

from fastapi import Request, Response

from scoreyard.core.errors import InputError
from scoreyard.reports.boards.history import model_history
from scoreyard.reports.boards.leaderboards import list_boards, show_board
from scoreyard.reports.compare.comparison import compare_runs
from scoreyard.store.queries.lookups import model_names
from scoreyard.web.auth.users import READERS
from scoreyard.web.language import language_of
from scoreyard.web.pages import lookups
from scoreyard.web.pages.rendering import page_router, render
from scoreyard.web.service import CurrentService

router = page_router(READERS)

_LEADERS_IN_A_CHART = 20


@router.get("/compare")
def compare_page(
    request: Request,
    service: CurrentService,
    baseline: str = "",
    candidate: str = "",
    shared: bool = False,
) -> Response:
    """Show the form that chooses two runs or models, and their comparison."""
    found, problem = None, ""
    try:
        if baseline:
            found = compare_runs(
                service.store,
                baseline,
                candidate or None,
                shared=shared,
                language=language_of(request),
            )
    except InputError as error:  # Shown under the form, where another choice fixes it.
        problem = error.message
    sides = lookups.comparable_sides(service.store)
    listed = {side for side, _ in sides}
    sides += [(side, side) for side in (baseline, candidate) if side and side not in listed]
    asked = {"baseline": baseline, "candidate": candidate, "shared": shared}
    return render(request, "compare", 200, **asked, sides=sides, found=found, problem=problem)


@router.get("/leaderboards")
def leaderboards_page(request: Request, service: CurrentService, name: str = "") -> Response:
    """Show the leaderboard with this name, or the list of them all."""
    if not name:
        return render(request, "leaderboards", boards=list_boards(service.store))
    board = show_board(service.store, name)
    leaders = [(entry["model"], entry) for entry in board["entries"][:_LEADERS_IN_A_CHART]]
    return render(request, "leaderboard", board=board, leaders=leaders)


@router.get("/history")
def history_page(request: Request, service: CurrentService, model: str = "") -> Response:
    """Show a model's scores over time. The default is the model that was last evaluated."""
    names = model_names(service.store)
    model = model or next(iter(names), "")
    lines = model_history(service.store, model)["lines"] if model else []
    names += [model] * (bool(model) and model not in names)  # A series is no model's own name.
    return render(request, "history", names=names, model=model, lines=lines)
