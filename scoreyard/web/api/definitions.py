"""Named metrics and templates."""

from typing import Any

from starlette.concurrency import run_in_threadpool

from scoreyard.scoring.registry import http_metrics
from scoreyard.store.definitions import Kind
from scoreyard.web.api.entries import Entries
from scoreyard.web.auth.users import ADMINS, READERS
from scoreyard.web.errors import api_router
from scoreyard.web.service import REQUEST_SLOT, CurrentService, Service
from scoreyard.web.submissions import handlers
from scoreyard.web.submissions.allowed import WEIGHT_OPTIONS
from scoreyard.web.submissions.schemas import EntryName, RequestModel, SentTemplate

router = api_router("metrics and templates", READERS)

_WRITE_DEPENDENCIES = [ADMINS, REQUEST_SLOT]


class MetricBody(RequestModel):
    """A stored metric's definition."""

    description: str = ""
    options: dict[str, Any]
    """As in a spec, such as `{"type": "match", "op": "contains"}`."""

    async def checked(self, name: str, service: Service) -> dict[str, Any]:
        """Validate the metric, and return what to store."""
        await service.scoring_pool.call(handlers.check_metric, self.options)
        return {"description": self.description, "options": self.options}


class TemplateBody(RequestModel):
    """A stored template's definition."""

    template: SentTemplate

    async def checked(self, name: str, service: Service) -> dict[str, Any]:
        """Validate the template, and return what to store."""
        await service.planning_pool.call(handlers.check_stored_template, name, self.template)
        return {"description": self.template.description, "template": self.template.given()}


class NewMetric(MetricBody):
    """A metric to store, with its name."""

    name: EntryName


class NewTemplate(TemplateBody):
    """A template to store, with its name."""

    name: EntryName


@router.get("/metric-types")
def list_metric_types() -> dict[str, list[str]]:
    """List the metric types that can be used over HTTP, each with its options."""
    return {kind: sorted(options | WEIGHT_OPTIONS) for kind, options in http_metrics().items()}


@router.get("/metrics")
def list_metrics(service: CurrentService) -> list[dict[str, Any]]:
    """List the stored and the registered metrics."""
    return Entries(service, "metric").listed()


@router.post("/metrics", status_code=201, dependencies=_WRITE_DEPENDENCIES)
async def create_metric(sent: NewMetric, service: CurrentService) -> dict[str, Any]:
    """Store a metric, which specs can then name with `use`."""
    return await _create(service, "metric", sent)


@router.get("/metrics/{name}")
def describe_metric(name: str, service: CurrentService) -> dict[str, Any]:
    """Show a metric. Of a registered one, only the type is shown."""
    return Entries(service, "metric").find(name)


@router.put("/metrics/{name}", dependencies=_WRITE_DEPENDENCIES)
async def edit_metric(name: str, sent: MetricBody, service: CurrentService) -> dict[str, Any]:
    """Replace a stored metric's definition."""
    return await _edit(service, "metric", name, sent)


@router.delete("/metrics/{name}", status_code=204, dependencies=[ADMINS])
def delete_metric(name: str, service: CurrentService) -> None:
    """Delete a stored metric."""
    entries = Entries(service, "metric")
    entries.replace(entries.editable(name), None)


@router.get("/templates")
def list_templates(service: CurrentService) -> list[dict[str, Any]]:
    """List the stored templates."""
    return Entries(service, "template").listed()


@router.post("/templates", status_code=201, dependencies=_WRITE_DEPENDENCIES)
async def create_template(sent: NewTemplate, service: CurrentService) -> dict[str, Any]:
    """Store a template, which specs can then name with `template`."""
    return await _create(service, "template", sent)


@router.get("/templates/{name}")
def describe_template(name: str, service: CurrentService) -> dict[str, Any]:
    """Show a stored template."""
    return Entries(service, "template").find(name)


@router.put("/templates/{name}", dependencies=_WRITE_DEPENDENCIES)
async def edit_template(name: str, sent: TemplateBody, service: CurrentService) -> dict[str, Any]:
    """Replace a stored template's definition."""
    return await _edit(service, "template", name, sent)


@router.delete("/templates/{name}", status_code=204, dependencies=[ADMINS])
def delete_template(name: str, service: CurrentService) -> None:
    """Delete a stored template."""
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
