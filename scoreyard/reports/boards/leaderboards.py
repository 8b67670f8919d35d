"""Named, stored rankings. Their data, metrics and weights are fixed at creation."""

from operator import itemgetter
from typing import Any, cast

import msgspec

from scoreyard.core.errors import InputError
from scoreyard.core.phrases import bulleted
from scoreyard.core.records import encode
from scoreyard.reports.aggregate.ranking import rank_models
from scoreyard.reports.boards.standings import standings
from scoreyard.reports.boards.terms import ItemSource, Terms, stored, terms_of
from scoreyard.reports.compare.pairing import Side
from scoreyard.reports.results import (
    Leaderboard,
    LeaderboardDataset,
    LeaderboardEntry,
    LeaderboardSummary,
)
from scoreyard.reports.run.report import dataset_summary, run_summary
from scoreyard.spec.metric import MetricSpec
from scoreyard.spec.plan import Plan
from scoreyard.spec.run import SpecSource
from scoreyard.store import boards
from scoreyard.store.database import Store
from scoreyard.store.runs import Run

_LONGEST_NAME = 100
_UNDER_WAY = "queued", "running"


def create_board(store: Store, name: str, run: Run, model: str | None = None) -> None:
    """Make a board with a run's data, metrics and weights, and enter its models or one of them."""
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable() or name != name.strip():
        raise InputError(
            "A leaderboard's name has 1 to {most} printable characters, "
            "with no space at either end.",
            code="bad_board_name",
            most=_LONGEST_NAME,
        )
    boards.insert_board(store, name, encode(terms_of(store, Side(store, run, model).plan)))
    add_run(store, name, run, model)


def board_metrics(store: Store, name: str) -> dict[str, dict[str, dict[str, Any]]]:
    """Return each dataset's metrics, as `build_metric` takes them."""
    datasets = _open(store, name)[1].plan.datasets
    return {d.name: {metric.name: metric.options for metric in d.metrics} for d in datasets}


def supply_metrics(store: Store, name: str, source: SpecSource) -> None:
    """Give the board's metrics to the spec's datasets that have none of their own."""
    for dataset, metrics in board_metrics(store, name).items():
        if (own := source.spec.datasets.get(dataset)) and not own.metrics:
            own.metrics = {key: MetricSpec.model_validate(m) for key, m in metrics.items()}


def check_plan(store: Store, name: str, plan: Plan, items: ItemSource | None = None) -> None:
    """Raise `InputError` if a plan doesn't fit the board. `items` reads data not yet stored."""
    if differences := _open(store, name)[1].differences(plan, items or stored(store)):
        raise InputError(
            "The run does not fit the leaderboard {name!r}:{differences}",
            code="board_mismatch",
            name=name,
            differences=bulleted(differences),
        )


def add_run(
    store: Store, name: str, run: Run, model: str | None = None, items: ItemSource | None = None
) -> None:
    """Enter a run's models, or the one named. Doing so twice changes nothing."""
    side = Side(store, run, model)
    check_plan(store, name, side.plan, items)
    board, terms = _open(store, name)
    boards.insert_entries(store, board, run, side.chosen)
    if run.status not in _UNDER_WAY:
        standings(store, terms, [run])


def remove_run(store: Store, name: str, run: Run, model: str | None = None) -> None:
    """Take a run's models, or the one named, off the board. The run itself stays."""
    models = Side(store, run, model).chosen
    if not boards.drop_entries(store, boards.find_board(store, name), run, models):
        raise InputError(
            "The leaderboard {name!r} has no such entry.", code="no_board_entry", name=name
        )


def delete_board(store: Store, name: str) -> None:
    """Delete a leaderboard. Its runs stay."""
    boards.drop_board(store, boards.find_board(store, name))


def list_boards(store: Store) -> list[LeaderboardSummary]:
    """Return each leaderboard's name and its number of entries."""
    return [cast(LeaderboardSummary, row._asdict()) for row in boards.count_entries(store)]


def show_board(store: Store, name: str) -> Leaderboard:
    """Return a board's entries, best first. Those still running come last, with no figures."""
    board, terms = _open(store, name)
    entered = boards.read_entries(store, board)
    ended = [(run, model) for run, model in entered if run.status not in _UNDER_WAY]
    found = standings(store, terms, list({run.id: run for run, _ in ended}.values()))
    totals = [found[run.id][model]["totals"] for run, model in ended]
    entries: list[LeaderboardEntry] = [
        {
            "rank": ranking["rank"],
            "model": model,
            **run_summary(run),
            **own,
            "rank_range": ranking["rank_range"],
        }
        for (run, model), own, ranking in zip(ended, totals, rank_models(totals), strict=True)
    ]
    entries.sort(key=itemgetter("rank"))
    entries += (_unranked(run, model) for run, model in entered if run.id not in found)
    datasets: dict[str, LeaderboardDataset] = {
        d.name: {
            **dataset_summary(d),
            "metrics": {m.name: {"type": m.options["type"], "weight": m.weight} for m in d.metrics},
        }
        for d in terms.plan.datasets
    }
    return {"name": board.name, "created": board.created, "datasets": datasets, "entries": entries}


def _unranked(run: Run, model: str) -> LeaderboardEntry:
    return {
        "rank": None,
        "model": model,
        **run_summary(run),
        "rank_range": None,
        "score": None,
        "interval": None,
        "range": None,
        "complete": False,
        "datasets": {},
    }


def _open(store: Store, name: str) -> tuple[boards.Board, Terms]:
    board = boards.find_board(store, name)
    return board, msgspec.json.decode(board.terms, type=Terms)
