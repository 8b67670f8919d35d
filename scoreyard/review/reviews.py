"""Finds a run's reviews: the metrics that people label for, or audit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import multimode

import numpy as np

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.keys import digest, score_key
from scoreyard.core.results import ResponseId
from scoreyard.scoring.judging.text import tidy
from scoreyard.scoring.metric import Metric
from scoreyard.scoring.registry import build_metric, metric_class, metric_types, traits
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedMetric
from scoreyard.store import labels, schema
from scoreyard.store.database import Store
from scoreyard.store.results import read_results
from scoreyard.store.runs import Run, load_plan
from scoreyard.store.snapshots import read_items

_MOST_STEPS, _PLACES_A_READ = 10, 500


@dataclass
class Review:
    """The labelling of one metric on one dataset of a run: a `human` metric, or an audit."""

    store: Store
    run: Run
    plan: Plan
    key: labels.ReviewKey

    @property
    def dataset(self) -> PlannedDataset:
        return self.plan.datasets[self.key.dataset]

    @property
    def planned(self) -> PlannedMetric:
        """The metric as the run's plan records it."""
        return self.dataset.metrics[self.key.metric]

    @cached_property
    def metric(self) -> Metric:
        return build_metric(self.planned.options)

    @property
    def name(self) -> str:
        return f"{self.dataset.name}.{self.planned.name}"

    @property
    def is_audit(self) -> bool:
        """Whether its labels only check a judge, and so change no score."""
        return not self.planned.by_people

    @cached_property
    def label_values(self) -> dict[str, float]:
        """The labels to choose from, each with its value on the metric's scale."""
        if named := self.planned.options.get("labels"):
            return dict.fromkeys(named["pass"], 1.0) | dict.fromkeys(named["fail"], 0.0)
        low, high = self.planned.scale
        whole = float(low).is_integer() and high - low in range(2, _MOST_STEPS + 1)
        values = np.linspace(low, high, 1 + (int(high - low) if whole else _MOST_STEPS))
        return {f"{value:g}": float(f"{value:g}") for value in values}

    def spell(self, label: str) -> str:
        """Return the label that was meant, whatever its case, width or spaces."""
        for known in self.label_values:
            if tidy(known) == tidy(label):
                return known
        raise InputError(
            "{label!r} is not a label. Choose from: {labels}.",
            code="unknown_label",
            label=label[:80],
            labels=", ".join(self.label_values),
        )

    def conclude(self, given: Sequence[str]) -> tuple[float, str | None]:
        """Return the mean value of some people's labels, and the commonest unless there's a tie."""
        commonest = multimode(given)
        value = sum(self.label_values[label] for label in given) / len(given)
        return value, commonest[0] if len(commonest) == 1 else None

    def stored_texts(self, places: Sequence[ResponseId]) -> Iterator[tuple[str, str]]:
        """Yield each place's item and response, as they are stored."""
        for start in range(0, len(places), _PLACES_A_READ):
            chunk = places[start : start + _PLACES_A_READ]
            positions = list({place.position for place in chunk})
            rows = read_items(self.store, self.dataset.snapshot, positions)
            items = {row.position: row.body for row in rows}
            own = self.store, schema.responses, self.run, self.key.dataset
            bodies = {tuple(row[:3]): row[3] for row in read_results(*own, positions, "body")}
            yield from ((items[place.position], bodies[place[1:]]) for place in chunk)

    def score_keys(self, places: Sequence[ResponseId]) -> dict[ResponseId, bytes]:
        """Return the reuse key of each response's score on this metric."""
        keys = (
            score_key(self.planned.reuse_identity, *texts, None)
            for texts in self.stored_texts(places)
        )
        return dict(zip(places, keys, strict=True))

    def add_new_tasks(self) -> bool:
        """Make tasks of the responses that await labels. Return whether there were any."""
        if self.is_audit or self.run.status != "awaiting_labels":
            return False
        if not (places := labels.unasked_responses(self.store, self.key)):
            return False
        overlap, share = self.planned.options["overlap"], self.planned.options["overlap_share"]
        shuffled = sorted(range(self.dataset.size), key=digest)
        shared = set(shuffled[: max(1, round(share * len(shuffled)))])
        # Scores are reused by key, so responses with one key must never be labelled apart.
        keys = self.score_keys(places)
        asked = {key: place for place, key in keys.items()}.values()
        wanted = {place: overlap if place.position in shared else 1 for place in asked}
        duplicates = {place: key for place, key in keys.items() if place not in wanted}
        labels.add_tasks(self.store, self.run, self.key, wanted, duplicates)
        return True


def possible_reviews(store: Store, run: Run) -> list[Review]:
    """Return one for each `human` metric, and each judged metric that could be audited."""
    plan = load_plan(store, run)
    return [
        Review(store, run, plan, labels.ReviewKey(run.number, place, number))
        for place, dataset in enumerate(plan.datasets)
        for number, metric in enumerate(dataset.metrics)
        if metric.by_people or traits(metric).auditable
    ]


def open_reviews(store: Store, run: Run) -> list[Review]:
    """Return the `human` metrics, and the audits whose sample is drawn."""
    return [
        review
        for review in possible_reviews(store, run)
        if not review.is_audit or labels.count_tasks(store, review.key)["total"]
    ]


def find_review(store: Store, run: Run, name: str | None = None) -> Review:
    """Return the open review called `name`, or the only one."""
    if reviews := open_reviews(store, run):
        return _choose(run, reviews, name)
    raise InputError(
        "Run {run} has no `human` metric and no audit, so there is nothing to label.",
        code="nothing_to_label",
        run=run.id,
    )


def find_audit(store: Store, run: Run, name: str | None = None) -> Review:
    """Return the audit of the metric called `name`, or of the only one that can be audited."""
    audits = [review for review in possible_reviews(store, run) if review.is_audit]
    if audits:
        return _choose(run, audits, name)
    types = " or ".join(each for each in metric_types() if metric_class(each).auditable)
    raise InputError(
        "Run {run} has no {types} metric to audit.",
        code="no_judge_to_audit",
        run=run.id,
        types=types,
    )


def _choose(run: Run, reviews: list[Review], name: str | None) -> Review:
    """A name is `DATASET.METRIC` or `METRIC`, and is needed only where there are several."""
    found = [review for review in reviews if review.name == name]
    found = found or [review for review in reviews if name in (None, review.planned.name)]
    if len(found) != 1:
        hint = suggest("" if found else name or "", [review.name for review in found or reviews])
        raise InputError(
            "Say which metric of run {run} is meant. {hint}",
            code="unclear_review",
            run=run.id,
            hint=hint,
        )
    return found[0]
