"""A run's stored scores, as arrays."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from scoreyard.spec.plan import Plan, PlannedDataset
from scoreyard.stats.sampling import Floats
from scoreyard.store.database import Store
from scoreyard.store.queries.lookups import item_names
from scoreyard.store.queries.tallies import score_batches
from scoreyard.store.runs import Run

Positions = NDArray[np.intp]
ModelMetric = tuple[int, int]
"""The positions of a model and a metric in the plan."""


@dataclass
class DatasetValues:
    """Every model's stored scores on one dataset."""

    plan: PlannedDataset
    values: Floats
    """Models x metrics x items x samples, on each metric's own scale. NaN: unscored."""
    failed: NDArray[np.bool_]
    """Which of the unscored were tried."""
    groups: Positions | None
    labels: defaultdict[ModelMetric, Counter[str]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    counts: dict[ModelMetric, list[int]] = field(default_factory=dict)

    def of(self, model: int, metric: int) -> Floats:
        """Return one model's values on one metric, as items x samples."""
        return self.values[model, metric, :, : self.plan.samples(model)]

    def part(self, positions: Positions, metrics: list[int] | None = None) -> DatasetValues:
        """Return some of the items and metrics, without label totals and counts."""
        kept = list(range(len(self.plan.metrics))) if metrics is None else metrics
        plan = msgspec.structs.replace(self.plan, metrics=[self.plan.metrics[n] for n in kept])
        chosen: Any = slice(None), np.array(kept)[:, None], positions
        groups = None if self.groups is None else self.groups[positions]
        return DatasetValues(plan, self.values[chosen], self.failed[chosen], groups)


def load_values(store: Store, run: Run, plan: Plan) -> list[DatasetValues]:
    """Read a run's scores, for each dataset of its plan."""
    return [_load(store, run, place, dataset) for place, dataset in enumerate(plan.datasets)]


def load_categories(store: Store, dataset: PlannedDataset) -> dict[str, Positions]:
    """Return the positions of each category's items, by its name."""
    members = defaultdict(list)
    for position, name in item_names(store, dataset, "category"):
        members[name].append(position)
    return {name: np.sort(members[name]) for name in sorted(members)}


def _load(store: Store, run: Run, place: int, dataset: PlannedDataset) -> DatasetValues:
    models, metrics = len(dataset.generations), len(dataset.metrics)
    samples = max(map(dataset.samples, range(models)))
    shape = models, metrics, dataset.size, samples
    values, tried = np.full(shape, np.nan), np.zeros(shape, dtype=bool)
    flat_values, flat_tried, cell_size = values.reshape(-1), tried.reshape(-1), values[0, 0].size
    labels: Counter[tuple[int, str]] = Counter()
    sums: dict[int, Any] = {}

    for rows in score_batches(store, run, place, shape):
        places, numbers, names, counts = zip(*rows, strict=True)
        where, found = np.array(places), np.array(numbers, dtype=float)
        flat_values[where], flat_tried[where] = found, True
        if any(names):
            named = zip((where // cell_size).tolist(), names, strict=True)
            labels.update(compress(named, (~np.isnan(found)).tolist()))
        if any(counts):
            _add_counts(sums, (where // cell_size).tolist(), counts)

    loaded = DatasetValues(dataset, values, tried & np.isnan(values), _groups(store, dataset))
    loaded.counts = {divmod(number, metrics): total.tolist() for number, total in sums.items()}
    for (number, label), count in labels.items():
        if label is not None:
            loaded.labels[divmod(number, metrics)][label] = count
    return loaded


def _add_counts(sums: dict[int, Any], cells: list[int], counts: tuple[str | None, ...]) -> None:
    texts = defaultdict(list)
    for cell, text in zip(cells, counts, strict=True):
        if text:
            texts[cell].append(text)
    for cell, own in texts.items():
        sums[cell] = sums.get(cell, 0) + np.sum(msgspec.json.decode(f"[{','.join(own)}]"), axis=0)


def _groups(store: Store, dataset: PlannedDataset) -> Positions | None:
    if not (rows := item_names(store, dataset, "cluster")):
        return None
    groups, first = np.arange(dataset.size), dict[str, int]()
    for position, name in rows:
        groups[position] = first.setdefault(name, position)
    return groups
