"""A comparison, laid out for the terminal."""

from scoreyard.cli.output import show
from scoreyard.cli.views.reports import print_excerpts, print_table
from scoreyard.reports.render.comparison_tables import (
    conclusion,
    pair_table,
    pairs_table,
    ratings_table,
)
from scoreyard.reports.results import ComparedPair, ComparisonResult


def print_comparison(found: ComparisonResult) -> None:
    """Print one pair in detail or several in a table, and then any ratings and notes."""
    pairs = found["pairs"]
    if len(pairs) == 1:
        _print_pair(pairs[0])
    elif pairs:
        show(f"Candidate minus baseline, in points. p is corrected for {len(pairs)} comparisons.")
        print_table(pairs_table(pairs))
    if found["pairwise"]:
        print_table(ratings_table(found["pairwise"]))
    for note in found["notes"]:
        show(f"\n{note}")


def _print_pair(pair: ComparedPair) -> None:
    show("\n".join(conclusion(pair)))
    print_table(pair_table(pair))
    for kind, examples in pair["examples"].items():
        if examples:
            show(f"\nItems that got {kind}")
        for example in examples:
            old, new = example["baseline"], example["candidate"]
            show(f"  {new['dataset']} #{new['index']}: {example['difference']:+.1f}")
            texts = {"prompt": new["prompt"], "completion": new["completion"]}
            outputs = {"baseline": old["output"], "candidate": new["output"]}
            print_excerpts({name.ljust(10): text for name, text in (texts | outputs).items()})
