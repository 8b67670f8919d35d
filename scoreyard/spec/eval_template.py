"""An evaluation template: fixed datasets, metrics and sampling, and the little that a run adds.

Variables can stand only in prompts, so no value can reach a path, a weight or a setting.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from scoreyard.core.errors import InputError, suggest
from scoreyard.spec.base import Section, read_yaml, validate
from scoreyard.spec.dataset import DatasetSpec
from scoreyard.spec.generation import Generation
from scoreyard.spec.model import CallSettings, ModelSpec
from scoreyard.spec.run import Name, Spec

_VARIABLE = re.compile(r"\$\{\s*var\.([^{}\s]*)\s*\}")
_OPENER = re.compile(r"\$\{|\{[{%#]")
_UNCLOSED = re.compile(r"(\$\{[^}]*|\{\{((?!\}\}).)*|\{%((?!%\}).)*)\Z", re.DOTALL)
_PROMPTS = "prompt", "system_prompt"
_SAMPLING_IN_BODY = {
    *Generation.model_fields,
    *("max_completion_tokens", "min_tokens", "min_p", "logit_bias"),
    *("frequency_penalty", "presence_penalty"),
}

KeyPath = tuple[str, ...]


class Variable(Section):
    """A text that each run from a template can set, for use in its prompts."""

    description: str = ""
    default: str | None = None
    """Without one, every run must give a value."""
    choices: list[str] = []
    """The only values allowed."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.choices and self.default not in (None, *self.choices):
            raise ValueError("the default is none of the choices")
        return self


class EvalTemplate(CallSettings):
    """A reusable evaluation that fixes the datasets, metrics and sampling, but no models."""

    name: Name = "template"
    description: str = ""
    variables: dict[Annotated[str, Field(pattern=r"^\w+$")], Variable] = {}
    """Each is written `${var.NAME}` in a `prompt` or a `system_prompt`."""
    judges: dict[Name, ModelSpec] = {}
    """A judge that is left out here is the run's to give."""
    datasets: dict[Name, DatasetSpec] = Field(min_length=1)
    budget: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _check_variables(self) -> Self:
        used: set[str] = set()

        def check(text: str, place: KeyPath) -> str:
            for found in _VARIABLE.finditer(text):
                name, where = found[1], ".".join(place)
                if place[-1] not in _PROMPTS:
                    raise ValueError(f"{where}: a variable can stand only in a prompt")
                if name not in self.variables:
                    hint = suggest(name, self.variables)
                    raise ValueError(f"{where}: {name!r} is not under `variables`. {hint}")
                if _is_expanded(place) and _UNCLOSED.search(text, 0, found.start()):
                    raise ValueError(f"{where}: the variable {name!r} stands inside a tag")
                used.add(name)
            return text

        _map_texts(self.fixed(), check)
        if unused := sorted(self.variables.keys() - used):
            raise ValueError(f"variables.{unused[0]}: no prompt holds ${{var.{unused[0]}}}")
        return self

    def fixed(self) -> dict[str, Any]:
        """Return its part of a spec, with the variables still to fill."""
        own = {"description", "variables"}
        return {
            "name": self.name,
            **self.model_dump(mode="json", exclude_unset=True, exclude=own),
        }


class TemplateInputs(Section):
    """All that a run may add to a template."""

    name: Name | None = None
    models: dict[Name, ModelSpec] = {}
    judges: dict[Name, ModelSpec] = {}
    system_prompt: str | None = None
    baseline: Name | None = None
    """The model, or the column, that `judge_pair` metrics with no baseline compare with."""
    variables: dict[str, str] = {}


def fill_template(template: EvalTemplate, supplied: Mapping[str, Any]) -> dict[str, Any]:
    """Return the spec for a run from a template. Raise InputError if it sets a locked key."""
    for key in supplied:
        if key in Spec.model_fields and key not in TemplateInputs.model_fields:
            raise InputError(
                f"The template {template.name!r} locks `{key}`. A run from it may give only: "
                f"{', '.join(TemplateInputs.model_fields)}."
            )
    given = validate(TemplateInputs, supplied, f"The run from the template {template.name!r}")
    _refuse_locked_settings(template, given)
    values = _values(template, given.variables)
    spec: dict[str, Any] = _map_texts(template.fixed(), partial(_fill, values))
    _set_baseline(spec, given.baseline)
    added = given.model_dump(mode="json", exclude_unset=True)
    spec |= {key: added[key] for key in ("name", "system_prompt") if added.get(key) is not None}
    spec["models"] = added.get("models", {})
    spec["judges"] = spec.get("judges", {}) | added.get("judges", {})
    return spec


