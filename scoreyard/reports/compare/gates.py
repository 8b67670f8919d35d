"""Pass, fail or inconclusive, for CI. What is unscored counts against passing and failing alike."""

import math
import re
from collections.abc import Mapping
from xml.etree import ElementTree

import numpy as np

from scoreyard.core.errors import InputError
from scoreyard.core.phrases import count_items
from scoreyard.reports.aggregate.totals import (
    DatasetScores,
    extremes,
    figures,
    model_scores,
    points,
    scope,
    strata,
)
from scoreyard.reports.compare.comparison import worst_and_best
from scoreyard.reports.compare.pairing import Side, find_side, pair_up
from scoreyard.reports.render.tables import number, span
from scoreyard.reports.results import BaselineCheck, GateResult, MinimumCheck
from scoreyard.stats.comparisons import Comparison, compare
from scoreyard.stats.estimates import Estimate, estimate
from scoreyard.stats.gates import Decision, at_least
from scoreyard.stats.sampling import TIE
from scoreyard.store.database import Store

Measured = Estimate | Comparison | None

_WORST_FIRST = "fail", "inconclusive", "pass"
_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def gate_run(
    store: Store,
    candidate: str,
    minimums: Mapping[str, float] | None = None,
    baseline: str | None = None,
    *,
    margin: float = 1.0,
    exact: bool = False,
    shared: bool = False,
) -> GateResult:
    """Check that `RUN` or `RUN:MODEL` meets minimums, and is within `margin` of a baseline.

    Minimums go by "" for the total, `DATASET` or `DATASET.METRIC`. With `exact`, the scores
    themselves decide instead of their intervals.
    """
    if not minimums and baseline is None:
        raise InputError("A gate needs a minimum score (--min) or a run to match (--baseline).")
    if not all(0 <= value <= 100 for value in (margin, *(minimums or {}).values())):
        raise InputError("Minimums and the margin are in points, from 0 to 100.")
    side = find_side(store, candidate)
    checks: list[MinimumCheck | BaselineCheck] = [
        _minimum(model, name, scope(scores, name), minimum, exact)
        for model in side.chosen
        for scores in [model_scores(side.datasets, side.names.index(model))]
        for name, minimum in (minimums or {}).items()
    ]
    notes: list[str] = []
    if baseline is not None:
        pairing = pair_up(find_side(store, baseline), side, shared)
        notes, pairs = list(map(str, pairing.notes)), _pairs_to_check(pairing.baseline, side)
        if pairing.baseline.run.id == side.run.id and all(old == new for old, new in pairs):
            raise InputError(
                f"The baseline {baseline!r} is the run under test, {side.run.id}, so the gate "
                "could only pass. A name means the newest run of that name: give the baseline's id."
            )
        for old, new in pairs:
            against = f"{pairing.baseline.run.id}:{old}"
            checks.append(_regression(new, against, *pairing.scores(old, new), margin, exact))
    decision = min((check["decision"] for check in checks), key=_WORST_FIRST.index)
    return {"run": side.run.id, "decision": decision, "checks": checks, "notes": notes}


def _pairs_to_check(baseline: Side, candidate: Side) -> list[tuple[str, str]]:
    """Pair each candidate with the baseline model of its name, or failing that with every one."""
    return [
        (other, model)
        for model in candidate.chosen
        for other in ([model] if model in baseline.chosen else baseline.chosen)
    ]


def _minimum(
    model: str, name: str, scores: list[DatasetScores], minimum: float, exact: bool
) -> MinimumCheck:
    shown = figures(scores)
    worst, best = map(estimate, extremes(scores))
    detail = f"score {number(shown['score'])}"
    detail += f", 95% interval {span(shown['interval'])}" * bool(shown["interval"])
    detail += f", incomplete: could end at {span(shown['range'])}" * (not shown["complete"])
    return {
        "model": model,
        "check": f"{name or 'score'} >= {minimum:g}",
        "decision": _decide(worst, best, minimum, exact),
        "detail": detail,
        **shown,
    }


def _regression(
    model: str,
    baseline: str,
    before: list[DatasetScores],
    after: list[DatasetScores],
    margin: float,
    exact: bool,
) -> BaselineCheck:
    found, (worst, best) = compare(strata(after), strata(before)), worst_and_best(before, after)
    decision = _decide(worst, best, -margin, exact)
    identical = all(
        np.array_equal(getattr(old, end), getattr(new, end))
        for old, new in zip(before, after, strict=True)
        for end in ("floor", "ceiling")
    )
    # No interval shrinks to nothing, but where no item lost, nothing has regressed.
    if found and (identical or (worst and not worst.worse)):
        decision = "pass"
    interval = found and [points(found.low), points(found.high)]
    detail = "nothing is scored on both sides"
    if found and worst and best:
        detail = (
            f"change {points(found.difference):+.1f}, 95% interval {span(interval, '+.1f')}, "
            f"{count_items(found.better)} better, {found.worse} worse"
        )
        if not math.isclose(worst.difference, best.difference, abs_tol=TIE):
            ends = [points(worst.difference), points(best.difference)]
            detail += f", incomplete: could end at {span(ends, '+.1f')}"
    return {
        "model": model,
        "check": f"at most {margin:g} below {baseline}",
        "decision": decision,
        "detail": detail,
        "difference": found and points(found.difference),
        "interval": interval,
    }


def _decide(worst: Measured, best: Measured, minimum: float, exact: bool) -> Decision:
    if exact:
        worst, best = (end and Estimate(end[0], end[0], end[0]) for end in (worst, best))
    decisions = {at_least(end, minimum / 100 - TIE) for end in (worst, best)}
    return decisions.pop() if len(decisions) == 1 else "inconclusive"


def junit_xml(gate: GateResult) -> str:
    """Return JUnit XML in which a failed check is a failure, and an inconclusive one an error."""
    decisions = [check["decision"] for check in gate["checks"]]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=f"scoreyard gate {gate['run']}",
        tests=str(len(decisions)),
        failures=str(decisions.count("fail")),
        errors=str(decisions.count("inconclusive")),
    )
    for check in gate["checks"]:
        # The baseline's id would make each build's test a new one.
        name = "no regression" if "difference" in check else check["check"]
        case = ElementTree.SubElement(suite, "testcase", classname=check["model"], name=name)
        text = f"{check['check']}: {check['detail']}"
        if tag := {"fail": "failure", "inconclusive": "error"}.get(check["decision"]):
            ElementTree.SubElement(case, tag, type=check["decision"], message=text)
        ElementTree.SubElement(case, "system-out").text = text
    ElementTree.indent(root)
    body = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'
