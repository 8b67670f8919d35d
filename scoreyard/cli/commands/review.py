"""Commands for people's labels: those of the `human` metric, and those that audit a judge."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scoreyard.cli.commands.results import open_run
from scoreyard.cli.output import AsJson, RunName, say, show, show_json, show_table

if TYPE_CHECKING:
    from scoreyard.store.runs import Run

labels = typer.Typer(help="Have people label a run's responses.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(metavar="FILE", help="An Excel workbook.")]
Labeller = Annotated[str | None, typer.Option(metavar="NAME", help="Whose labels these are.")]
MetricName = Annotated[
    str | None,
    typer.Option("--metric", metavar="[DATASET.]METRIC", help="Needed if there are several."),
]


@labels.command()
def status(name: RunName, as_json: AsJson = False) -> None:
    """Show what is labelled, by whom, and how well they agree."""
    from scoreyard.review.progress import review_progress
    from scoreyard.review.reviews import open_reviews

    found = [review_progress(review) for review in open_reviews(*open_run(name))]
    if as_json:
        show_json(found)
    elif not found:
        say("The run has no `human` metric and no audit.")
    else:
        for progress in found:
            _print_progress(progress)


@labels.command()
def export(
    name: RunName,
    file: File,
    metric: MetricName = None,
    labeller: Labeller = None,
    rows: Annotated[
        int | None, typer.Option(min=1, help="Take N rows, and hold them for the labeller.")
    ] = None,
) -> None:
    """Write a workbook of the responses that need labels, with no model's name in it."""
    from scoreyard.core.errors import InputError
    from scoreyard.reports.render.exports import whole_file
    from scoreyard.review.reviews import find_review
    from scoreyard.review.workbook import export_tasks

    if file.suffix.lower() != ".xlsx":
        raise InputError("Labels go out in a workbook. Give a name that ends in .xlsx.")
    if file.exists():
        raise InputError(f"{file} exists, and may hold someone's labels. Give another name.")
    review = find_review(*open_run(name), metric)
    with whole_file(file) as target:
        content, count = export_tasks(review, labeller, rows)
        target.write(content)
    say(f"Wrote {count:,} rows. `scoreyard labels import {review.run.id} {file}` takes them back.")


@labels.command("import")
def import_(name: RunName, file: File, labeller: Labeller = None, as_json: AsJson = False) -> None:
    """Take the labels of a workbook, filled wholly or in part."""
    from scoreyard.review.workbook import import_labels

    counts = import_labels(*open_run(name), file, labeller)
    if as_json:
        show_json(counts)
        return
    show("{added} added, {changed} changed, {unchanged} unchanged, {blank} blank.".format(**counts))
    status(name)
    show(f"The run is {counts['status'].replace('_', ' ')}.")


@labels.command()
def release(name: RunName, labeller: Labeller = None) -> None:
    """Free for others the responses that are held for one labeller, or for all."""
    from scoreyard.review.labelling import release_holds

    say(f"Released {release_holds(*open_run(name), labeller):,} responses.")


def audit(
    name: RunName,
    metric: MetricName = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Draw N judged items of each model for labelling.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Chooses the sample.")] = 0,
    overlap: Annotated[int, typer.Option(min=1, help="How many people label each.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Check a judge against people's blind labels, and correct its scores for bias."""
    from scoreyard.review.audit import audit_report, draw_sample
    from scoreyard.review.reviews import find_audit

    review = find_audit(*open_run(name), metric)
    if sample:
        draw_sample(review, sample, seed, overlap)
    report = audit_report(review)
    (show_json if as_json else _print_audit)(report)
    if not report["total"]:
        say(f"`scoreyard audit {review.run.id} --sample 50` draws a sample to label.")
    elif report["done"] < report["total"]:
        explain_labelling(review.run)


def explain_labelling(run: Run) -> None:
    """Tell the user that a run needs labels, and how to give them."""
    say(
        f"Run {run.id} waits for people's labels. Give them on the pages (`scoreyard serve`), "
        f"or in Excel: `scoreyard labels export {run.id} labels.xlsx`."
    )


def _print_progress(progress: dict[str, Any]) -> None:
    from scoreyard.reports.render.tables import CountCell, Table, TextCell

    held = f", {progress['held']:,} held" * bool(progress["held"])
    kind = " (audit)" * progress["audit"]
    show(
        f"{progress['metric']}{kind}: {progress['done']:,} of {progress['total']:,} labelled{held}"
    )
    if progress["labellers"]:
        counts = progress["labellers"].items()
        show_table(
            Table([{"Labeller": TextCell(who), "Labels": CountCell(n)} for who, n in counts])
        )
    if found := progress["agreement"]:
        show(f"Labellers agree on {_rate(found)}. Krippendorff's alpha: {_index(found['alpha'])}")


def _print_audit(report: dict[str, Any]) -> None:
    from scoreyard.cli.views.reports import print_table
    from scoreyard.review.tables import confusion_table, corrected_table

    _print_progress(report)
    if not report["labellers"]:
        return
    judge = report["judge"]
    if found := judge["agreement"]:
        show(f"\nThe judge has people's label on {_rate(found)}. Kappa: {_index(judge['kappa'])}")
    if found := judge["pass_agreement"]:
        show(f"It agrees about passing on {_rate(found)}.\n")
    show_table(confusion_table(report))
    print_table(corrected_table(report))


def _rate(found: dict[str, Any]) -> str:
    low, high = found["interval"]
    return f"{found['percent']:.1f}% ({low:.1f}..{high:.1f}) of {found['responses']:,} responses"


def _index(value: float | None) -> str:
    return "none, with one label in use" if value is None else f"{value:.2f}"
