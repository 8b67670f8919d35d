"""Commands that make a run's calls: run, rescore, resume and retry."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from scoreyard.cli.commands.results import open_run, show_report
from scoreyard.cli.commands.review import explain_labelling
from scoreyard.cli.options import SpecOptions, SpecPath, spec_options
from scoreyard.cli.output import AsJson, RunName, say, show, show_json, show_table
from scoreyard.core.errors import InputError

if TYPE_CHECKING:
    from scoreyard.runs.execution import Executor
    from scoreyard.runs.plan.planner import PreparedRun
    from scoreyard.store.database import Store
    from scoreyard.store.runs import Run

ExecutorOption = Annotated[
    Literal["auto", "ray", "local"],
    typer.Option(help="Run on Ray or in this process. `auto` starts Ray where it pays."),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the calls, tokens and cost to come, and stop.")
]


@spec_options()
def run(
    options: SpecOptions,
    spec: SpecPath = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Sample N items a dataset.")] = None,
    executor: ExecutorOption = "auto",
    reuse: Annotated[
        str | None, typer.Option(metavar="RUN", help="Reuse this run's endpoint calls.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse nothing.")] = False,
    board: Annotated[
        str | None, typer.Option(help="Enter this leaderboard, which supplies the metrics.")
    ] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Run an evaluation, or continue its interrupted run."""
    if executor == "ray" and not dry_run:
        from scoreyard.cluster.connection import warm_up

        warm_up()
    from scoreyard.runs.commands import plan_run
    from scoreyard.store.database import open_store

    source = options.load(spec)
    store = open_store()
    if board:
        from scoreyard.reports.boards import leaderboards

        leaderboards.supply_metrics(store, board, source)
    prepared = plan_run(store, source, limit, reuse, fresh)
    if board:
        leaderboards.check_plan(store, board, prepared.plan, prepared.items)

    def enter(started: Run) -> None:
        if board:
            leaderboards.add_run(store, board, started, items=prepared.items)

    _start(store, prepared, executor, dry_run, as_json, enter)


@spec_options("dataset", "metric", "judge", "api_key_env")
def rescore(
    options: SpecOptions,
    name: RunName,
    spec: SpecPath = None,
    executor: ExecutorOption = "auto",
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask the judges again too.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Score a run's responses with its spec as it is now, or with another, calling no candidate."""
    from scoreyard.runs.commands import plan_rescoring

    store, found = open_run(name)
    prepared = plan_rescoring(store, found, spec, options.overrides(), fresh)
    _start(store, prepared, executor, dry_run, as_json)


def _start(
    store: Store,
    prepared: PreparedRun,
    executor: Executor,
    dry_run: bool,
    as_json: bool,
    entered: Callable[[Run], object] = id,
) -> None:
    from scoreyard.cli.views.progress import watching
    from scoreyard.runs import commands

    if dry_run:
        from scoreyard.runs.forecast import forecast

        (show_json if as_json else _show_forecast)(forecast(store, prepared))
        return
    with watching() as observer:
        ended = commands.start(store, prepared, executor, observer, entered)
    _report_and_exit(store, ended, as_json)


def _show_forecast(forecast: dict[str, Any]) -> None:
    from scoreyard.reports.render.tables import CountCell, MoneyCell, Row, Table, TextCell

    if forecast["continues"]:
        show(f"This would continue the interrupted run {forecast['continues']}.")
    rows: list[Row] = [
        {
            "Role": TextCell(role),
            "Model": TextCell(name),
            "Calls": CountCell(entry["calls"]),
            "Tokens in": CountCell(entry["input_tokens"]),
            "Tokens out": CountCell(entry["output_tokens"]),
            "Cost": MoneyCell(entry["cost"]),
        }
        for role, section in (("candidate", "models"), ("judge", "judges"))
        for name, entry in forecast[section].items()
    ]
    show_table(Table(rows))
    if any(forecast["reused"].values()):
        show(
            "{responses:,} responses and {scores:,} scores would be reused.".format(
                **forecast["reused"]
            )
        )
    show("Tokens and cost are estimates. Nothing was run.")


def resume(name: RunName, as_json: AsJson = False, executor: ExecutorOption = "auto") -> None:
    """Continue an interrupted run, without its spec or its data files."""
    _continue(name, as_json, executor, finished=False)


def retry(name: RunName, as_json: AsJson = False, executor: ExecutorOption = "auto") -> None:
    """Try a finished run's failed items again."""
    _continue(name, as_json, executor, finished=True)


def _continue(name: str, as_json: bool, executor: Executor, finished: bool) -> None:
    from scoreyard.cli.views.progress import watching
    from scoreyard.runs import commands

    store, found = open_run(name)
    if finished and found.done + found.failed < found.total and found.interrupted:
        raise InputError(f"Run {found.id} has not finished. Use `scoreyard resume {found.id}`.")
    if found.status == "completed" and not (finished and found.failed):
        say(f"Run {found.id} has finished.")
    else:
        with watching() as observer:
            commands.resume(store, found, executor, observer)
    _report_and_exit(store, found, as_json)


def _report_and_exit(store: Store, ended: Run, as_json: bool) -> None:
    """Print an ended run's report, and exit with 1 if it stopped or has failed items."""
    from scoreyard.reports.run.report import build_report

    if ended.interrupted:
        say(f"Run {ended.id} stopped. {ended.message}")
        say(f"The same command continues it, and so does `scoreyard resume {ended.id}`.")
    show_report(build_report(store, ended), as_json)
    if ended.status == "awaiting_labels":
        explain_labelling(ended)
    if ended.interrupted or ended.failed:
        raise typer.Exit(1)
