"""Named, stored rankings. Their data, metrics and weights are fixed at creation."""

from typing import Any

import msgspec

from scoreyard.core.errors import InputError
from scoreyard.core.records import encode
from scoreyard.reports.aggregate.ranking import add_ranks
from scoreyard.reports.boards.standings import public, standings
from scoreyard.reports.boards.terms import ItemSource, Terms, stored, terms_of
from scoreyard.reports.compare.comparability import listed
from scoreyard.reports.compare.pairing import Side
from scoreyard.spec.metric import MetricSpec
from scoreyard.spec.plan import Plan
from scoreyard.spec.run import SpecSource
from scoreyard.store import boards
from scoreyard.store.database import Store
from scoreyard.store.runs import Run

_LONGEST_NAME = 100
_UNDER_WAY = "queued", "running"
_NO_FIGURES = dict.fromkeys(("rank", "rank_range", "score", "interval", "range"))


def create_board(store: Store, name: str, run: Run, model: str | None = None) -> None:
    """Take the terms from a run, and enter its models, or the one named."""
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable() or name != name.strip():
        raise InputError(
            f"A leaderboard's name has 1 to {_LONGEST_NAME} printable characters, "
            "with no space at either end."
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
    """Raise with the difference. `items` supplies datasets that are not stored yet."""
    if differences := _open(store, name)[1].differences(plan, items or stored(store)):
        raise InputError(f"The run does not fit the leaderboard {name!r}:{listed(differences)}")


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
    """The run itself stays."""
    models = Side(store, run, model).chosen
    if not boards.drop_entries(store, boards.find_board(store, name), run, models):
        raise InputError(f"The leaderboard {name!r} has no such entry.")


def delete_board(store: Store, name: str) -> None:
    boards.drop_board(store, boards.find_board(store, name))


def list_boards(store: Store) -> list[dict[str, Any]]:
    return [row._asdict() for row in boards.count_entries(store)]


def show_board(store: Store, name: str) -> dict[str, Any]:
    """Entries come best first. Those still running come last, with no rank and no score."""
    board, terms = _open(store, name)
    entered = boards.read_entries(store, board)
    ended = {run.id: run for run, _ in entered if run.status not in _UNDER_WAY}
    found = standings(store, terms, list(ended.values()))
    ranked, waiting = [], []
    for run, model in entered:
        entry = {"rank": None, "model": model, **run.summary()}
        if run.id in found:
            ranked.append(entry | public(found[run.id][model]))
        else:
            waiting.append(entry | _NO_FIGURES | {"complete": False, "datasets": {}})
    add_ranks(ranked)
    datasets = {
        d.name: {
            "items": d.size,
            "weight": d.weight,
            "limited": d.limit is not None,
            "metrics": {m.name: {"type": m.options["type"], "weight": m.weight} for m in d.metrics},
        }
        for d in terms.plan.datasets
    }
    entries = sorted(ranked, key=lambda entry: entry["rank"]) + waiting
    return {"name": board.name, "created": board.created, "datasets": datasets, "entries": entries}


def _open(store: Store, name: str) -> tuple[boards.Board, Terms]:
    board = boards.find_board(store, name)
    return board, msgspec.json.decode(board.terms, type=Terms)
