"""The tables of leaderboards, and of a model's history. `language` is that of runs' messages."""

from collections.abc import Sequence

from scoreyard.core.phrases import run_note
from scoreyard.core.translation import Translatable
from scoreyard.reports.render.report_tables import (
    INCOMPLETE,
    ranking_cells,
    score_cells,
    status_text,
)
from scoreyard.reports.render.tables import (
    CountCell,
    NumberCell,
    Row,
    ScoreCell,
    Table,
    TextCell,
    TimeCell,
)
from scoreyard.reports.results import (
    HistoryPoint,
    Leaderboard,
    LeaderboardEntry,
    LeaderboardSummary,
)

_DROPS: dict[bool | None, TextCell] = {
    True: TextCell(Translatable("drop"), badge="bad"),
    None: TextCell(Translatable("may be a drop"), badge="warn"),
}


def boards_table(boards: Sequence[LeaderboardSummary]) -> Table:
    """Lay out the list of leaderboards."""
    rows: list[Row] = [
        {
            "Name": TextCell(board["name"]),
            "Entries": CountCell(board["entries"]),
            "Created": TimeCell(board["created"]),
        }
        for board in boards
    ]
    return Table(rows)


def leaderboard_table(
    board: Leaderboard, language: str = "en", most_datasets: int | None = None
) -> Table:
    """Lay out the entries. Several datasets get a column each, unless they are too many."""
    count = len(board["datasets"])
    by_dataset = 1 < count <= (most_datasets or count)
    rows: list[Row] = [
        {
            **ranking_cells(entry["model"], entry),
            **{TextCell(n): ScoreCell(own) for n, own in entry["datasets"].items() if by_dataset},
            "Run": TextCell(entry["run"]),
            "Status": _status(entry),
        }
        for entry in board["entries"]
    ]
    return Table(rows, notes=_notes(board["entries"], language))


def history_table(points: Sequence[HistoryPoint], language: str = "en") -> Table:
    """Lay out the points of one line of a history, in the order given."""
    rows: list[Row] = [
        {
            "Step": None if point["step"] is None else NumberCell(point["step"], "d"),
            "Started": TimeCell(point["created"]),
            "Run": TextCell(point["run"]),
            **score_cells(point),
            "Change": NumberCell(point["change"], "+.1f"),
            "Status": _status(point),
            "Note": _DROPS.get(point["drop"]),
        }
        for point in points
    ]
    return Table(rows, notes=_notes(points, language))


def _status(entry: LeaderboardEntry | HistoryPoint) -> TextCell | None:
    """Say why an entry is incomplete, and how far its run has come."""
    if entry["complete"]:
        return None
    status = entry["status"].replace("completed", "incomplete")
    text = Translatable("{status}, {done}/{total}", status=status_text(status), **entry["progress"])
    return TextCell(text, badge=status)


def _notes(entries: Sequence[LeaderboardEntry | HistoryPoint], language: str) -> list[str]:
    incomplete = any(entry["range"] and not entry["complete"] for entry in entries)
    messages = {entry["run"]: entry["message"] for entry in entries}
    stops = (run_note(run, message, language) for run, message in messages.items() if message)
    return [*[INCOMPLETE] * incomplete, *stops]
