"""Named metrics and templates."""

from typing import Any

from starlette.concurrency import run_in_threadpool

from scoreyard.scoring.registry import http_metrics
from scoreyard.store.definitions import Kind
from scoreyard.web.api.entries import Entries
from scoreyard.web.auth.users import ADMINS, READERS
from scoreyard.web.errors import api_router
from scoreyard.web.service import TURN, CurrentService, Service
from scoreyard.web.submissions import handlers
from scoreyard.web.submissions.allowed import WEIGHING
from scoreyard.web.submissions.schemas import Sent, SentTemplate, ShelfName

router = api_router("metrics and templates", READERS)

_CHANGING = [ADMINS, TURN]


class MetricBody(Sent):
    description: str = ""
    options: dict[str, Any]
    """As in a spec, such as `{"type": "match", "op": "contains"}`."""

    async def checked(self, name: str, service: Service) -> dict[str, Any]:
        await service.scorers.do(handlers.check_metric, self.options)
        return {"description": self.description, "options": self.options}


class TemplateBody(Sent):
    template: SentTemplate

    async def checked(self, name: str, service: Service) -> dict[str, Any]:
        await service.planners.do(handlers.check_stored_template, name, self.template)
        return {"description": self.template.description, "template": self.template.given()}


class NewMetric(MetricBody):
    name: ShelfName


class NewTemplate(TemplateBody):
    name: ShelfName


@router.get("/metric-types")
def list_metric_types() -> dict[str, list[str]]:
    """The types that can be used over HTTP, each with its options."""
    return {kind: sorted(options | WEIGHING) for kind, options in http_metrics().items()}


@router.get("/metrics")
def list_metrics(service: CurrentService) -> list[dict[str, Any]]:
    return Entries(service, "metric").listed()


@router.post("/metrics", status_code=201, dependencies=_CHANGING)
async def create_metric(sent: NewMetric, service: CurrentService) -> dict[str, Any]:
    return await _create(service, "metric", sent)


@router.get("/metrics/{name}")
def describe_metric(name: str, service: CurrentService) -> dict[str, Any]:
    return Entries(service, "metric").find(name)


@router.put("/metrics/{name}", dependencies=_CHANGING)
async def edit_metric(name: str, sent: MetricBody, service: CurrentService) -> dict[str, Any]:
    return await _edit(service, "metric", name, sent)


@router.delete("/metrics/{name}", status_code=204, dependencies=[ADMINS])
def delete_metric(name: str, service: CurrentService) -> None:
    entries = Entries(service, "metric")
    entries.replace(entries.editable(name), None)


@router.get("/templates")
def list_templates(service: CurrentService) -> list[dict[str, Any]]:
    return Entries(service, "template").listed()


@router.post("/templates", status_code=201, dependencies=_CHANGING)
async def create_template(sent: NewTemplate, service: CurrentService) -> dict[str, Any]:
    return await _create(service, "template", sent)


@router.get("/templates/{name}")
def describe_template(name: str, service: CurrentService) -> dict[str, Any]:
    return Entries(service, "template").find(name)


@router.put("/templates/{name}", dependencies=_CHANGING)
async def edit_template(name: str, sent: TemplateBody, service: CurrentService) -> dict[str, Any]:
    return await _edit(service, "template", name, sent)


@router.delete("/templates/{name}", status_code=204, dependencies=[ADMINS])
def delete_template(name: str, service: CurrentService) -> None:
    entries = Entries(service, "template")
    entries.replace(entries.editable(name), None)


async def _create(service: Service, kind: Kind, sent: NewMetric | NewTemplate) -> dict[str, Any]:
    body = await sent.checked(sent.name, service)
    return await run_in_threadpool(Entries(service, kind).add, sent.name, body)


async def _edit(
    service: Service, kind: Kind, name: str, sent: MetricBody | TemplateBody
) -> dict[str, Any]:
    entries = Entries(service, kind)
    old = await run_in_threadpool(entries.editable, name)
    await run_in_threadpool(entries.replace, old, await sent.checked(name, service))
    return await run_in_threadpool(entries.find, name)
