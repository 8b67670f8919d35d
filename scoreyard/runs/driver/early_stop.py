"""`stop_when`: ends a run once its answer is known.

Items go out in a shuffled order and count as evidence in that order, however they finish, since
short answers finish first.
"""

import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scoreyard.spec.plan import Plan
from scoreyard.spec.run import StopWhen
from scoreyard.stats.reducers import reducer
from scoreyard.stats.stopping import Monitor
from scoreyard.store import schema
from scoreyard.store.database import Store
from scoreyard.store.results import read_results
from scoreyard.store.runs import Run

_LOOK_SECONDS = 0.1
_ITEMS_A_READ = 256


class EarlyStop:
    """Orders a run's items, and checks its stored scores against `stop_when`."""

    def __init__(self, store: Store, run: Run, plan: Plan) -> None:
        self._store, self._run, self._plan = store, run, plan
        self._rule = StopWhen.model_validate(plan.stop_when)
        names = [model.name for model in plan.models]
        chosen = self._rule.decided
        pairs = (
            None if isinstance(chosen, bool) else [(names.index(chosen[0]), names.index(chosen[1]))]
        )
        sizes, weights = [d.size for d in plan.datasets], [d.weight for d in plan.datasets]
        self._monitor = Monitor(sizes, len(names), weights, pairs=pairs)
        self._values = [np.empty((size, len(names))) for size in sizes]
        self._finished = [0] * len(sizes)
        self._next_look = 0.0

    def pieces(self, first: int, largest: int) -> list[tuple[int, Sequence[int]]]:
        """Cut the order into shards. They start small, so that little is in flight at the stop."""
        pieces: list[tuple[int, Sequence[int]]] = []
        filling: dict[int, list[int]] = {}
        for count, (dataset, position) in enumerate(self._monitor.order()):
            if dataset not in filling or len(filling[dataset]) >= min(
                max(first, count // 64), largest
            ):
                filling[dataset] = []
                pieces.append((dataset, filling[dataset]))
            filling[dataset].append(position)
        return pieces

    def finding(self) -> str | None:
        """Return what is now known, if that is enough."""
        started = time.monotonic()
        if started < self._next_look:
            return None
        self._monitor.update([self._prefix(place) for place in range(len(self._values))])
        found = self._decided() or self._narrow()
        # With many models a look is costly, and the driver has results to store.
        self._next_look = started + max(_LOOK_SECONDS, 10 * (time.monotonic() - started))
        return found and f"It stopped early: after {self._monitor.used} items, {found}."

    def _decided(self) -> str | None:
        winners = self._monitor.winners() if self._rule.decided else {}
        if not winners or None in winners.values():
            return None
        if len(winners) > 1:
            return "every pair of models was told apart"
        [(pair, winner)] = winners.items()
        better, worse = pair if winner == pair[0] else pair[::-1]
        return f"{self._plan.models[better].name} was ahead of {self._plan.models[worse].name}"

    def _narrow(self) -> str | None:
        width = self._rule.width
        if width and all(100 * (high - low) <= width for low, high in self._monitor.means()):
            return f"every score's interval was at most {width:g} points wide"
        return None

    def _prefix(self, place: int) -> NDArray[np.float64]:
        shuffle, done = self._monitor.shuffles[place], self._finished[place]
        while ahead := shuffle[done : done + _ITEMS_A_READ].tolist():
            values = self._finished_values(place, ahead)
            self._values[place][done : done + len(values)] = values
            done = self._finished[place] = done + len(values)
            if len(values) < len(ahead):
                break
        return self._values[place][:done]

    def _finished_values(self, place: int, positions: list[int]) -> NDArray[np.float64]:
        """Return items x models, up to the first item that is not finished."""
        dataset, models = self._plan.datasets[place], range(len(self._plan.models))
        samples, row_of = (
            [dataset.samples(m) for m in models],
            {p: n for n, p in enumerate(positions)},
        )
        scores = np.full((len(models), len(dataset.metrics), len(positions), max(samples)), np.nan)
        present = np.zeros(len(positions), dtype=int)
        rows = read_results(
            self._store, schema.scores, self._run, place, positions, "metric", "value"
        )
        for position, model, sample, metric, value in rows:
            scores[model, metric, row_of[position], sample] = value
            present[row_of[position]] += 1
        count = int(np.cumprod(present == sum(samples) * len(dataset.metrics)).sum())
        totals = np.zeros((count, len(models)))
        for model in models:
            for metric, planned in enumerate(dataset.metrics):
                if planned.weight and count:
                    low, high = planned.scale
                    scaled = (scores[model, metric, :count, : samples[model]] - low) / (high - low)
                    totals[:, model] += planned.weight * reducer(planned.reduce)(scaled)
        return np.clip(totals / (sum(metric.weight for metric in dataset.metrics) or 1), 0, 1)
