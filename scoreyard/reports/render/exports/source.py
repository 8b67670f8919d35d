"""What the formats write: flat rows that read back as a dataset, and the report."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from scoreyard.core.records import Item, encode
from scoreyard.reports.compare.comparability import role_of
from scoreyard.reports.results import ItemRecord, Report
from scoreyard.reports.run.items import stored_items, walk
from scoreyard.reports.run.report import build_report
from scoreyard.store.database import Store
from scoreyard.store.queries.filters import Filter
from scoreyard.store.runs import Run, load_plan

_PLACE = {"model": str, "dataset": str, "index": int, "sample": int}
_OUTCOME = {"reasoning": str, "cut_off": bool, "status": str, "error": str}
_SCORE = {"value": float, "label": str, "passed": bool, "error": str}
_OPTIONAL = "category", "group", "options", "followups", "tools"


class Export:
    """One export of a run: its rows and its report, and counts of what was written."""

    def __init__(self, store: Store, run: Run, where: Filter, language: str) -> None:
        self.store, self.run, self.where, self.language = store, run, where, language
        self.plan = load_plan(store, run)
        where.check(self.plan)
        self.written = 0
        self.notes: Counter[str] = Counter()
        """Each continues a sentence that starts with its count."""
        self._fields: dict[str, str] = {}

    def report(self, details: bool = False) -> Report:
        """Return the report of the whole run, whatever the filter."""
        return build_report(self.store, self.run, details=details, for_tables=True)

    @cached_property
    def columns(self) -> dict[str, type]:
        """Each column's type. Lists and objects count as text."""
        datasets = list(filter(self.where.covers, self.plan.datasets))
        fields: dict[str, Any] = {}
        present: set[str] = set()
        several = False
        for dataset in datasets:
            for item in stored_items(self.store, dataset):
                fields |= item.fields
                present.update(name for name in _OPTIONAL if getattr(item, name))
                several |= len(item.references) > 1
        answers = "references" if several else "completion"
        columns = _PLACE | dict.fromkeys(("prompt", answers, "output"), str)
        for metric in (metric for dataset in datasets for metric in dataset.metrics):
            columns |= {f"{metric.name}.{part}": kind for part, kind in _SCORE.items()}
        columns |= _OUTCOME | {name: str for name in _OPTIONAL if name in present}
        held = {model.options.get("column") for model in self.plan.models}
        mentioned = encode([list(m.options.values()) for d in datasets for m in d.metrics])
        for name in fields:
            # A model's column is in its own rows already. In all rows, 50 models would square.
            if (name in columns and role_of(name)) or (name in held and name not in mentioned):
                continue
            # Only a list under this name is read as several answers, and it must be the only one.
            if name in columns or (several and role_of(name) == "completion"):
                self._fields[name] = f"data.{name}"
            else:
                self._fields[name] = name
        return columns | dict.fromkeys(self._fields.values(), str)

    def rows(self) -> Iterator[list[Any]]:
        """Yield the cells of each response, as JSON values."""
        names = list(self.columns)
        for _, item, record in walk(self.store, self.run, self.plan, self.where):
            cells = self._cells(item, record)
            self.written += 1
            yield [cells.get(name) for name in names]

    def flat_rows(self) -> Iterator[list[Any]]:
        """Yield the `rows` with lists and objects encoded as JSON text."""
        kinds = list(self.columns.values())
        for row in self.rows():
            yield [
                encode(cell) if kind is str and not isinstance(cell, str | None) else cell
                for cell, kind in zip(row, kinds, strict=True)
            ]

    def _cells(self, item: Item, record: ItemRecord) -> dict[str, Any]:
        cells: dict[str, Any] = {**record, "references": item.references}
        cells |= {name: getattr(item, name) or None for name in _OPTIONAL}
        cells |= {shown: item.fields.get(name) for name, shown in self._fields.items()}
        if calls := record.get("tool_calls"):
            tags = [f"<tool_call>{encode(call)}</tool_call>" for call in calls]
            cells["output"] = "\n".join(filter(None, [record["output"], *tags]))
        for name, score in record["metrics"].items():
            cells |= {f"{name}.{part}": value for part, value in score.items() if part in _SCORE}
        return cells
