"""Commands that look after runs: runs, status, stop and delete."""

from typing import TYPE_CHECKING, Annotated

import typer

from scoreyard.cli.commands.results import open_run
from scoreyard.cli.output import AsJson, RunName, say, show, show_json, show_table

if TYPE_CHECKING:
    from scoreyard.store.runs import Run


def runs(
    as_json: AsJson = False,
    last: Annotated[int, typer.Option(min=1, help="How many to list.")] = 50,
) -> None:
    """List runs, newest first."""
    from scoreyard.store.database import open_store
    from scoreyard.store.runs import list_runs

    found = list_runs(open_store(), limit=last)
    if as_json:
        show_json([run.summary() for run in found])
    elif found:
        _show_runs(found)
    else:
        say("There are no runs yet. `scoreyard run SPEC` starts one.")


def status(name: RunName = "latest", as_json: AsJson = False) -> None:
    """Show how far a run has come."""
    _, run = open_run(name)
    if as_json:
        show_json(run.summary())
        return
    _show_runs([run])
    if run.message:
        show(run.message)


def stop(name: RunName) -> None:
    """Stop a run from another terminal. It can be continued."""
    from scoreyard.store.runs import stop_run

    run = stop_run(*open_run(name))
    state = "is stopping" if run.status == "running" else f"is {run.status}"
    say(f"Run {run.id} {state}, with {run.done} of {run.total} done.")


def delete(
    name: Annotated[str, typer.Argument(metavar="RUN", help="The run's id.")],
) -> None:
    """Delete a run and its results."""
    from scoreyard.core.errors import InputError
    from scoreyard.store.runs import delete_run

    store, run = open_run(name)
    if not run.id.startswith(name):
        raise InputError(f"Delete a run by its id. The newest match for {name!r} is {run.id}.")
    if run.status == "running":
        raise InputError(f"Run {run.id} is running. `scoreyard stop {run.id}` stops it.")
    delete_run(store, run)
    say(f"Deleted run {run.id}.")


def _show_runs(found: list[Run]) -> None:
    from scoreyard.reports.render.tables import (
        CountCell,
        FractionCell,
        Row,
        Table,
        TextCell,
        TimeCell,
    )

    rows: list[Row] = [
        {
            "Run": TextCell(run.id),
            "Name": TextCell(run.name),
            "Status": TextCell(run.status),
            "Done": FractionCell(run.done, run.total),
            "Failed": CountCell(run.failed),
            "Started": TimeCell(run.created),
        }
        for run in found
    ]
    show_table(Table(rows))
