"""Whether one model is really better than another, and on which items."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from scoreyard.core.errors import InputError
from scoreyard.reports.aggregate.totals import (
    DatasetScores,
    extremes,
    figures,
    is_complete,
    points,
    scopes,
    strata,
)
from scoreyard.reports.compare.pairing import Pairing, find_side, model_pairs, pair_up
from scoreyard.reports.compare.pairwise import pairwise_ratings
from scoreyard.reports.run.details import lowest
from scoreyard.reports.run.items import item_records
from scoreyard.stats.comparisons import Comparison, compare, holm
from scoreyard.stats.sampling import ALPHA, TIE
from scoreyard.store.database import Store
from scoreyard.store.runs import Run

_MOST_EXAMPLES = 1000
_MOST_PAIRS_WITH_PARTS = 50


def compare_runs(
    store: Store,
    baseline: str,
    candidate: str | None = None,
    *,
    shared: bool = False,
    examples: int = 3,
    control_length: bool = False,
) -> dict[str, Any]:
    """Compare two of `RUN` or `RUN:MODEL`, or all the pairs of one run.

    Differences are the candidate minus the baseline, in points. A single pair comes with the
    `examples` items that gained most, and those that lost most.
    """
    if not 0 <= examples <= _MOST_EXAMPLES:
        raise InputError(f"Ask for 0 to {_MOST_EXAMPLES} examples.")
    first = find_side(store, baseline)
    second = first if candidate is None else find_side(store, candidate)
    together = first.run.id == second.run.id
    whole = together and first.chosen == second.chosen and len(first.chosen) > 1
    alone = whole or candidate is None
    pairs = list(combinations(first.chosen, 2)) if alone else model_pairs(first, second)
    pairing = pair_up(first, second, shared)
    ratings = pairwise_ratings(first, control_length) if together else {}
    if not pairs and not ratings:
        named = f"{baseline} is" if candidate is None else f"{baseline} and {candidate} are both"
        raise InputError(
            f"{named} one model of run {first.run.id}. "
            "Name another run or RUN:MODEL to compare with."
        )
    found = list(_compared(pairing, pairs, examples if len(pairs) == 1 else 0))
    _conclude(found)
    for pair in found:
        _conclude(list(pair["parts"].values()))
    runs = {side.run.id: side.run for side in (first, second)}.values()
    messages = [f"Run {run.id}: {run.message}" for run in runs if run.message]
    return {"pairs": found, "pairwise": ratings, "notes": pairing.notes + messages}


def _compared(
    pairing: Pairing, pairs: list[tuple[str, str]], examples: int
) -> Iterator[dict[str, Any]]:
    totals: dict[tuple[str, str], dict[str, Any]] = {}

    def side(role: str, run: Run, model: str, sheets: list[DatasetScores]) -> dict[str, Any]:
        if (role, model) not in totals:
            totals[role, model] = {"run": run.id, "model": model, **figures(sheets)}
        return totals[role, model]

    for baseline, candidate in pairs:
        before, after = pairing.sheets(baseline, candidate)
        yield {
            "baseline": side("baseline", pairing.baseline.run, baseline, before),
            "candidate": side("candidate", pairing.candidate.run, candidate, after),
            **_difference(before, after),
            "parts": _parts(before, after) if len(pairs) <= _MOST_PAIRS_WITH_PARTS else {},
            "examples": _examples(pairing, (baseline, candidate), before, after, examples),
        }


def _parts(before: list[DatasetScores], after: list[DatasetScores]) -> dict[str, Any]:
    theirs, ours = scopes(before), scopes(after)
    names = [sheet.name for sheet in after if len(after) > 1]
    names += [f"{s.name}.{metric}" for s in after if len(s.metrics) > 1 for metric in s.metrics]
    return {name: _difference(theirs[name], ours[name]) for name in names}


def worst_and_best(
    before: Sequence[DatasetScores], after: Sequence[DatasetScores]
) -> tuple[Comparison | None, Comparison | None]:
    """Compare as if all that is unscored went against the candidate, and then for it."""
    (old_floor, old_ceiling), (floor, ceiling) = extremes(before), extremes(after)
    return compare(floor, old_ceiling), compare(ceiling, old_floor)


def _difference(before: list[DatasetScores], after: list[DatasetScores]) -> dict[str, Any]:
    found, complete = compare(strata(after), strata(before)), is_complete(before + after)
    worst, best = (found, found) if complete else worst_and_best(before, after)
    return {
        "difference": found and points(found.difference),
        "interval": found and [points(found.low), points(found.high)],
        "p_value": found and found.p_value,
        "detectable": found and points(found.detectable),
        **{name: getattr(found, name, 0) for name in ("items", "better", "worse")},
        "complete": complete,
        "range": worst and best and [points(worst.difference), points(best.difference)],
        "verdict": _verdict(worst, best),
    }


def _verdict(worst: Comparison | None, best: Comparison | None) -> str:
    if worst and worst.low > 0:
        return "better"
    return "worse" if best and best.high < 0 else "unclear"


def _conclude(family: list[dict[str, Any]]) -> None:
    """Correct a family of comparisons for their number."""
    p_values = [1.0 if each["p_value"] is None else each["p_value"] for each in family]
    for each, corrected in zip(family, holm(p_values), strict=True):
        each["corrected_p_value"] = None if each["p_value"] is None else corrected
        if corrected >= ALPHA:
            each["verdict"] = "unclear"


def _examples(
    pairing: Pairing,
    models: tuple[str, str],
    before: list[DatasetScores],
    after: list[DatasetScores],
    count: int,
) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {"better": [], "worse": []}
    for match, old, new in zip(pairing.matches, before, after, strict=True):
        if not (count and new.weight and any(new.metric_weights)):
            continue
        gaps = new.item_scores() - old.item_scores()
        for kind, sign in (("better", 1), ("worse", -1)):
            chosen = lowest(np.where(sign * gaps > TIE, -sign * gaps, np.nan), count)
            sides = pairing.baseline, pairing.candidate
            theirs, ours = (
                item_records(
                    s.store, s.run, s.plan, place, s.names.index(model), own[chosen].tolist()
                ).values()
                for s, model, place, own in zip(
                    sides, models, match.places, match.positions, strict=True
                )
            )
            found[kind] += (
                {"difference": points(gap), "baseline": one, "candidate": other}
                for gap, one, other in zip(gaps[chosen].tolist(), theirs, ours, strict=True)
            )
    return {
        kind: sorted(own, key=lambda each: -abs(each["difference"]))[:count]
        for kind, own in found.items()
    }