def apply_template(data: Mapping[str, Any], folder: Path) -> tuple[dict[str, Any], Path]:
    """Fill the template that a spec names. Return the spec, and where its paths start from."""
    supplied = dict(data)
    if not isinstance(name := supplied.pop("template"), str):
        raise InputError("`template` is the path of a template's file.")
    path = folder / Path(name).expanduser()
    if not isinstance(written := read_yaml(path), dict):
        raise InputError(f"{path} is not a template: it should be a YAML mapping with `datasets`.")
    template = validate(EvalTemplate, {"name": path.stem, **written}, str(path))
    spec = fill_template(template, supplied)
    for section in ("models", "judges"):
        for key in supplied.get(section, {}):
            model = spec[section][str(key)]
            # The run's own folders start from its spec, not from the template.
            for source in model.keys() & {"hosted", "base"}:
                if (own := model[source]) and ("*" in own or (folder / own).exists()):
                    model[source] = str(folder / Path(own).expanduser())
    return spec, path.parent


def _refuse_locked_settings(template: EvalTemplate, given: TemplateInputs) -> None:
    locked = [f"judges.{name}" for name in given.judges if name in template.judges]
    for section, models in (("models", given.models), ("judges", given.judges)):
        keys = {"generation", "system_prompt"} if section == "judges" else {"generation"}
        for name, model in models.items():
            body = model.extra_body.keys() & {*_SAMPLING_IN_BODY, *template.extra_body}
            locked += (f"{section}.{name}.{key}" for key in sorted(keys & model.model_fields_set))
            locked += (f"{section}.{name}.extra_body.{key}" for key in sorted(body))
    if locked:
        raise InputError(f"The template {template.name!r} locks `{locked[0]}`. Leave it out.")


def _values(template: EvalTemplate, given: Mapping[str, str]) -> dict[str, str]:
    for name in given:
        if name not in template.variables:
            hint = suggest(name, template.variables)
            raise InputError(f"The template {template.name!r} has no variable {name!r}. {hint}")
    values = {}
    for name, variable in template.variables.items():
        if (value := given.get(name, variable.default)) is None:
            raise InputError(
                f"The template {template.name!r} needs a value for the variable {name!r}. "
                f"{variable.description}".strip()
            )
        if variable.choices and value not in variable.choices:
            raise InputError(f"The variable {name!r} is one of: {', '.join(variable.choices)}.")
        values[name] = value
    return values


def _is_expanded(place: KeyPath) -> bool:
    """Whether the text is itself a template, filled later with each item's columns."""
    return place[0] == "datasets"


def _fill(values: Mapping[str, str], text: str, place: KeyPath) -> str:
    parts = _VARIABLE.split(text)
    names, filled = parts[1::2], parts[0]
    for name, after in zip(names, parts[2::2], strict=True):
        # With its neighbours, since half an opener could meet the other half.
        if _is_expanded(place) and _OPENER.search(filled[-1:] + values[name] + after[:1]):
            raise InputError(
                f"The value of {name!r} would be read as template syntax in {'.'.join(place)}. "
                "Write it without ${, {{, {% and {#."
            )
        filled += values[name] + after
    return filled


def _set_baseline(spec: dict[str, Any], baseline: str | None) -> None:
    pairs = [
        metric
        for dataset in spec["datasets"].values()
        for metric in dataset.get("metrics", {}).values()
        if metric["type"] == "judge_pair" and "baseline" not in metric
    ]
    if pairs and not baseline:
        raise InputError(f"The template {spec['name']!r} needs a `baseline`: one of the models.")
    if baseline and not pairs:
        raise InputError(f"The template {spec['name']!r} has no metric that takes a `baseline`.")
    for metric in pairs:
        metric["baseline"] = baseline


def _map_texts(value: Any, change: Callable[[str, KeyPath], str], place: KeyPath = ()) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(each, change, (*place, key)) for key, each in value.items()}
    if isinstance(value, list):
        return [_map_texts(each, change, place) for each in value]
    return change(value, place) if isinstance(value, str) else value
