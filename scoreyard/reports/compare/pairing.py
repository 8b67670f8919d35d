"""Lines two models' results up, item against item."""

from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.phrases import bulleted, count_items
from scoreyard.core.translation import Translatable
from scoreyard.reports.aggregate.totals import DatasetScores, dataset_scores
from scoreyard.reports.aggregate.values import DatasetValues, Positions, load_values
from scoreyard.reports.compare import comparability
from scoreyard.reports.run.items import stored_items
from scoreyard.spec.plan import PlannedDataset
from scoreyard.store.database import Store
from scoreyard.store.runs import Run, find_run, load_plan


class Side:
    """One side of a comparison: a run, with all its models or one of them `chosen`."""

    def __init__(self, store: Store, run: Run, model: str | None = None) -> None:
        self.store, self.run, self.plan = store, run, load_plan(store, run)
        self.names = [planned.name for planned in self.plan.models]
        if model is not None and model not in self.names:
            raise InputError(
                "Run {run} has no model {model!r}. {hint}",
                code="no_model_in_run",
                run=run.id,
                model=model,
                hint=suggest(model, self.names),
            )
        self.model = model
        self.chosen = self.names if model is None else [model]

    @cached_property
    def datasets(self) -> list[DatasetValues]:
        """The run's scores, read on first use."""
        return load_values(self.store, self.run, self.plan)


def find_side(store: Store, reference: str) -> Side:
    """Read `RUN` or `RUN:MODEL`. Either name may hold colons, as in `qwen3:8b`."""
    parts = reference.split(":")
    for cut in range(len(parts), 1, -1):
        try:
            run = find_run(store, ":".join(parts[:cut]))
        except InputError:
            continue
        return Side(store, run, ":".join(parts[cut:]) or None)
    return Side(store, find_run(store, parts[0]), ":".join(parts[1:]) or None)


def model_pairs(baseline: Side, candidate: Side) -> list[tuple[str, str]]:
    """Pair the models that have the same name, or if there are none, each with each."""
    common = [name for name in candidate.chosen if name in baseline.chosen]
    single = min(len(baseline.chosen), len(candidate.chosen)) == 1
    if common and not (single and baseline.run.id == candidate.run.id):
        return [(name, name) for name in common]
    pairs = [(theirs, ours) for theirs in baseline.chosen for ours in candidate.chosen]
    return [pair for pair in pairs if pair[0] != pair[1]]


@dataclass
class DatasetMatch:
    """One dataset on both sides. Each pair holds the baseline's part, then the candidate's."""

    places: tuple[int, int]
    metrics: tuple[list[int], list[int]]
    positions: tuple[Positions, Positions]


@dataclass
class Pairing:
    """Two sides, with the items and metrics that they share."""

    baseline: Side
    candidate: Side
    matches: list[DatasetMatch] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _cache: dict[tuple[int, str], list[DatasetScores]] = field(default_factory=dict)

    def scores(
        self, baseline: str, candidate: str
    ) -> tuple[list[DatasetScores], list[DatasetScores]]:
        """Return both models' shared scores, with the candidate's weights and groups."""
        before, after = self._scores(0, baseline), self._scores(1, candidate)
        return [
            replace(old, metric_weights=new.metric_weights, weight=new.weight, groups=new.groups)
            for old, new in zip(before, after, strict=True)
        ], after

    def _scores(self, end: int, model: str) -> list[DatasetScores]:
        if made := self._cache.get((end, model)):
            return made
        side = (self.baseline, self.candidate)[end]
        parts = (
            side.datasets[match.places[end]].part(match.positions[end], match.metrics[end])
            for match in self.matches
        )
        made = self._cache[end, model] = [
            dataset_scores(part, side.names.index(model)) for part in parts
        ]
        return made


def pair_up(baseline: Side, candidate: Side, shared: bool = False) -> Pairing:
    """Match two sides' items and metrics, or raise `InputError` with how they differ.

    With `shared`, what only one side has is left out instead of refused.
    """
    if baseline.run.id == candidate.run.id:
        candidate.datasets = baseline.datasets
    pairing, conflicts = Pairing(baseline, candidate), []
    places = {dataset.name: place for place, dataset in enumerate(baseline.plan.datasets)}
    names = [dataset.name for dataset in candidate.plan.datasets]
    gaps = comparability.name_differences("dataset", list(places), names)
    for place, new in enumerate(candidate.plan.datasets):
        if new.name not in places:
            continue
        old = baseline.plan.datasets[places[new.name]]
        theirs, ours = comparability.metric_names(old), comparability.metric_names(new)
        gaps += comparability.name_differences("metric", theirs, ours)
        conflicts += comparability.metric_differences(old, baseline.plan, new, candidate.plan)
        common = [name for name in ours if name in theirs]
        metrics = list(map(theirs.index, common)), list(map(ours.index, common))
        positions = _same_items(pairing, old, new, metrics)
        if (count := len(positions[0])) < max(old.size, new.size):
            gaps.append(
                Translatable(
                    "the dataset {name} has {items} against {size:,}, and {same} are the same",
                    name=new.name,
                    items=count_items(new.size),
                    size=old.size,
                    same=count,
                )
            )
        if common and count:
            pairing.matches.append(DatasetMatch((places[new.name], place), metrics, positions))
        if _weights(old, metrics[0]) != _weights(new, metrics[1]):
            pairing.notes.append(
                Translatable("The weights of {name} differ. The candidate's apply.", name=new.name)
            )
    if conflicts or not pairing.matches or (gaps and not shared):
        hint = Translatable("\n`--shared` compares what they have in common.", code="try_shared")
        raise InputError(
            "Run {candidate} can't be compared with run {baseline}:{differences}{hint}",
            code="not_comparable",
            candidate=candidate.run.id,
            baseline=baseline.run.id,
            differences=bulleted(conflicts + gaps),
            hint=hint if pairing.matches and not conflicts else "",
        )
    if gaps:
        pairing.notes.append(
            Translatable("Only what both runs have is compared:{gaps}", gaps=bulleted(gaps))
        )
    return pairing


def _weights(dataset: PlannedDataset, metrics: list[int]) -> list[float]:
    return [dataset.weight, *(dataset.metrics[metric].weight for metric in metrics)]


def _same_items(
    pairing: Pairing, old: PlannedDataset, new: PlannedDataset, metrics: tuple[list[int], list[int]]
) -> tuple[Positions, Positions]:
    if old.snapshot == new.snapshot:
        return np.arange(old.size), np.arange(new.size)
    before, after = (
        comparability.item_keys(
            side.plan,
            [dataset.metrics[metric] for metric in kept],
            stored_items(side.store, dataset),
            wording=False,
        )
        for side, dataset, kept in zip(
            (pairing.baseline, pairing.candidate), (old, new), metrics, strict=True
        )
    )
    waiting: defaultdict[bytes, deque[int]] = defaultdict(deque)
    for position, key in enumerate(before):
        waiting[key].append(position)
    found = [(waiting[key].popleft(), n) for n, key in enumerate(after) if waiting.get(key)]
    table = np.array(found, dtype=np.intp).reshape(-1, 2)
    return table[:, 0], table[:, 1]
