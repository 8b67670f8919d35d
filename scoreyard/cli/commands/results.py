"""Commands that read one run's stored results: report, items and export."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scoreyard.cli.output import AsJson, RunName, say, show_json
from scoreyard.core.errors import InputError

if TYPE_CHECKING:
    from scoreyard.reports.results import Report
    from scoreyard.store.database import Store
    from scoreyard.store.runs import Run

Model = Annotated[str | None, typer.Option(help="Only this model.")]
Dataset = Annotated[str | None, typer.Option(help="Only this dataset.")]
Category = Annotated[str | None, typer.Option(help="Only this category.")]
Failed = Annotated[
    bool | None, typer.Option("--failed/--not-failed", help="Whether an error left it unscored.")
]
Passed = Annotated[
    bool | None, typer.Option("--passed/--not-passed", help="Whether it met its thresholds.")
]


def report(
    name: RunName = "latest",
    as_json: AsJson = False,
    details: Annotated[
        bool, typer.Option("--details", help="Add categories, distributions and example items.")
    ] = False,
    weight: Annotated[
        list[str] | None, typer.Option(metavar="DATASET[.METRIC]=W", help="Try another weight.")
    ] = None,
    threshold: Annotated[
        list[str] | None, typer.Option(metavar="DATASET.METRIC=T", help="Try another threshold.")
    ] = None,
    save: Annotated[
        bool, typer.Option("--save", help="Keep these weights and thresholds.")
    ] = False,
) -> None:
    """Show a run's report, from its stored scores."""
    from scoreyard.reports.aggregate.weights import save_weights
    from scoreyard.reports.run.report import build_report

    store, run = open_run(name)
    weights, thresholds = read_numbers(weight), read_numbers(threshold)
    if save:
        save_weights(store, run, weights, thresholds)
        say(f"Saved with run {run.id}.")
    found = build_report(store, run, weights, thresholds, details=details, for_tables=not as_json)
    show_report(found, as_json)


def items(
    name: RunName = "latest",
    as_json: AsJson = False,
    model: Model = None,
    dataset: Dataset = None,
    category: Category = None,
    index: Annotated[int | None, typer.Option(help="Only the item with this index.")] = None,
    failed: Failed = None,
    passed: Passed = None,
    metric: Annotated[
        str | None, typer.Option(help="The metric that --failed and --passed look at.")
    ] = None,
    cut_off: Annotated[
        bool | None, typer.Option("--cut-off/--not-cut-off", help="Whether it hit max_tokens.")
    ] = None,
    search: Annotated[
        str | None, typer.Option(help="Text in the prompt, reference or response.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="List at most this many.")] = None,
) -> None:
    """List a run's responses with their scores."""
    from scoreyard.cli.views.reports import print_record
    from scoreyard.reports.run.items import list_items
    from scoreyard.store.queries.filters import Filter

    where = Filter(model, dataset, category, index, failed, passed, metric, cut_off, search)
    record = None
    for record in islice(list_items(*open_run(name), where), limit):
        (show_json if as_json else print_record)(record)
    if record is None:
        say("No response matches.")


def export(
    name: RunName,
    path: Annotated[
        Path, typer.Argument(metavar="FILE", help=".xlsx, .csv, .jsonl, .parquet, .md or .html")
    ],
    model: Model = None,
    dataset: Dataset = None,
    category: Category = None,
    failed: Failed = None,
    passed: Passed = None,
    language: Annotated[str, typer.Option(help="Of the report's tables: en or zh.")] = "en",
) -> None:
    """Write a run's responses, or its report, to a file."""
    from scoreyard.reports.render.exports import export_run
    from scoreyard.store.queries.filters import Filter

    where = Filter(model, dataset, category, failed=failed, passed=passed)
    written = export_run(*open_run(name), path, where, language=language)
    say("\n".join([f"Wrote {written['path']}.", *written["notes"]]))


def show_report(report: Report, as_json: bool) -> None:
    """Print a report as JSON or as tables."""
    from scoreyard.cli.views.reports import print_report

    (show_json if as_json else print_report)(report)


def open_run(name: str) -> tuple[Store, Run]:
    """Open the store, and find a run in it by its id, its name or `latest`."""
    from scoreyard.store.database import open_store
    from scoreyard.store.runs import find_run

    store = open_store()
    return store, find_run(store, name)


def read_numbers(pairs: list[str] | None, *, bare: bool = False) -> dict[str, float]:
    """Read NAME=NUMBER options. With `bare`, a number alone has the name ""."""
    split = [pair.rpartition("=") for pair in pairs or ()]
    try:
        numbers = {name: float(number) for name, _, number in split}
        if bare or "" not in numbers:
            return numbers
    except ValueError:
        pass
    raise InputError("Write each as NAME=NUMBER, such as faq=2 or faq.exact=0.5.")
