"""A comparison, laid out for the terminal."""

from scoreyard.cli.output import show
from scoreyard.cli.views.reports import print_excerpts, print_table
from scoreyard.reports.render.tables import Entry, number, score_cells, span, table

_WORDS = "Baseline", "Candidate", "Verdict"


def print_comparison(found: Entry) -> None:
    pairs = found["pairs"]
    if len(pairs) == 1:
        _print_pair(pairs[0])
    elif pairs:
        rows = [dict(zip(_WORDS, _names(pair), strict=False)) | _cells(pair) for pair in pairs]
        show(f"Candidate minus baseline, in points. p is corrected for {len(pairs)} comparisons.")
        print_table(table("", rows, _WORDS))
    if found["pairwise"]:
        _print_ratings(found["pairwise"])
    if not all(pair["complete"] for pair in pairs):
        show("\nIncomplete: a verdict is given only if it holds however the unscored turn out.")
    for note in found["notes"]:
        show(f"\n{note}")


def _names(pair: Entry) -> list[str]:
    sides = pair["baseline"], pair["candidate"]
    apart = sides[0]["run"] != sides[1]["run"]
    return [f"{side['run']}:" * apart + side["model"] for side in sides]


def _cells(found: Entry) -> Entry:
    p_value = found["corrected_p_value"]
    return {
        "Difference": number(found["difference"], "+.1f"),
        "95% interval": span(found["interval"], "+.1f"),
        "Could end at": "" if found["complete"] else span(found["range"], "+.1f"),
        "p": "<0.001" if p_value is not None and p_value < 0.001 else number(p_value, ".3f"),
        "Detectable": number(found["detectable"]),
        "Better": found["better"],
        "Worse": found["worse"],
        "Verdict": found["verdict"],
    }


def _print_pair(pair: Entry) -> None:
    baseline, candidate = _names(pair)
    old, new = (score_cells(pair[side])["Score"] for side in ("baseline", "candidate"))
    clear = pair["verdict"] != "unclear"
    undecided = "shows no clear difference from" if pair["complete"] else "against"
    relation = f"is {pair['verdict']} than" if clear else undecided
    show(f"{candidate} ({new}) {relation} {baseline} ({old}), on {pair['items']} paired items.")
    if not clear and pair["complete"] and pair["detectable"] is not None:
        show(f"This much data can miss gaps under {pair['detectable']:.1f} points.")
    scopes = [("(total)", pair), *pair["parts"].items()]
    print_table(table("", [{"Scope": name, **_cells(part)} for name, part in scopes], _WORDS))
    for kind, examples in pair["examples"].items():
        if examples:
            show(f"\nItems that got {kind}")
        for example in examples:
            record = example["candidate"]
            show(f"  {record['dataset']} #{record['index']}: {example['difference']:+.1f}")
            outputs = {
                side.ljust(10): example[side]["output"] for side in ("baseline", "candidate")
            }
            print_excerpts({n.ljust(10): record[n] for n in ("prompt", "completion")} | outputs)


def _print_ratings(pairwise: Entry) -> None:
    models = sorted(pairwise["models"].items(), key=lambda pair: -(pair[1]["rating"] or 0))
    rows = [
        {
            "Model": name,
            "Rating": number(model["rating"], ".0f"),
            "95% interval": span(model["interval"], ".0f"),
            "Win rate": number(model["win_rate"]),
            "Its interval": span(model["win_interval"]),
            "Judged": f"{model['scored']}/{model['total']}",
        }
        for name, model in models
    ]
    effect = pairwise["length_effect"]
    print_table(table("Pairwise judgments" + ", rated at equal length" * bool(effect), rows))
    if effect:
        gain = f"{effect['rating']:+.0f} ({span(effect['interval'], '+.0f')})"
        show(f"Writing twice as much is worth {gain} rating points.")
