"""Which of a run's responses to list or export."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.records import encode
from scoreyard.core.results import ResponseId, storable
from scoreyard.core.translation import Translatable
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedMetric
from scoreyard.store.results import SAME_RESPONSE
from scoreyard.store.runs import Run
from scoreyard.store.schema import items, responses, scores
from scoreyard.store.snapshots import snapshot_number

_ORDER = responses.c.position, responses.c.model, responses.c.sample


@dataclass(frozen=True)
class Filter:
    """Conditions on a run's responses. A response must meet every one that is set."""

    model: str | None = None
    dataset: str | None = None
    category: str | None = None
    index: int | None = None
    failed: bool | None = None
    """Whether a call or a metric failed, leaving it unscored."""
    passed: bool | None = None
    """True: it met every threshold. False: it missed one. An unscored value does neither."""
    metric: str | None = None
    """Limits `failed` and `passed` to this metric."""
    cut_off: bool | None = None
    search: str | None = None
    """Text in the prompt, the reference, the output or the reasoning."""

    def check(self, plan: Plan) -> None:
        """Raise `InputError` for a condition that can't apply to this run."""
        known = {
            "model": [model.name for model in plan.models],
            "dataset": [dataset.name for dataset in plan.datasets],
            "metric": list({m.name: m for dataset in plan.datasets for m in dataset.metrics}),
        }
        for kind, names in known.items():
            if (name := getattr(self, kind)) is not None and name not in names:
                raise InputError(
                    "The run has no {kind} {name!r}. {hint}",
                    code="not_in_run",
                    kind=Translatable(kind),
                    name=name,
                    hint=suggest(name, names),
                )
        if self.index is not None and not 0 <= self.index < 2**31:
            raise InputError("An item's index is a number from 0 up.")
        if self.passed is not None and not any(map(self.covers, plan.datasets)):
            raise InputError(
                "Passing needs a metric with a threshold. Set one with "
                "`scoreyard report RUN --threshold DATASET.METRIC=T --save`.",
                code="no_threshold",
            )

    def covers(self, dataset: PlannedDataset) -> bool:
        """Return whether any of the dataset's responses could match."""
        metrics = self._metrics(dataset).values()
        usable = any(self.passed is None or metric.threshold is not None for metric in metrics)
        return usable and self.dataset in (None, dataset.name)

    def places(
        self, run: Run, plan: Plan, start: ResponseId, stop: int
    ) -> sql.Select[Any, Any, Any]:
        """Select the matches from `start` up to the position `stop`. Check each with `finds`."""
        dataset = plan.datasets[start.dataset]

        def within(table: sql.Table) -> Any:
            return table.c.position.between(start.position, stop - 1)

        own_items = sql.select(items.c.position).where(
            items.c.snapshot == snapshot_number(dataset.snapshot), within(items)
        )
        conditions = [
            responses.c.run == run.number,
            responses.c.dataset == start.dataset,
            within(responses),
            sql.tuple_(*_ORDER) >= start[1:],
        ]
        if self.model is not None:
            conditions.append(responses.c.model == [m.name for m in plan.models].index(self.model))
        if self.cut_off is not None:
            conditions.append(responses.c.cut_off == self.cut_off)
        for column, wanted in (
            (items.c.category, storable(self.category)),
            (items.c.number, self.index),
        ):
            if wanted is not None:
                conditions.append(responses.c.position.in_(own_items.where(column == wanted)))
        if self.search:
            stored = encode(storable(self.search))[1:-1]
            asked = own_items.where(items.c.body.icontains(stored, autoescape=True))
            said = responses.c.body.icontains(stored, autoescape=True)
            conditions.append(said | responses.c.position.in_(asked))
        metrics = self._metrics(dataset)
        if self.failed is not None:
            unscored = sql.select(scores.c.position, scores.c.model, scores.c.sample).where(
                scores.c.run == run.number, scores.c.dataset == start.dataset, within(scores)
            )
            unscored = unscored.where(scores.c.value.is_(None), scores.c.metric.in_(metrics))
            failed = sql.tuple_(*_ORDER).in_(unscored)
            conditions.append(failed if self.failed else ~failed)
        if self.passed is not None:
            conditions.append(self._passing(metrics))
        return sql.select(*_ORDER).where(*conditions).order_by(*_ORDER)

    def finds(self, record: Mapping[str, Any]) -> bool:
        """Return whether the record's texts hold `search`. The query also matches JSON keys."""
        wanted = (self.search or "").casefold()
        texts = record["prompt"], record["completion"], record["output"], record["reasoning"]
        return not wanted or any(wanted in (text or "").casefold() for text in texts)

    def _metrics(self, dataset: PlannedDataset) -> dict[int, PlannedMetric]:
        return {n: m for n, m in enumerate(dataset.metrics) if self.metric in (None, m.name)}

    def _passing(self, metrics: dict[int, PlannedMetric]) -> sql.ColumnElement[bool]:
        tests = []
        for number, metric in metrics.items():
            if metric.threshold is not None:
                met = scores.c.value >= metric.threshold
                own = sql.exists().where(SAME_RESPONSE, scores.c.metric == number)
                tests.append(own.where(met if self.passed else ~met))
        return sql.and_(*tests) if self.passed else sql.or_(*tests)


ALL = Filter()
