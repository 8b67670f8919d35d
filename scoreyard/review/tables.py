"""The tables of an audit, for the terminal and the pages alike."""

from typing import Any

from scoreyard.reports.render.tables import (
    CountCell,
    IntervalCell,
    NumberCell,
    Row,
    ScoreCell,
    Table,
    TextCell,
)


def corrected_table(audit: dict[str, Any]) -> Table:
    """Lay out each model's score as the judge gave it, and as people's labels correct it."""
    rows: list[Row] = [
        {
            "Model": TextCell(name),
            "Labelled": CountCell(model["labelled"]),
            "Judge's score": ScoreCell(model["judged"]),
            "Corrected score": NumberCell(model["corrected"]["score"]),
            "95% interval": IntervalCell(model["corrected"]["interval"]),
        }
        for name, model in audit["models"].items()
    ]
    return Table(rows)


def confusion_table(audit: dict[str, Any]) -> Table:
    """Lay out how often each of the judge's labels (rows) met each of people's (columns)."""
    confusion = audit["judge"]["confusion"]
    labels = [TextCell(label) for label in confusion["labels"]]
    rows: list[Row] = [
        {"Judge ↓ · People →": label, **dict(zip(labels, map(CountCell, counts), strict=True))}
        for label, counts in zip(labels, confusion["counts"], strict=True)
    ]
    return Table(rows)
