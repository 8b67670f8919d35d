"""The table that the terminal, the pages and the exports all show, and the types of its cells."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from scoreyard.core.phrases import in_language
from scoreyard.core.translation import Translatable
from scoreyard.reports.results import Figures, LeaderboardEntry


def number(value: float | None, style: str = ".1f") -> str:
    """Format a number, or return a dash for None."""
    return "-" if value is None else format(value, style)


def span(ends: Sequence[float] | None, style: str = ".1f") -> str:
    """Format an interval as `LOW..HIGH`, or return nothing for None."""
    return "" if ends is None else f"{ends[0]:{style}}..{ends[1]:{style}}"


def shortened(text: str | None, length: int) -> str:
    """Put a text on one line of at most `length` characters."""
    line = " ".join((text or "").split())
    return line if len(line) <= length else line[: length - 1] + "…"


class Cell:
    """A value that knows how it is shown."""

    numeric: ClassVar[bool] = True
    """Whether its column is aligned to the right."""

    def text(self, language: str = "en") -> str:
        """Return the cell as plain text."""
        raise NotImplementedError


@dataclass(frozen=True)
class TextCell(Cell):
    """Text. It is translated only if it is `Translatable`, so users' text never is."""

    numeric = False
    value: str
    badge: str | None = None
    """The CSS class of the badge that HTML shows it in."""

    def text(self, language: str = "en") -> str:
        own = isinstance(self.value, Translatable)
        return in_language(self.value, language) if own else self.value


@dataclass
class TimeCell(Cell):
    """A moment, in seconds since 1970. The pages show it in the visitor's time zone."""

    numeric = False
    moment: float

    def text(self, language: str = "en") -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(self.moment))


@dataclass
class NumberCell(Cell):
    """A number with its format specification. A spreadsheet gets the number itself."""

    value: float | None
    style: str = ".1f"
    suffix: str = ""

    def text(self, language: str = "en") -> str:
        return number(self.value, self.style) + self.suffix * (self.value is not None)

    def excel_format(self) -> str:
        """Return the number format with which a spreadsheet shows it as `text` does."""
        digits = "#,##" * ("," in self.style) + format(0, self.style.removeprefix("+"))
        shown = "General" if self.style == "g" else digits
        return f'{shown}"{self.suffix}"' if self.suffix else shown


@dataclass
class CountCell(NumberCell):
    """A whole number."""

    style: str = ",d"


@dataclass
class ShareCell(NumberCell):
    """A share of 0..1, shown as a percentage."""

    style: str = ".1%"


@dataclass
class SecondsCell(NumberCell):
    """A duration."""

    style: str = ".2f"
    suffix: str = " s"


class MoneyCell(NumberCell):
    """A cost, with more decimals if it is under 1."""

    def __init__(self, value: float | None) -> None:
        super().__init__(value, ",.2f" if (value or 0) >= 1 else ".4f")


class ScoreCell(NumberCell):
    """A score in points, marked with `*` if some responses are unscored."""

    def __init__(self, figures: Figures | LeaderboardEntry) -> None:
        super().__init__(figures["score"], suffix="" if figures["complete"] else "*")


@dataclass
class PValueCell(NumberCell):
    """A p-value, which is never rounded to zero."""

    style: str = ".3f"

    def text(self, language: str = "en") -> str:
        return "<0.001" if self.value is not None and self.value < 0.001 else super().text()


@dataclass
class IntervalCell(Cell):
    """The two ends of an interval or a range. None leaves the cell empty."""

    ends: Sequence[float] | None
    style: str = ".1f"

    def text(self, language: str = "en") -> str:
        return span(self.ends, self.style)


@dataclass
class FractionCell(Cell):
    """So many out of a total."""

    count: int
    total: int

    def text(self, language: str = "en") -> str:
        return f"{self.count}/{self.total}"


@dataclass
class CountShareCell(Cell):
    """A count, and in brackets its share of the whole."""

    count: int
    share: float

    def text(self, language: str = "en") -> str:
        return f"{self.count} ({self.share:.1%})"


Row = Mapping[str | TextCell, Cell | None]
"""Cells by column. A `str` key is an English heading, and a `TextCell` key is a user's name."""

_EMPTY = TextCell("")


class Column(NamedTuple):
    """A column's key in the rows, and whether it holds numbers."""

    key: str | TextCell
    numeric: bool

    def heading(self, language: str = "en") -> str:
        """Return the heading, translated unless it is a user's name."""
        key = self.key
        return key.text(language) if isinstance(key, TextCell) else in_language(key, language)


@dataclass
class Table:
    """Rows of typed cells. The title and the notes that go below it are `Translatable`."""

    rows: Sequence[Row]
    title: str = ""
    notes: Sequence[str] = ()
    columns: list[Column] = field(init=False)
    """In the order in which the rows first name them, less those that are empty throughout."""

    def __post_init__(self) -> None:
        self.columns = []
        for key in dict.fromkeys(key for row in self.rows for key in row):
            filled = (cell for row in self.rows if (cell := row.get(key)) and cell.text())
            if first := next(filled, None):
                self.columns.append(Column(key, first.numeric))

    def cells(self) -> list[list[Cell]]:
        """Return each row with one cell for each of the `columns`."""
        return [[row.get(column.key) or _EMPTY for column in self.columns] for row in self.rows]

    def texts(self, language: str = "en") -> list[list[str]]:
        """Return the headings, and then each row, as plain text."""
        headings = [column.heading(language) for column in self.columns]
        return [headings, *([cell.text(language) for cell in row] for row in self.cells())]
