"""Commands that follow models across runs: leaderboard and history."""

import time
from typing import TYPE_CHECKING, Annotated, Any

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

    create_board(*_about(name, source))
    say(f"Made the leaderboard {name}.")


@leaderboard.command()
def add(name: Name, entry: Entry) -> None:
    """Enter a run that has the leaderboard's data and metrics."""
    from scoreyard.reports.boards.leaderboards import add_run

    add_run(*_about(name, entry))
    say(f"Added {entry} to {name}.")


@leaderboard.command()
def remove(name: Name, entry: Entry) -> None:
    """Take an entry off. Its run stays."""
    from scoreyard.reports.boards.leaderboards import remove_run

    remove_run(*_about(name, entry))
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

    found = list_boards(_store())
    if as_json:
        show_json(found)
    elif found:
        rows = [(board["name"], board["entries"], _day(board["created"])) for board in found]
        show_table(("Name", "Entries", "Created"), rows, ("Entries",))
    else:
        say("There are none yet. `scoreyard leaderboard create NAME --from RUN` makes one.")


@leaderboard.command("show")
def show_(name: Name, as_json: AsJson = False) -> None:
    """Show the entries, best first."""
    from scoreyard.reports.boards.leaderboards import show_board
    from scoreyard.reports.render import tables

    board = show_board(_store(), name)
    if as_json:
        show_json(board)
        return
    datasets, rows = board["datasets"], []
    for entry in board["entries"]:
        row = {"Rank": None, "Model": entry["model"], **tables.score_cells(entry)}
        row |= tables.rank_cells(entry)
        if 1 < len(datasets) <= _MOST_DATASET_COLUMNS:
            # The space keeps a dataset's name apart from the other columns' names.
            row |= {f" {n}": tables.score_cells(d)["Score"] for n, d in entry["datasets"].items()}
        rows.append(row | {"Run": entry["run"], "Status": _status(entry)})
    sizes = (f"{n} ({'a sample of ' * d['limited']}{d['items']})" for n, d in datasets.items())
    show(f"{name}: {', '.join(sizes)}")
    _print(rows, board["entries"])


def history(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model's name, or a series of checkpoints.")
    ],
    last: Annotated[int, typer.Option(min=1, help="How many runs to look at.")] = 200,
    as_json: AsJson = False,
) -> None:
    """Show a model's scores over time or training steps, and mark real drops."""
    from scoreyard.reports.boards.history import model_history
    from scoreyard.reports.render import tables

    found = model_history(_store(), model, last=last)
    if as_json:
        show_json(found)
        return
    for line in found["lines"]:
        measured = (f"{name} ({', '.join(metrics)})" for name, metrics in line["datasets"].items())
        show(f"{model} on {', '.join(measured)}")
        rows = [
            {"Step": point["step"], "Started": _day(point["created"]), "Run": point["run"]}
            | tables.score_cells(point)
            | {"Change": tables.number(point["change"], "+.1f"), "Status": _status(point)}
            | {"Note": {True: "drop", None: "may be a drop"}.get(point["drop"])}
            for point in line["points"]
        ]
        _print(rows, line["points"])
        show()


def _print(rows: list[dict[str, Any]], entries: list[dict[str, Any]]) -> None:
    from scoreyard.cli.views.reports import print_table
    from scoreyard.reports.render import tables

    if not rows:
        show("There are no entries.")
        return
    print_table(tables.table("", rows, ["Started"]))
    if any(entry["range"] and not entry["complete"] for entry in entries):
        show(f"\n{tables.INCOMPLETE}")
    for run, message in {e["run"]: e["message"] for e in entries if e["message"]}.items():
        show(f"Run {run}: {message}")


def _status(entry: dict[str, Any]) -> str:
    if entry["complete"]:
        return ""
    status = entry["status"].replace("completed", "incomplete").replace("_", " ")
    return "{}, {done}/{total}".format(status, **entry["progress"])


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def _store() -> Store:
    from scoreyard.store.database import open_store

    return open_store()


def _about(name: str, entry: str) -> tuple[Store, str, Run, str | None]:
    from scoreyard.reports.compare.pairing import find_side

    side = find_side(_store(), entry)
    return side.store, name, side.run, side.model
