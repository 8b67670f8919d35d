"""The tables and sentences of a comparison."""

from collections.abc import Sequence

from scoreyard.core.translation import Translatable
from scoreyard.reports.render.tables import (
    FractionCell,
    IntervalCell,
    NumberCell,
    PValueCell,
    Row,
    ScoreCell,
    Table,
    TextCell,
    number,
    span,
)
from scoreyard.reports.results import ComparedPair, Difference, PairwiseRatings

_INCOMPLETE = Translatable(
    "* Incomplete: a verdict is given only if it holds however the unscored turn out."
)


def conclusion(pair: ComparedPair) -> list[str]:
    """Return a pair's verdict as a sentence, and if it is unclear, what gap could have hidden."""
    old, new = (
        Translatable("{name} ({details})", name=name, details=ScoreCell(side).text())
        for name, side in zip(_names(pair), (pair["baseline"], pair["candidate"]), strict=True)
    )
    if pair["verdict"] == "better":
        claim = Translatable("{new} is better than {old}", new=new, old=old)
    elif pair["verdict"] == "worse":
        claim = Translatable("{new} is worse than {old}", new=new, old=old)
    elif pair["complete"]:
        claim = Translatable("{new} shows no clear difference from {old}", new=new, old=old)
    else:
        claim = Translatable("No verdict yet on {new} against {old}", new=new, old=old)
    sentence = Translatable("{claim}, on {count} paired items.", claim=claim, count=pair["items"])
    if pair["verdict"] != "unclear" or not pair["complete"] or (gap := pair["detectable"]) is None:
        return [sentence]
    return [sentence, Translatable("This much data can miss gaps under {gap:.1f} points.", gap=gap)]


def pair_table(pair: ComparedPair) -> Table:
    """Lay out one pair's difference in total, and then by dataset and metric."""
    scopes = [(Translatable("(total)"), pair), *pair["parts"].items()]
    rows: list[Row] = [{"Scope": TextCell(name), **_cells(part)} for name, part in scopes]
    return Table(rows, notes=[] if pair["complete"] else [_INCOMPLETE])


def pairs_table(pairs: Sequence[ComparedPair]) -> Table:
    """Lay out the total difference of each of several pairs."""
    rows: list[Row] = [
        {"Baseline": TextCell(baseline), "Candidate": TextCell(candidate), **_cells(pair)}
        for pair in pairs
        for baseline, candidate in [_names(pair)]
    ]
    return Table(rows, notes=[] if all(pair["complete"] for pair in pairs) else [_INCOMPLETE])


def ratings_table(pairwise: PairwiseRatings) -> Table:
    """Lay out each model's rating and win rate, best first."""
    models = sorted(pairwise["models"].items(), key=lambda pair: -(pair[1]["rating"] or 0))
    rows: list[Row] = [
        {
            "Model": TextCell(name),
            "Rating": NumberCell(model["rating"], ".0f"),
            "95% interval": IntervalCell(model["interval"], ".0f"),
            "Win rate": NumberCell(model["win_rate"]),
            "Its interval": IntervalCell(model["win_interval"]),
            "Judged": FractionCell(model["scored"], model["total"]),
        }
        for name, model in models
    ]
    if not (effect := pairwise["length_effect"]):
        return Table(rows, Translatable("Pairwise judgments"))
    gain = f"{number(effect['rating'], '+.0f')} ({span(effect['interval'], '+.0f')})"
    note = Translatable("Writing twice as much is worth {gain} rating points.", gain=gain)
    return Table(rows, Translatable("Pairwise judgments, rated at equal length"), [note])


def _names(pair: ComparedPair) -> list[str]:
    sides = pair["baseline"], pair["candidate"]
    apart = sides[0]["run"] != sides[1]["run"]
    return [f"{side['run']}:" * apart + side["model"] for side in sides]


def _cells(found: Difference) -> Row:
    return {
        "Difference": NumberCell(found["difference"], "+.1f", "" if found["complete"] else "*"),
        "95% interval": IntervalCell(found["interval"], "+.1f"),
        "Could end at": None if found["complete"] else IntervalCell(found["range"], "+.1f"),
        "p": PValueCell(found["corrected_p_value"]),
        "Detectable": NumberCell(found["detectable"]),
        "Items better/worse": FractionCell(found["better"], found["worse"]),
        "Verdict": TextCell(Translatable(found["verdict"]), badge=found["verdict"]),
    }
