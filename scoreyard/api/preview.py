"""Evaluates a few items without storing them, for the command line and the service alike."""

from collections.abc import Sequence

from scoreyard.core.concurrency import run_async
from scoreyard.reports.results import PreviewRecord
from scoreyard.reports.run.preview import preview_records
from scoreyard.runs.plan.planner import prepare
from scoreyard.runs.preview import DatasetPreview, choose_items, preview_items, sent_messages
from scoreyard.spec.plan import Plan
from scoreyard.spec.run import SpecLike, load_spec


def preview_spec(
    spec: SpecLike,
    *,
    limit: int = 2,
    dataset: str | None = None,
    indices: Sequence[int] = (),
    output: str | None = None,
) -> list[PreviewRecord]:
    """Evaluate each dataset's first items, or those at `indices`, and store nothing.

    An `output` is scored in place of a model's.
    """
    prepared = prepare(load_spec(spec), typed=output is not None)
    tried = choose_items(prepared, limit, dataset, indices)
    run_async(preview_items(prepared.plan, tried, output))
    return describe_previews(prepared.plan, tried)


def describe_previews(plan: Plan, tried: list[DatasetPreview]) -> list[PreviewRecord]:
    """Return a `PreviewRecord` for each response, with the messages that its model was sent."""
    records: list[PreviewRecord] = []
    models = [model.name for model in plan.models]
    for each in tried:
        items = {row[1]: row[-1] for row in each.rows}
        for record in preview_records(plan, each.dataset, each.rows, each.results):
            model, item = models.index(record["model"]), items[record["index"]]
            records.append({**record, "messages": sent_messages(plan, each.dataset, model, item)})
    return records
