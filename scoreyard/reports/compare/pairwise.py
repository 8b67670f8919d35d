"""Win rates and Bradley-Terry ratings from a run's `judge_pair` scores."""

from collections import defaultdict

import numpy as np

from scoreyard.core.errors import InputError
from scoreyard.replies.reasoning import split_response
from scoreyard.reports.aggregate.totals import points
from scoreyard.reports.compare.pairing import Side
from scoreyard.reports.results import PairwiseRatings, RatedModel, Rating
from scoreyard.reports.run.items import walk
from scoreyard.scoring.registry import traits
from scoreyard.spec.plan import PlannedMetric
from scoreyard.spec.prompt_template import as_text
from scoreyard.stats.estimates import Estimate
from scoreyard.stats.ratings import Games, bradley_terry, win_rates
from scoreyard.stats.sampling import Floats
from scoreyard.store.queries.filters import Filter


def pairwise_ratings(side: Side, control_length: bool = False) -> PairwiseRatings:
    """Rate a run's models from all its pairwise metrics together, whatever their baselines."""
    players = {name: place for place, name in enumerate(side.names)}
    columns: list[Floats] = []
    offset = 0
    for place, dataset in enumerate(side.datasets):
        size = dataset.plan.size
        groups = offset + (np.arange(size) if dataset.groups is None else dataset.groups)
        offset += size
        for number, metric in enumerate(dataset.plan.metrics):
            if not traits(metric).pairwise:
                continue
            baseline = metric.baseline
            if baseline is None:
                baseline = players.setdefault(
                    f"{metric.options['baseline']} (column)", len(players)
                )
            lengths = _lengths(side, place, metric) if control_length else None
            for model in range(len(side.names)):
                if model == baseline:
                    continue
                for sample, outcomes in enumerate(dataset.of(model, number).T):
                    sizes = (0.0, 0.0) if lengths is None else lengths[model, sample]
                    parts = model, baseline, outcomes, groups, *sizes
                    columns.append(np.array(np.broadcast_arrays(*parts)))
    if not columns:
        if control_length:
            raise InputError("The length control needs a `judge_pair` metric.")
        return {}
    return _rate(list(players), np.concatenate(columns, axis=1), control_length)


def _rate(names: list[str], table: Floats, control_length: bool) -> PairwiseRatings:
    first, second, outcomes, groups = table[:4]
    games = Games(len(names), first, second, outcomes, groups)
    try:
        ratings, effect = bradley_terry(games, table[4:].T if control_length else None)
    except ValueError:  # Failures have left sets of models that never met.
        ratings, effect = [None] * len(names), None
    models: dict[str, RatedModel] = {}
    for place, (name, rate, rating) in enumerate(
        zip(names, win_rates(games), ratings, strict=True)
    ):
        own = outcomes[(first == place) | (second == place)]
        models[name] = {
            "win_rate": rate and points(rate.mean),
            "win_interval": rate and [points(rate.low), points(rate.high)],
            **_rating(rating),
            "scored": int((~np.isnan(own)).sum()),
            "total": len(own),
        }
    return {"models": models, "length_effect": effect and _rating(effect)}


def _rating(found: Estimate | None) -> Rating:
    return {"rating": found and found.mean, "interval": found and [found.low, found.high]}


def _lengths(side: Side, place: int, metric: PlannedMetric) -> dict[tuple[int, int], Floats]:
    """Return the lengths of each model's and sample's answers, and of the baseline's."""
    dataset = side.plan.datasets[place]
    found: defaultdict[tuple[int, int], Floats] = defaultdict(lambda: np.zeros((2, dataset.size)))
    for at, item, record in walk(side.store, side.run, side.plan, Filter(dataset=dataset.name)):
        turns = *record.get("earlier", ()), record["output"] or ""
        found[at.model, at.sample][0, at.position] = sum(map(len, turns))
        if metric.baseline is None:
            held = split_response(as_text(item.fields[metric.options["baseline"]]))
            found[at.model, at.sample][1, at.position] = len(held.output)
    if metric.baseline is not None:
        for (_, sample), lengths in list(found.items()):
            lengths[1] = found[metric.baseline, sample % dataset.samples(metric.baseline)][0]
    return found
