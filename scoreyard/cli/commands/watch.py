"""The command that follows a training run."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scoreyard.cli.commands.run import ExecutorOption
from scoreyard.cli.options import SpecOptions, spec_options
from scoreyard.cli.output import say, show
from scoreyard.core.errors import InputError
from scoreyard.core.phrases import count_items

if TYPE_CHECKING:
    from scoreyard.runs.execution import Executor
    from scoreyard.runs.plan.planner import PreparedRun
    from scoreyard.store.database import Store
    from scoreyard.store.runs import Run

_POLL_SECONDS = 2


@spec_options("judge", "api_key_env", "var")
def watch(
    options: SpecOptions,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Holds the checkpoints, or is a glob of them.")
    ],
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="A spec or a template.")],
    board: Annotated[
        str | None, typer.Option(help="Enter this leaderboard, which is made if need be.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Sample N items a dataset.")] = None,
    settle: Annotated[
        float, typer.Option(min=0, help="Seconds for which a checkpoint must not have changed.")
    ] = 30,
    once: Annotated[bool, typer.Option("--once", help="End after those that are there.")] = False,
    executor: ExecutorOption = "auto",
) -> None:
    """Evaluate each new checkpoint in a folder, once it is completely written."""
    from scoreyard.cli.views.progress import Lines
    from scoreyard.runs.plan.planner import prepare
    from scoreyard.runs.watch import Watcher
    from scoreyard.store.database import open_store

    source = options.load(spec)
    store, watcher, failed = open_store(), Watcher(folder, source, settle, Lines()), False
    _check(store, watcher.plan_with_placeholder(limit), board)
    absent = "" if "*" in str(folder) or folder.is_dir() else ", which does not exist yet"
    say(f"Watching {folder}{absent}.")
    while True:
        for checkpoint in watcher.ready():
            name, own = watcher.source_for(checkpoint)
            try:
                _evaluate(store, name, prepare(own, limit), board, executor)
            except InputError as error:
                say(f"{name} was not evaluated. {error}")
                watcher.retry(checkpoint)
                failed = True
        if once and not watcher.settling:
            raise typer.Exit(int(failed))
        time.sleep(min(_POLL_SECONDS, max(settle, 0.1)))


def _has_board(store: Store, board: str) -> bool:
    from scoreyard.reports.boards.leaderboards import list_boards

    return any(each["name"] == board for each in list_boards(store))


def _check(store: Store, prepared: PreparedRun, board: str | None) -> None:
    from scoreyard.reports.boards.leaderboards import check_plan

    if board and _has_board(store, board):
        check_plan(store, board, prepared.plan, prepared.items)


def _evaluate(
    store: Store, name: str, prepared: PreparedRun, board: str | None, executor: Executor
) -> None:
    from scoreyard.reports.boards import leaderboards
    from scoreyard.store.runs import runs_like

    _check(store, prepared, board)
    run = next((run for run in runs_like(store, prepared.plan) if not run.interrupted), None)
    if run:
        say(f"{name} has a run already: {run.id}.")
    else:
        run = _run(store, name, prepared, executor)
    if board:
        enter = leaderboards.add_run if _has_board(store, board) else leaderboards.create_board
        enter(store, board, run, name)


def _run(store: Store, name: str, prepared: PreparedRun, executor: Executor) -> Run:
    from scoreyard.cli.views.progress import watching
    from scoreyard.reports.run.report import build_report
    from scoreyard.runs import commands
    from scoreyard.runs.control import INTERRUPTED

    with watching() as observer:
        run = commands.start(store, prepared, executor, observer)
    if run.message == INTERRUPTED:
        say(f"Run {run.id} stopped. The same command continues it.")
        raise typer.Exit(1)
    if run.interrupted:
        raise InputError(f"Run {run.id} stopped. {run.message}")
    score = build_report(store, run)["models"][name]["score"]
    unscored = f", with {count_items(run.failed)} unscored" if run.failed else ""
    show(f"{name}: {'no score' if score is None else f'{score:.1f}'} in run {run.id}{unscored}")
    return run
