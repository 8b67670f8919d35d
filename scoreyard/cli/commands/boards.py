"""Commands that follow models across runs: leaderboard and history."""

from typing import TYPE_CHECKING, Annotated

import typer

from scoreyard.cli.output import AsJson, say, show, show_json, show_table

if TYPE_CHECKING:
    from scoreyard.store.database import Store
    from scoreyard.store.runs import Run

leaderboard = typer.Typer(help="Rank models across runs.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The leaderboard's name.")]
Entry = Annotated[str, typer.Argument(metavar="RUN[:MODEL]", help="A run, or one of its models.")]

_MOST_DATASET_COLUMNS = 6


@leaderboard.command()
def create(
    name: Name,
    source: Annotated[
        str,
        typer.Option("--from", metavar="RUN[:MODEL]", help="Gives the data, metrics and weights."),
    ],
) -> None:
    """Make a leaderboard, with a run as its first entry."""
    from scoreyard.reports.boards.leaderboards import create_board

    create_board(*_resolve(name, source))
    say(f"Made the leaderboard {name}.")


@leaderboard.command()
def add(name: Name, entry: Entry) -> None:
    """Enter a run that has the leaderboard's data and metrics."""
    from scoreyard.reports.boards.leaderboards import add_run

    add_run(*_resolve(name, entry))
    say(f"Added {entry} to {name}.")


@leaderboard.command()
def remove(name: Name, entry: Entry) -> None:
    """Take an entry off. Its run stays."""
    from scoreyard.reports.boards.leaderboards import remove_run

    remove_run(*_resolve(name, entry))
    say(f"Removed {entry} from {name}.")


@leaderboard.command()
def delete(name: Name) -> None:
    """Delete a leaderboard. Its runs stay."""
    from scoreyard.reports.boards.leaderboards import delete_board

    delete_board(_store(), name)
    say(f"Deleted the leaderboard {name}.")


@leaderboard.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the leaderboards."""
    from scoreyard.reports.boards.leaderboards import list_boards
    from scoreyard.reports.render.board_tables import boards_table

    found = list_boards(_store())
    if as_json:
        show_json(found)
    elif found:
        show_table(boards_table(found))
    else:
        say("There are none yet. `scoreyard leaderboard create NAME --from RUN` makes one.")


@leaderboard.command("show")
def show_(name: Name, as_json: AsJson = False) -> None:
    """Show the entries, best first."""
    from scoreyard.cli.views.reports import print_table
    from scoreyard.reports.boards.leaderboards import show_board
    from scoreyard.reports.render.board_tables import leaderboard_table

    board = show_board(_store(), name)
    if as_json:
        show_json(board)
        return
    datasets = board["datasets"]
    sizes = (f"{n} ({'a sample of ' * d['limited']}{d['items']})" for n, d in datasets.items())
    show(f"{name}: {', '.join(sizes)}")
    if board["entries"]:
        print_table(leaderboard_table(board, most_datasets=_MOST_DATASET_COLUMNS))
    else:
        show("There are no entries.")


def history(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model's name, or a series of checkpoints.")
    ],
    last: Annotated[int, typer.Option(min=1, help="How many runs to look at.")] = 200,
    as_json: AsJson = False,
) -> None:
    """Show a model's scores over time or training steps, and mark real drops."""
    from scoreyard.cli.views.reports import print_table
    from scoreyard.reports.boards.history import model_history
    from scoreyard.reports.render.board_tables import history_table

    found = model_history(_store(), model, last=last)
    if as_json:
        show_json(found)
        return
    for line in found["lines"]:
        measured = (f"{name} ({', '.join(metrics)})" for name, metrics in line["datasets"].items())
        show(f"{model} on {', '.join(measured)}")
        print_table(history_table(line["points"]))
        show()


def _store() -> Store:
    from scoreyard.store.database import open_store

    return open_store()


def _resolve(name: str, entry: str) -> tuple[Store, str, Run, str | None]:
    from scoreyard.reports.compare.pairing import find_side

    side = find_side(_store(), entry)
    return side.store, name, side.run, side.model
