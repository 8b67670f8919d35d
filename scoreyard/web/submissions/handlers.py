"""The functions that run in a `RequestPool`: everything that reads a user's data or spec."""

import asyncio
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any, Literal

import msgspec
import uvloop

from scoreyard.api.preview import describe_previews
from scoreyard.core.errors import InputError, at, in_dataset, in_metric
from scoreyard.data import open_dataset
from scoreyard.reports.results import PreviewRecord
from scoreyard.runs import commands
from scoreyard.runs.forecast import forecast
from scoreyard.runs.plan.planner import PreparedRun, prepare
from scoreyard.runs.preview import DatasetPreview, choose_items, preview_items
from scoreyard.scoring.registry import build_metric
from scoreyard.spec.base import validate
from scoreyard.spec.dataset import DatasetSpec
from scoreyard.spec.plan import Plan
from scoreyard.store import definitions
from scoreyard.store.database import open_store
from scoreyard.store.runs import Run
from scoreyard.web.config import Config
from scoreyard.web.errors import TooLargeError
from scoreyard.web.submissions.expansion import check_template
from scoreyard.web.submissions.resolver import resolving
from scoreyard.web.submissions.schemas import SentSpec, SentTemplate
from scoreyard.web.submissions.templating import as_template

_PREVIEW_ROWS, _PREVIEW_CHARACTERS = 5, 2000

Records = list[PreviewRecord]


def warm_up(config: Config) -> None:
    """Make the pool start a process, so that the first request doesn't wait for one."""
    open_store()


def preview_spec(
    config: Config,
    spec: SentSpec,
    count: int,
    dataset: str | None = None,
    indices: Sequence[int] = (),
    output: str | None = None,
) -> Records | tuple[Plan, list[DatasetPreview]]:
    """Return a preview's records, or if it must call a model, its plan and its chosen items."""
    with resolving(open_store(), config) as resolver:
        prepared = prepare(resolver.source(spec), typed=output is not None)
    plan, previews = prepared.plan, choose_items(prepared, count, dataset, indices)
    responses = sum(
        len(each.rows) * plan.datasets[each.dataset].responses_an_item for each in previews
    )
    if responses > config.limits.responses:
        raise TooLargeError(
            "{responses:,} responses are over the limit of {limit:,} for one call. Submit a run "
            "instead.",
            code="too_many_responses",
            responses=responses,
            limit=config.limits.responses,
        )
    if any(model.is_called for _, model in plan.participants()):
        return plan, previews
    return finish_preview(config, plan, previews, output, "all")


def finish_preview(
    config: Config,
    plan: Plan,
    previews: list[DatasetPreview],
    output: str | None,
    part: Literal["all", "rules"],
) -> Records:
    """Compute the scores that need no model, and return the preview's records."""
    runner, pools = _runner_and_pools()
    runner.run(preview_items(plan, previews, output, part=part, resources=pools))
    return describe_previews(plan, previews)


@cache
def _runner_and_pools() -> tuple[asyncio.Runner, dict[Any, Any]]:
    """A metric's pool takes a second to start, and belongs to the event loop that made it."""
    return asyncio.Runner(loop_factory=uvloop.new_event_loop), {}


def forecast_run(
    config: Config, spec: SentSpec, limit: int | None, reuse: str | None, fresh: bool
) -> dict[str, Any]:
    """Estimate a run's calls, tokens and cost."""
    prepared = _plan(config, spec, limit, reuse, fresh)
    return {**forecast(open_store(), prepared), "notes": prepared.notes}


def enqueue_run(
    config: Config, spec: SentSpec, limit: int | None, reuse: str | None, fresh: bool
) -> Run:
    """Check a spec, and store it with its data as a queued run."""
    return commands.enqueue(open_store(), _plan(config, spec, limit, reuse, fresh))


def _plan(
    config: Config, spec: SentSpec, limit: int | None, reuse: str | None, fresh: bool
) -> PreparedRun:
    store = open_store()
    with resolving(store, config) as resolver:
        return commands.plan_run(store, resolver.source(spec), limit, reuse, fresh)


def inspect_upload(config: Config, name: str, entry: definitions.Entry) -> dict[str, Any]:
    """Return an upload's size, columns and first rows. Reads every row, to find broken ones now."""
    with resolving(open_store(), config) as resolver:
        check_template(entry["settings"].get("prompt") or "")
        for key, options in entry["settings"].get("metrics", {}).items():
            with at(in_metric(key)):
                build_metric(resolver.metric(options))
        settings = {**resolver.upload(name, entry), "metrics": {}}
        rows = open_dataset(validate(DatasetSpec, settings, name), config.folder).rows()
        first = [row.item for row in islice(rows, _PREVIEW_ROWS)]
        count = len(first) + sum(1 for _ in rows)
    preview = [
        _shortened(
            {"prompt": item.prompt, "completion": item.completion, "output": item.output}
            | {"category": item.category, "fields": msgspec.to_builtins(item.fields)}
        )
        for item in first
    ]
    columns = list(dict.fromkeys(column for item in first for column in item.fields))
    return {"items": count, "columns": columns, "preview": preview}


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(each) for key, each in value.items()}
    return value[:_PREVIEW_CHARACTERS] if isinstance(value, str) else value


def check_metric(config: Config, options: dict[str, Any]) -> None:
    """Raise unless these options can be stored as a named metric."""
    if "use" in options:
        raise InputError("A stored metric needs a `type`, and can't `use` another.")
    with resolving(open_store(), config) as resolver:
        build_metric(resolver.metric(options))


def check_stored_template(config: Config, name: str, sent: SentTemplate) -> None:
    """Raise unless this can be stored as a template, and all that it names exists."""
    as_template(name, sent)
    with resolving(open_store(), config) as resolver:
        for key, dataset in sent.datasets.items():
            with at(in_dataset(key)):
                resolver.dataset(key, dataset)
