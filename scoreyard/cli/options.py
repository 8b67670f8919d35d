"""The options that stand in for a spec, or add to one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scoreyard.core.errors import InputError

if TYPE_CHECKING:
    from scoreyard.spec.run import SpecOverrides, SpecSource

_PANEL = "Without a spec, or on top of one (each can be repeated, and named with NAME=)"
_TEMPLATE = "When SPEC is a template"

SpecPath = Annotated[Path | None, typer.Argument(metavar="[SPEC]", help="A YAML or JSON spec.")]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", help="A hub id, a folder or MODEL@URL.", rich_help_panel=_PANEL),
]
Judges = Annotated[
    list[str] | None, typer.Option("--judge", help="As --model.", rich_help_panel=_PANEL)
]
Datasets = Annotated[
    list[str] | None,
    typer.Option("--dataset", help="A path or a built-in benchmark.", rich_help_panel=_PANEL),
]
Metrics = Annotated[
    list[str] | None,
    typer.Option(
        "--metric", help="A type, or '{type: match, op: contains}'.", rich_help_panel=_PANEL
    ),
]
KeyVariable = Annotated[
    str | None,
    typer.Option(
        "--api-key-env", help="The variable that holds the endpoints' key.", rich_help_panel=_PANEL
    ),
]
Variables = Annotated[
    list[str] | None,
    typer.Option("--var", metavar="NAME=VALUE", help="A variable.", rich_help_panel=_TEMPLATE),
]
Baseline = Annotated[
    str | None, typer.Option(help="The model to compare with.", rich_help_panel=_TEMPLATE)
]
SystemPrompt = Annotated[
    str | None, typer.Option(help="In place of its own.", rich_help_panel=_TEMPLATE)
]


def changes(
    models: list[str] | None,
    judges: list[str] | None,
    datasets: list[str] | None,
    metrics: list[str] | None,
    api_key_env: str | None,
    variables: list[str] | None = None,
    **supplied: str | None,
) -> SpecOverrides:
    from scoreyard.data.benchmarks.catalogue import benchmark_files
    from scoreyard.spec import shorthand
    from scoreyard.spec.run import SpecOverrides

    return SpecOverrides(
        shorthand.models(models or [], api_key_env),
        shorthand.models(judges or [], api_key_env),
        shorthand.datasets(datasets or [], benchmark_files()),
        shorthand.metrics(metrics or []),
        {key: value for key, value in supplied.items() if value is not None}
        | ({"variables": shorthand.variables(variables)} if variables else {}),
    )


def load(spec: Path | None, added: SpecOverrides) -> SpecSource:
    from scoreyard.spec.run import load_spec

    if spec is None and not added.datasets:
        raise InputError("Give a spec, or at least --dataset. `scoreyard init FILE` writes a spec.")
    return load_spec(spec or {"name": "+".join(added.datasets)[:200]}, added)
