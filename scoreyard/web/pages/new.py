"""The page for a new evaluation, and the fragments of it that its scripts fetch."""

import re
from functools import partial
from itertools import count
from pathlib import PurePath
from shutil import copyfileobj
from typing import Annotated, Any

from fastapi import Form, Request, Response, UploadFile
from starlette.concurrency import run_in_threadpool

from scoreyard.core.errors import InputError
from scoreyard.core.records import encode
from scoreyard.core.results import storable
from scoreyard.data.formats import readers
from scoreyard.scoring.judging.rubrics import load_rubric, rubric_names
from scoreyard.spec.base import parse_yaml, validate
from scoreyard.store import definitions
from scoreyard.web.api import datasets, evaluate, runs
from scoreyard.web.api.entries import Entries
from scoreyard.web.auth.users import ADMINS
from scoreyard.web.errors import page_wording
from scoreyard.web.language import language_of
from scoreyard.web.pages.outline import Outline, read_outline
from scoreyard.web.pages.rendering import page_router, render
from scoreyard.web.server.temp_files import local_copy
from scoreyard.web.service import REQUEST_SLOT, CurrentService, Service
from scoreyard.web.submissions.schemas import DatasetSettings

router = page_router(ADMINS)

_LONGEST_STEM = 50


@router.get("/new")
def new_page(request: Request, service: CurrentService) -> Response:
    """Show the form for a new evaluation."""
    models = service.registry.models.values()
    return render(
        request,
        "new",
        datasets=Entries(service, "dataset").listed(),
        benchmarks=datasets.list_benchmarks(),
        suffixes=[f".{suffix}" for suffix in (*readers(), "gz")],
        models=[model.name for model in models if not model.embeds],
        embedders=[model.name for model in models if model.embeds],
        saved=[metric["name"] for metric in Entries(service, "metric").listed()],
        rubrics={name: load_rubric(name) for name in rubric_names()},
    )


@router.post("/new/upload", dependencies=[REQUEST_SLOT])
async def upload_part(
    request: Request, service: CurrentService, file: UploadFile, settings: Annotated[str, Form()]
) -> Response:
    """Store a file under a free name if it can be read, and show how it was read."""
    chosen, name = _read_settings(settings), storable(file.filename) or ""
    async with local_copy(partial(copyfileobj, file.file)) as path:
        outline = await service.planning_pool.call(read_outline, path, name, chosen)
    await file.seek(0)
    free = await run_in_threadpool(_free_name, service, _stem(name))
    try:
        entry = await datasets.upload_dataset(service, file, free, "", encode(chosen))
    except InputError as error:
        return _data_part(request, {"file": name}, chosen, outline, error)
    return _data_part(request, entry, chosen, outline)


@router.post("/new/stored", dependencies=[REQUEST_SLOT])
async def stored_part(
    request: Request,
    service: CurrentService,
    name: Annotated[str, Form()],
    settings: Annotated[str, Form()] = "",
) -> Response:
    """Show how an uploaded file is read. `settings` change that, if it can be read with them."""
    entry, problem = await run_in_threadpool(Entries(service, "dataset").editable, name), None
    chosen = entry["settings"] | _read_settings(settings or "{}")
    async with local_copy(partial(definitions.copy_upload, service.store, entry["upload"])) as path:
        outline = await service.planning_pool.call(read_outline, path, entry["file"], chosen)
    if settings:
        try:
            change = datasets.DatasetChange.model_validate({"settings": chosen})
            entry = await datasets.edit_dataset(name, change, service)
        except InputError as error:
            problem = error
    return _data_part(request, entry, chosen, outline, problem)


@router.post("/new/try", dependencies=[REQUEST_SLOT])
async def try_part(
    request: Request, sent: evaluate.PreviewRequest, service: CurrentService
) -> Response:
    """Show a few items, answered and scored."""
    by_item: dict[tuple[str, int], list[dict[str, Any]]] = {}
    for record in (await evaluate.try_spec(sent, service))["items"]:
        by_item.setdefault((record["dataset"], record["index"]), []).append(record)
    return render(request, "new_tried", rows=by_item.values())


@router.post("/new/forecast", dependencies=[REQUEST_SLOT])
async def forecast_part(
    request: Request, sent: runs.Submission, service: CurrentService
) -> Response:
    """Show the estimated calls, tokens and cost."""
    return render(request, "new_forecast", forecast=await runs.forecast_run(sent, service))


def _read_settings(text: str) -> dict[str, Any]:
    return validate(DatasetSettings, parse_yaml(text.encode(), "settings"), "settings").given()


def _data_part(
    request: Request,
    entry: definitions.Entry,
    settings: dict[str, Any],
    outline: Outline,
    error: InputError | None = None,
) -> Response:
    problem = page_wording(error, language_of(request)) if error else ""
    # Runs call the data after its file, so that a second upload of it fits the same leaderboard.
    about = {"title": _stem(entry["file"]), "settings": settings, "problem": problem}
    return render(request, "new_data", 200, entry=entry, outline=outline, **about)


def _stem(file_name: str) -> str:
    stem = PurePath(file_name.removesuffix(".gz")).stem[:_LONGEST_STEM]
    return re.sub(r"[^\w]+", "-", stem).strip("-") or "data"


def _free_name(service: Service, stem: str) -> str:
    taken = {entry["name"] for entry in Entries(service, "dataset").listed()}
    names = (f"{stem} ({number})" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)
