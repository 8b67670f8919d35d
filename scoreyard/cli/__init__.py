"""The command line: a thin shell over the library.

May import `web`, `api` and the packages below them.
Commands import what they need when they run, so that `--help` and `status` start quickly.
"""

import sys
from typing import Annotated

import typer

from scoreyard.cli.commands import (
    boards,
    compare,
    data,
    manage,
    preview,
    results,
    review,
    rubrics,
    run,
    serve,
    watch,
)
from scoreyard.cli.options import Command
from scoreyard.cli.output import say, show
from scoreyard.core.errors import InputError, ScoreyardError
from scoreyard.core.home import restore_user_home
from scoreyard.core.tuning import tune_process

app = typer.Typer(
    help="Evaluate language models, on one laptop or on a Ray cluster.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"scoreyard {version('scoreyard')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Declare the options that come before any command."""


def _add(panel: str, *commands: Command) -> None:
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


_add("Prepare", data.init, data.benchmarks, rubrics.rubrics, preview.schema)
_add("Prepare", preview.check, preview.try_)
_add("Evaluate", run.run, run.rescore, watch.watch)
_add("Runs", manage.runs, manage.status, manage.stop, run.resume, run.retry, manage.delete)
_add("Results", results.report, results.items, results.export)
_add("Results", compare.compare, compare.gate, boards.history)
app.add_typer(boards.leaderboard, name="leaderboard", rich_help_panel="Results")
_add("Review", review.audit)
app.add_typer(review.labels, name="labels", rich_help_panel="Review")
_add("Service", serve.serve)


def main(arguments: list[str] | None = None) -> None:
    """Run the `scoreyard` command. Bad input exits with 2, and any other known error with 1."""
    tune_process()
    restore_user_home()
    try:
        app(arguments, prog_name="scoreyard")
    except ScoreyardError as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
