"""Commands for before a run: check, try and schema."""

import json
from typing import Annotated

import typer

from scoreyard.cli.options import SpecOptions, SpecPath, spec_options
from scoreyard.cli.output import AsJson, show, show_json
from scoreyard.core.phrases import count_items


@spec_options()
def check(options: SpecOptions, spec: SpecPath = None) -> None:
    """Validate a spec and its data, test each endpoint, and show the first prompt."""
    from scoreyard.cli.views.reports import print_field
    from scoreyard.core.concurrency import run_async
    from scoreyard.models.providers.registry import provider_class
    from scoreyard.runs.plan.planner import prepare
    from scoreyard.runs.plan.preflight import check_endpoints, read_secrets
    from scoreyard.runs.preview import choose_items, sent_messages

    prepared = prepare(options.load(spec))
    plan = prepared.plan
    models = [model for _, model in plan.participants()]
    run_async(check_endpoints(models, read_secrets(models), plan, ask=True))
    for role, model in plan.participants():
        show(f"{role} {model.name}: {provider_class(model.provider).describe(model)}")
    asked = next((place for place, model in enumerate(plan.models) if model.is_called), 0)
    for tried in choose_items(prepared, count=1):
        dataset = plan.datasets[tried.dataset]
        metrics = ", ".join(metric.name for metric in dataset.metrics)
        show(f"dataset {dataset.name}: {count_items(dataset.size)}, scored by {metrics}")
        if messages := sent_messages(plan, tried.dataset, asked, tried.rows[0][-1]):
            print_field("first prompt", messages, 1)
    for note in [*prepared.notes, "The spec is ready to run."]:
        show(note)


@spec_options()
def try_(
    options: SpecOptions,
    spec: SpecPath = None,
    count: Annotated[int, typer.Option("--limit", "-n", min=1, help="Items a dataset.")] = 2,
    only: Annotated[str | None, typer.Option(metavar="DATASET", help="Try this one only.")] = None,
    index: Annotated[list[int] | None, typer.Option(help="Try this item, from 0.")] = None,
    output: Annotated[
        str | None, typer.Option(help="Score this text instead of asking a model.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Take a few items through a spec, and show every prompt and step. Nothing is stored."""
    from scoreyard.api.preview import preview_spec
    from scoreyard.cli.views.reports import print_record

    source = options.load(spec)
    records = preview_spec(source, limit=count, dataset=only, indices=index or (), output=output)
    for record in records:
        (show_json if as_json else print_record)(record)
    if any(s["value"] is None for record in records for s in record["metrics"].values()):
        raise typer.Exit(1)


def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from scoreyard.scoring.schema import spec_schema

    print(json.dumps(spec_schema(), indent=1))
