"""Commands that weigh results against each other: compare and gate."""

from pathlib import Path
from typing import Annotated

import typer

from scoreyard.cli.commands.results import read_numbers
from scoreyard.cli.output import AsJson, show, show_json

_SIDE = "RUN[:MODEL]"
_EXIT_CODES = {"pass": 0, "fail": 3, "inconclusive": 4}

Shared = Annotated[
    bool, typer.Option("--shared", help="Leave out items and metrics that only one run has.")
]


def compare(
    baseline: Annotated[
        str, typer.Argument(metavar=_SIDE, help="The baseline. A run alone compares all its pairs.")
    ],
    candidate: Annotated[
        str | None, typer.Argument(metavar=f"[{_SIDE}]", help="The candidate.")
    ] = None,
    as_json: AsJson = False,
    shared: Shared = False,
    examples: Annotated[int, typer.Option(min=0, help="Changed items to show, each way.")] = 3,
    control_length: Annotated[
        bool, typer.Option("--control-length", help="Rate pairwise judgments at equal length.")
    ] = False,
) -> None:
    """Say whether the gap between models or runs is more than noise."""
    from scoreyard.cli.views.comparison import print_comparison
    from scoreyard.reports.compare.comparison import compare_runs
    from scoreyard.store.database import open_store

    found = compare_runs(
        open_store(),
        baseline,
        candidate,
        shared=shared,
        examples=examples,
        control_length=control_length,
    )
    (show_json if as_json else print_comparison)(found)


def gate(
    candidate: Annotated[str, typer.Argument(metavar=_SIDE, help="What to check.")],
    minimum: Annotated[
        list[str] | None,
        typer.Option("--min", metavar="[DATASET[.METRIC]=]SCORE", help="A minimum, 0..100."),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar=_SIDE, help="What it must not fall behind.")
    ] = None,
    margin: Annotated[float, typer.Option(help="The points that it may lose.")] = 1.0,
    exact: Annotated[
        bool, typer.Option("--exact", help="Decide by the scores, without their intervals.")
    ] = False,
    shared: Shared = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check a run for CI. Exits with 0 to pass, 3 to fail and 4 if inconclusive."""
    from scoreyard.reports.compare.gates import gate_run, junit_xml
    from scoreyard.reports.render.exports import whole_file
    from scoreyard.store.database import open_store

    minimums = read_numbers(minimum, bare=True)
    found = gate_run(
        open_store(), candidate, minimums, baseline, margin=margin, exact=exact, shared=shared
    )
    if junit:
        with whole_file(junit) as file:
            file.write(junit_xml(found).encode())
    if as_json:
        show_json(found)
    else:
        for check in found["checks"]:
            show("{decision:<12}  {model}: {check} ({detail})".format(**check))
        show("\n".join([*found["notes"], f"Gate: {found['decision']}."]))
        if found["decision"] == "inconclusive":
            show("More scored items can settle it. `--exact` goes by the scores alone.")
    raise typer.Exit(_EXIT_CODES[found["decision"]])
