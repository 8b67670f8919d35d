"""Uploaded datasets, and the built-in benchmarks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import PurePath
from typing import Annotated, Any

import msgspec
from fastapi import Form, UploadFile
from starlette.concurrency import run_in_threadpool

from scoreyard.core.errors import InputError
from scoreyard.core.results import storable
from scoreyard.data.benchmarks.catalogue import benchmark_files, load_benchmark
from scoreyard.data.formats import readers, suffix_of
from scoreyard.spec.base import validate
from scoreyard.store import definitions
from scoreyard.web.api.entries import Entries
from scoreyard.web.auth.users import ADMINS, READERS
from scoreyard.web.errors import api_router
from scoreyard.web.service import REQUEST_SLOT, CurrentService, Service
from scoreyard.web.submissions import handlers
from scoreyard.web.submissions.schemas import DatasetSettings, EntryName, RequestModel

router = api_router("datasets", READERS)

_FILE_FACTS = "file", "suffix", "bytes", "upload"

Settings = Annotated[str, Form(description="JSON, such as a dataset's `columns` and `sheet`.")]


class DatasetChange(RequestModel):
    """Changes to an uploaded dataset. What is left out stays as it is."""

    description: str | None = None
    settings: DatasetSettings | None = None
    """Replaces all the earlier settings."""


class _Named(RequestModel):
    name: EntryName


@router.get("/datasets")
def list_datasets(service: CurrentService) -> list[dict[str, Any]]:
    """List the uploaded and the registered datasets."""
    return [_shown(entry, "preview") for entry in Entries(service, "dataset").listed()]


@router.post("/datasets", status_code=201, dependencies=[ADMINS, REQUEST_SLOT])
async def upload_dataset(
    service: CurrentService,
    file: UploadFile,
    name: Annotated[str, Form(description="Default: the file's, without its suffix.")] = "",
    description: Annotated[str, Form()] = "",
    settings: Settings = "{}",
) -> dict[str, Any]:
    """Store a file, once every row of it has been read."""
    stem = PurePath(PurePath((file.filename or "").removesuffix(".gz")).stem).name
    name = validate(_Named, {"name": name or stem}, "The dataset").name
    given = {"description": storable(description), "settings": _parse(settings)}
    async with _stored(service, file) as facts:
        body = await _inspected(service, name, facts | given)
        return _shown(await run_in_threadpool(Entries(service, "dataset").add, name, body))


@router.get("/datasets/{name}")
def describe_dataset(name: str, service: CurrentService) -> dict[str, Any]:
    """Show a dataset's size, its columns and its first rows as they were read."""
    return _shown(Entries(service, "dataset").find(name))


@router.patch("/datasets/{name}", dependencies=[ADMINS, REQUEST_SLOT])
async def edit_dataset(name: str, change: DatasetChange, service: CurrentService) -> dict[str, Any]:
    """Change a dataset's description or settings, if every row can still be read."""
    old = await run_in_threadpool(Entries(service, "dataset").editable, name)
    await _replace(service, old, {k: v for k, v in change.given().items() if v is not None})
    return await run_in_threadpool(describe_dataset, name, service)


@router.put("/datasets/{name}/file", dependencies=[ADMINS, REQUEST_SLOT])
async def replace_dataset_file(
    name: str, service: CurrentService, file: UploadFile, settings: Settings = ""
) -> dict[str, Any]:
    """Replace a dataset's file. Past runs keep the items that they were given."""
    old = await run_in_threadpool(Entries(service, "dataset").editable, name)
    given = {"settings": _parse(settings)} if settings else {}
    async with _stored(service, file) as facts:
        await _replace(service, old, facts | given)
    await run_in_threadpool(definitions.drop_upload, service.store, old["upload"])
    return await run_in_threadpool(describe_dataset, name, service)


@router.delete("/datasets/{name}", status_code=204, dependencies=[ADMINS])
def delete_dataset(name: str, service: CurrentService) -> None:
    """Delete an uploaded dataset. Past runs keep their items."""
    entries = Entries(service, "dataset")
    entries.replace(old := entries.editable(name), None)
    definitions.drop_upload(service.store, old["upload"])


@router.get("/benchmarks")
def list_benchmarks() -> list[dict[str, Any]]:
    """List the benchmarks that `builtin` can name."""
    return [
        {"name": name, **load_benchmark(path).model_dump(include={"title", "about", "licence"})}
        for name, path in benchmark_files().items()
    ]


def _parse(settings: str) -> dict[str, Any]:
    try:
        return validate(DatasetSettings, msgspec.json.decode(settings), "settings").given()
    except (ValueError, RecursionError) as error:
        raise InputError(f"settings: {error}") from None


@asynccontextmanager
async def _stored(service: Service, file: UploadFile) -> AsyncIterator[dict[str, Any]]:
    """The file stays only if the block succeeds."""
    name = storable(file.filename) or ""
    suffix = f".{suffix_of(name)}" if suffix_of(name) in readers() else ""
    upload = await run_in_threadpool(definitions.save_upload, service.store, file.file)
    try:
        yield dict(zip(_FILE_FACTS, (name, suffix, file.size, upload), strict=True))
    except InputError:
        await run_in_threadpool(definitions.drop_upload, service.store, upload)
        raise


async def _inspected(service: Service, name: str, entry: definitions.Entry) -> dict[str, Any]:
    body = {key: entry[key] for key in (*_FILE_FACTS, "description", "settings")}
    return body | await service.planning_pool.call(handlers.inspect_upload, name, body)


async def _replace(service: Service, old: definitions.Entry, changes: dict[str, Any]) -> None:
    body = await _inspected(service, old["name"], old | changes)
    await run_in_threadpool(Entries(service, "dataset").replace, old, body)


def _shown(entry: definitions.Entry, *without: str) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in ("upload", "suffix", *without)}
