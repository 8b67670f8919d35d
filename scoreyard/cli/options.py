"""The options that stand in for a spec, add to one, or fill in a template."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scoreyard.core.errors import InputError

if TYPE_CHECKING:
    from scoreyard.spec.run import SpecOverrides, SpecSource

Command = Callable[..., None]
SpecPath = Annotated[Path | None, typer.Argument(metavar="[SPEC]", help="A YAML or JSON spec.")]

_ANY_SPEC = "Without a spec, or on top of one (each can be repeated, and named with NAME=)"
_TEMPLATE = "When SPEC is a template"


def _option(text: str, panel: str = _ANY_SPEC, metavar: str | None = None) -> Any:
    return typer.Option(help=text, rich_help_panel=panel, metavar=metavar)


@dataclass(frozen=True)
class SpecOptions:
    """What the command line adds to a spec. Each field is an option, by way of `spec_options`."""

    model: Annotated[list[str] | None, _option("A hub id, a folder or MODEL@URL.")] = None
    dataset: Annotated[list[str] | None, _option("A path or a built-in benchmark.")] = None
    metric: Annotated[list[str] | None, _option("A type, or '{type: match, op: contains}'.")] = None
    judge: Annotated[list[str] | None, _option("As --model.")] = None
    api_key_env: Annotated[str | None, _option("The variable that holds the endpoints' key.")] = (
        None
    )
    var: Annotated[list[str] | None, _option("A variable.", _TEMPLATE, "NAME=VALUE")] = None
    baseline: Annotated[str | None, _option("The model to compare with.", _TEMPLATE)] = None
    system_prompt: Annotated[str | None, _option("In place of its own.", _TEMPLATE)] = None

    def overrides(self) -> SpecOverrides:
        """Parse the options into the parts of a spec that they stand for."""
        from scoreyard.data.benchmarks.catalogue import benchmark_files
        from scoreyard.spec import shorthand
        from scoreyard.spec.run import SpecOverrides

        supplied = {
            "baseline": self.baseline,
            "system_prompt": self.system_prompt,
            "variables": shorthand.variables(self.var) if self.var else None,
        }
        return SpecOverrides(
            shorthand.models(self.model or [], self.api_key_env),
            shorthand.models(self.judge or [], self.api_key_env),
            shorthand.datasets(self.dataset or [], benchmark_files()),
            shorthand.metrics(self.metric or []),
            {key: value for key, value in supplied.items() if value is not None},
        )

    def load(self, spec: Path | None) -> SpecSource:
        """Read the spec with the options applied, or make one from the options alone."""
        from scoreyard.spec.run import load_spec

        added = self.overrides()
        if spec is None and not added.datasets:
            raise InputError(
                "Give a spec, or at least --dataset. `scoreyard init FILE` writes a spec."
            )
        return load_spec(spec or {"name": "+".join(added.datasets)[:200]}, added)


def spec_options(*names: str) -> Callable[[Command], Command]:
    """Give a command the options of `SpecOptions`, or those named, as its first parameter.

    Typer can't share a group of options, so this adds them to the signature that Typer reads.
    """
    fields = inspect.signature(SpecOptions).parameters
    added = [fields[name].replace(kind=inspect.Parameter.KEYWORD_ONLY) for name in names or fields]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            options = SpecOptions(**{each.name: given.pop(each.name) for each in added})
            command(options, **given)

        _, *own = inspect.signature(command).parameters.values()
        vars(with_options)["__signature__"] = inspect.Signature([*own, *added])
        return with_options

    return decorate
