"""The list of runs, and each run's report, responses and audit."""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from scoreyard.reports.boards.leaderboards import list_boards
from scoreyard.reports.run.items import page_items
from scoreyard.reports.run.report import build_report
from scoreyard.review.audit import audit_report
from scoreyard.review.reviews import find_audit, possible_reviews
from scoreyard.review.tables import confusion_table, corrected_table
from scoreyard.store.database import Store
from scoreyard.store.queries.filters import Filter
from scoreyard.store.queries.lookups import category_names
from scoreyard.store.runs import Run, list_runs, load_plan
from scoreyard.web.api import results
from scoreyard.web.auth.users import READERS, Anyone
from scoreyard.web.pages import lookups
from scoreyard.web.pages.rendering import page_router, render
from scoreyard.web.service import CurrentService, NamedRun

router = page_router()

_RUNS_A_PAGE, _RESPONSES_A_PAGE, _SEARCH_SECONDS = 50, 20, 2
_OUTCOMES: dict[str, dict[str, Any]] = {
    "": {},
    "passed": {"passed": True},
    "missed": {"passed": False},
    "unscored": {"failed": True},
    "cut_off": {"cut_off": True},
}


class ItemsForm(BaseModel):
    """The form above the responses. A browser sends what is not chosen as empty text."""

    search: str = ""
    model: str = ""
    dataset: str = ""
    category: str = ""
    metric: str = ""
    show: Literal["", "passed", "missed", "unscored", "cut_off"] = ""
    versus: str = ""
    cursor: str = ""

    def filter(self) -> Filter:
        """Return the conditions that the form sets."""
        named = self.model_dump(exclude={"show", "versus", "cursor"}, exclude_defaults=True)
        return Filter(**named, **_OUTCOMES[self.show])


@router.get("/")
def home(user: Anyone) -> Response:
    """Send a labeller to the labelling page, and anyone else to the runs."""
    return RedirectResponse("/label" if user.role == "labeller" else "/runs", 303)


@router.get("/runs", dependencies=[READERS])
def runs_page(
    request: Request, service: CurrentService, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> Response:
    """Show a page of runs, newest first."""
    found = list_runs(service.store, limit=_RUNS_A_PAGE + 1, offset=offset)
    following = offset + _RUNS_A_PAGE if len(found) > _RUNS_A_PAGE else None
    return render(request, "runs", runs=found[:_RUNS_A_PAGE], offset=offset, following=following)


@router.get("/runs/{run}", dependencies=[READERS])
def report_page(
    request: Request, found: NamedRun, service: CurrentService, weight: results.Pairs
) -> Response:
    """Show a run's progress, and its report once it has ended."""
    report = None
    if found.status not in ("queued", "running"):
        weights = results.read_pairs(weight)
        report = build_report(service.store, found, weights, details=True, for_tables=True)
    boards = [board["name"] for board in list_boards(service.store)]
    return render(
        request, "run_report", **_frame(service.store, found), report=report, boards=boards
    )


@router.get("/runs/{run}/progress", dependencies=[READERS])
def progress_part(request: Request, found: NamedRun) -> Response:
    """Return a run's progress bar, which the report page polls."""
    return render(request, "run_progress", run=found)


@router.get("/runs/{run}/items", dependencies=[READERS])
def items_page(
    request: Request, found: NamedRun, service: CurrentService, asked: Annotated[ItemsForm, Query()]
) -> Response:
    """Show a page of a run's responses, alone or beside another model's."""
    store, frame = service.store, _frame(service.store, found)
    plan = frame["plan"]
    if asked.versus and not asked.model:
        asked.model = next((m.name for m in plan.models if m.name != asked.versus), asked.versus)
    page = page_items(
        store,
        found,
        asked.filter(),
        cursor=asked.cursor,
        limit=_RESPONSES_A_PAGE,
        seconds=_SEARCH_SECONDS,
    )
    rows = [[record] for record in page["items"]]
    if asked.versus not in ("", asked.model):
        rows = lookups.side_by_side(store, found, plan, page["items"], asked.versus)
    following = page["next"] and asked.model_dump(exclude_defaults=True) | {"cursor": page["next"]}
    return render(
        request,
        "run_items",
        **frame,
        asked=asked,
        rows=rows,
        following=following,
        categories=category_names(store, plan),
        thresholds=any(m.threshold is not None for d in plan.datasets for m in d.metrics),
    )


@router.get("/runs/{run}/audit", dependencies=[READERS])
def audit_page(
    request: Request, found: NamedRun, service: CurrentService, metric: str | None = None
) -> Response:
    """Show how a judge's verdicts compare with people's labels."""
    frame = _frame(service.store, found)
    metric = metric or next((each.name for each in frame["reviews"] if each.is_audit), None)
    audit = audit_report(find_audit(service.store, found, metric))
    corrected = [
        (name, model["corrected"] | {"complete": True, "range": None})
        for name, model in audit["models"].items()
    ]
    tables = {"corrected_table": corrected_table(audit), "confusion_table": confusion_table(audit)}
    return render(request, "run_audit", 200, **frame, **tables, audit=audit, corrected=corrected)


def _frame(store: Store, run: Run) -> dict[str, Any]:
    """Return what run.html needs for the heading and tabs of every page of a run."""
    return {"run": run, "plan": load_plan(store, run), "reviews": possible_reviews(store, run)}
