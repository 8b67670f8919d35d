"""The API of human review. Only the audit's figures name models, and labellers can't read those."""

from functools import partial
from pathlib import Path
from shutil import copyfileobj
from typing import Annotated, Any

from fastapi import Depends, Response, UploadFile
from pydantic import Field

from scoreyard.core.results import storable
from scoreyard.review import audit, labelling, workbook
from scoreyard.review.progress import review_progress
from scoreyard.review.reviews import find_audit, find_review, open_reviews
from scoreyard.store.database import open_store
from scoreyard.store.runs import Run
from scoreyard.web.auth.users import ADMINS, EVERYONE, READERS, Labeller
from scoreyard.web.config import Config
from scoreyard.web.errors import ForbiddenError, api_router
from scoreyard.web.server.temp_files import local_copy
from scoreyard.web.service import REQUEST_SLOT, CurrentService, NamedRun
from scoreyard.web.submissions.schemas import RequestModel

router = api_router("human review")

_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Label(RequestModel):
    """A person's label for one response."""

    label: str
    note: str | None = None


class Sample(RequestModel):
    """The sample of judged responses to draw for an audit."""

    size: int = Field(50, ge=1)
    """Items for each model, counting those drawn before with this seed."""
    seed: int = Field(0, ge=0, le=2**31)
    overlap: int = 1
    """How many people label each."""


def _acting_name(user: Labeller, labeller: str | None = None) -> str:
    if labeller not in (None, user.name) and user.role != "admin":
        raise ForbiddenError("Only an admin can act for another labeller.", code="not_your_name")
    return labelling.check_name(labeller or user.name)


LabellerName = Annotated[str, Depends(_acting_name)]


@router.get("/runs/{run}/reviews", dependencies=[EVERYONE])
def list_reviews(found: NamedRun, service: CurrentService) -> list[dict[str, Any]]:
    """List each `human` metric and each audit, with its labels, progress and agreement."""
    return [review_progress(review) for review in open_reviews(service.store, found)]


@router.post("/runs/{run}/labels/next")
def next_task(
    found: NamedRun,
    service: CurrentService,
    who: LabellerName,
    metric: str | None = None,
    after: str | None = None,
) -> dict[str, Any]:
    """Hold a response for you. The `task` is null if none is free. `after` gives one back."""
    return {"task": labelling.next_card(find_review(service.store, found, metric), who, after)}


@router.get("/runs/{run}/labels/{ticket}")
def describe_task(
    found: NamedRun, ticket: str, service: CurrentService, who: LabellerName
) -> dict[str, Any]:
    """Show a response again, with your label if you gave one."""
    return labelling.own_card(service.store, found, ticket, who)


@router.put("/runs/{run}/labels/{ticket}")
def give_label(
    found: NamedRun, ticket: str, sent: Label, service: CurrentService, who: LabellerName
) -> dict[str, Any]:
    """Label a response. A second label corrects your first."""
    given = labelling.SubmittedLabel(ticket, who, sent.label, sent.note)
    return labelling.give_labels(service.store, found, [given])


@router.post("/runs/{run}/labels/export", response_class=Response, dependencies=[REQUEST_SLOT])
def export_labels(
    found: NamedRun,
    service: CurrentService,
    who: LabellerName,
    metric: str | None = None,
    rows: int | None = None,
) -> Response:
    """Download a workbook of what needs labels. With `rows`, that many are held for you."""
    content, _ = workbook.export_tasks(find_review(service.store, found, metric), who, rows)
    disposition = {"Content-Disposition": f'attachment; filename="labels-{found.id}.xlsx"'}
    return Response(content, headers=disposition, media_type=_WORKBOOK)


@router.post("/runs/{run}/labels/import", dependencies=[REQUEST_SLOT])
async def import_labels(
    found: NamedRun, file: UploadFile, service: CurrentService, user: Labeller, who: LabellerName
) -> dict[str, Any]:
    """Take all of a workbook's labels, or none. Only an admin can enter other people's."""
    name = storable(file.filename) or "labels.xlsx"
    async with local_copy(partial(copyfileobj, file.file)) as path:
        arguments = found, path, name, who, user.role != "admin"
        return await service.planning_pool.call(_import, *arguments)


@router.post("/runs/{run}/labels/release")
def release_labels(
    found: NamedRun,
    service: CurrentService,
    user: Labeller,
    who: LabellerName,
    labeller: str | None = None,
) -> dict[str, int]:
    """Free what you hold. An admin who names nobody frees what everyone holds."""
    everyone = user.role == "admin" and labeller is None
    return {"released": labelling.release_holds(service.store, found, None if everyone else who)}


@router.post("/runs/{run}/audit", dependencies=[ADMINS, REQUEST_SLOT])
def draw_audit(
    found: NamedRun, sent: Sample, service: CurrentService, metric: str | None = None
) -> dict[str, Any]:
    """Draw a random sample of judged responses for people to label blind."""
    review = find_audit(service.store, found, metric)
    audit.draw_sample(review, sent.size, sent.seed, sent.overlap)
    return review_progress(review)


@router.get("/runs/{run}/audit", dependencies=[READERS])
def show_audit(
    found: NamedRun, service: CurrentService, metric: str | None = None
) -> dict[str, Any]:
    """Show the judge's agreement with people, and each model's score corrected for its bias."""
    return audit.audit_report(find_audit(service.store, found, metric))


def _import(_: Config, run: Run, path: Path, name: str, who: str, own_only: bool) -> dict[str, Any]:
    return workbook.import_labels(open_store(), run, path, who, name=name, own_only=own_only)
