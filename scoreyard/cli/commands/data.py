"""Commands about datasets: init and benchmarks."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from scoreyard.cli.output import AsJson, say, show_json, show_table
from scoreyard.core.errors import InputError


def init(
    file: Annotated[str, typer.Argument(help="A data file, a folder, a glob or a URL.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The spec to write. Default: NAME.yaml here.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="A column whose name isn't a usual one."),
    ] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A dataset setting, such as sheet=FAQ."),
    ] = None,
) -> None:
    """Look at a dataset, and write a spec that evaluates it."""
    from scoreyard.data.draft import draft_spec
    from scoreyard.data.sources.files import is_url
    from scoreyard.spec.base import validate
    from scoreyard.spec.dataset import DatasetSpec

    name = (
        Path(file.partition("?")[0].partition("*")[0]).absolute().name.partition(".")[0] or "data"
    )
    out = out or Path(f"{name}.yaml")
    # Resolved, because `..` from a linked folder leads to its real parent.
    folder = out.absolute().parent.resolve()
    path = file if is_url(file) or file.startswith(("/", "~")) else os.path.relpath(file, folder)
    columns = {role: name or None for role, name in _pairs(column, "--column").items()}
    options = {**_pairs(setting, "--set"), "path": path, "columns": columns}
    try:
        text = draft_spec(validate(DatasetSpec, options, "The dataset"), folder, name)
    except InputError as error:
        if "`" not in str(error):
            raise
        hint = "With init, write `columns:` as --column ROLE=NAME, and others as --set KEY=VALUE."
        raise InputError(f"{error}\n{hint}") from None
    try:
        with out.open("x", encoding="utf-8") as spec:
            spec.write(text)
    except FileExistsError:
        raise InputError(f"{out} is already there. Choose another name with --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from None
    say(f"Wrote {out}. Next: scoreyard run {shlex.quote(str(out))}")


def _pairs(given: list[str] | None, option: str) -> dict[str, str]:
    for pair in given or []:
        if "=" not in pair:
            raise InputError(f"{option} takes two parts joined by =, not {pair!r}.")
    return dict(pair.split("=", 1) for pair in given or [])


def benchmarks(as_json: AsJson = False) -> None:
    """List the benchmarks that `builtin:` can name."""
    from scoreyard.data.benchmarks.catalogue import benchmark_files, load_benchmark
    from scoreyard.reports.render.tables import CountCell, Row, Table, TextCell

    entries = []
    for name, path in benchmark_files().items():
        benchmark = load_benchmark(path)
        facts = benchmark.model_dump(
            include={"title", "version", "about", "source", "licence", "shots"}
        )
        types = list(dict.fromkeys(metric.type for metric in benchmark.metrics.values()))
        entries.append({"name": name, **facts, "metrics": types, "file": str(path)})
    if as_json:
        show_json(entries)
        return
    rows: list[Row] = [
        {
            "Name": TextCell(each["name"]),
            "Shots": CountCell(each["shots"]),
            "Metrics": TextCell(", ".join(each["metrics"])),
            "Licence": TextCell(each["licence"]),
            "About": TextCell(each["about"]),
        }
        for each in entries
    ]
    show_table(Table(rows))
