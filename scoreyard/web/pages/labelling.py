"""The labelling pages. They show a run's id and never its name, which may tell its models."""

from fastapi import Request, Response

from scoreyard.review.labelling import labelled_tickets
from scoreyard.review.progress import review_progress, waiting_reviews
from scoreyard.review.reviews import find_review, open_reviews
from scoreyard.web.auth.users import LABELLERS, Labeller
from scoreyard.web.pages.rendering import page_router, render
from scoreyard.web.service import CurrentService, NamedRun

router = page_router(LABELLERS)


@router.get("/label")
def waiting_page(request: Request, service: CurrentService) -> Response:
    """List the runs that have responses to label."""
    return render(request, "label_list", waiting=waiting_reviews(service.store))


@router.get("/label/{run}")
def label_page(
    request: Request, found: NamedRun, service: CurrentService, user: Labeller, metric: str = ""
) -> Response:
    """Show the page on which a run's responses are labelled."""
    reviews = sorted(open_reviews(service.store, found), key=lambda review: review.is_audit)
    names = [review.name for review in reviews]
    review = find_review(service.store, found, metric or next(iter(names), None))
    return render(
        request,
        "label",
        run=found,
        names=names,
        progress=review_progress(review),
        keys=_keys(list(review.label_values)),
        threshold=review.planned.threshold,
        earlier=labelled_tickets(review, user.name),
    )


@router.get("/label/{run}/progress")
def label_progress_part(
    request: Request, found: NamedRun, service: CurrentService, metric: str
) -> Response:
    """Return the labelling page's progress bar, which the page polls."""
    progress = review_progress(find_review(service.store, found, metric))
    return render(request, "label_progress", run=found, progress=progress)


def _keys(labels: list[str]) -> dict[str, str]:
    """A label of one digit is its own key, so that pressing 1 never gives a 0."""
    own = {label: label for label in labels if label in list("0123456789")}
    spare = "abcdefghijklm" if own else "123456789abcdefghijklm"
    return own | dict(zip((label for label in labels if label not in own), spare, strict=False))
