"""Whether one model is really better than another, and on which items."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from scoreyard.core.errors import InputError
from scoreyard.core.phrases import in_language, run_note
from scoreyard.core.translation import Translatable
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
from scoreyard.reports.results import (
    ChangedItem,
    ComparedModel,
    ComparedPair,
    ComparisonResult,
    Difference,
    Verdict,
)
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
    language: str = "en",
) -> ComparisonResult:
    """Compare two of `RUN` or `RUN:MODEL`, or all the pairs of one run.

    Differences are the candidate minus the baseline, in points. A single pair comes with the
    `examples` items that gained most, and those that lost most. The `notes` are in `language`.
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
        named = Translatable("{name} is", name=baseline)
        if candidate is not None:
            named = Translatable("{one} and {other} are both", one=baseline, other=candidate)
        raise InputError(
            "{named} one model of run {run}. Name another run or RUN:MODEL to compare with.",
            code="one_model",
            named=named,
            run=first.run.id,
        )
    found = list(_compared(pairing, pairs, examples if len(pairs) == 1 else 0))
    _correct(found)
    for pair in found:
        _correct(list(pair["parts"].values()))
    runs = {side.run.id: side.run for side in (first, second)}.values()
    notes = [
        *pairing.notes,
        *(run_note(run.id, run.message, language) for run in runs if run.message),
    ]
    return {"pairs": found, "pairwise": ratings, "notes": [in_language(n, language) for n in notes]}


def _compared(
    pairing: Pairing, pairs: list[tuple[str, str]], examples: int
) -> Iterator[ComparedPair]:
    totals: dict[tuple[str, str], ComparedModel] = {}

    def side(role: str, run: Run, model: str, scores: list[DatasetScores]) -> ComparedModel:
        if (role, model) not in totals:
            totals[role, model] = {"run": run.id, "model": model, **figures(scores)}
        return totals[role, model]

    for baseline, candidate in pairs:
        before, after = pairing.scores(baseline, candidate)
        yield {
            "baseline": side("baseline", pairing.baseline.run, baseline, before),
            "candidate": side("candidate", pairing.candidate.run, candidate, after),
            **_difference(before, after),
            "parts": _parts(before, after) if len(pairs) <= _MOST_PAIRS_WITH_PARTS else {},
            "examples": _examples(pairing, (baseline, candidate), before, after, examples),
        }


def _parts(before: list[DatasetScores], after: list[DatasetScores]) -> dict[str, Difference]:
    theirs, ours = scopes(before), scopes(after)
    names = [part.name for part in after if len(after) > 1]
    names += [f"{s.name}.{metric}" for s in after if len(s.metrics) > 1 for metric in s.metrics]
    return {name: _difference(theirs[name], ours[name]) for name in names}


def worst_and_best(
    before: Sequence[DatasetScores], after: Sequence[DatasetScores]
) -> tuple[Comparison | None, Comparison | None]:
    """Compare as if all that is unscored went against the candidate, and then for it."""
    (old_floor, old_ceiling), (floor, ceiling) = extremes(before), extremes(after)
    return compare(floor, old_ceiling), compare(ceiling, old_floor)


def _difference(before: list[DatasetScores], after: list[DatasetScores]) -> Difference:
    found, complete = compare(strata(after), strata(before)), is_complete(before + after)
    worst, best = (found, found) if complete else worst_and_best(before, after)
    return {
        "difference": found and points(found.difference),
        "interval": found and [points(found.low), points(found.high)],
        "p_value": found and found.p_value,
        "detectable": found and points(found.detectable),
        "items": found.items if found else 0,
        "better": found.better if found else 0,
        "worse": found.worse if found else 0,
        "complete": complete,
        "range": worst and best and [points(worst.difference), points(best.difference)],
        "verdict": _verdict(worst, best),
    }


def _verdict(worst: Comparison | None, best: Comparison | None) -> Verdict:
    if worst and worst.low > 0:
        return "better"
    return "worse" if best and best.high < 0 else "unclear"


def _correct(family: Sequence[Difference]) -> None:
    """Add Holm's corrected p-values, and withdraw the verdicts that they don't support."""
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
) -> dict[str, list[ChangedItem]]:
    found: dict[str, list[ChangedItem]] = {"better": [], "worse": []}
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
