"""A whole spec, and how it is loaded from a file, a mapping or a template."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from scoreyard.core.errors import InputError, suggest
from scoreyard.spec.base import Section, read_yaml, validate
from scoreyard.spec.dataset import DatasetSpec
from scoreyard.spec.model import CallSettings, ModelSpec

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]


class StopWhen(Section):
    """Conditions for stopping early. The run ends as soon as either holds."""

    decided: bool | tuple[Name, Name] = False
    """True: every pair of models is told apart. Or the one pair that matters."""
    width: float | None = Field(None, gt=0, le=100)
    """Every model's interval is at most this many points wide."""


class Spec(CallSettings):
    """An evaluation: the models to evaluate, the datasets, and any judges."""

    name: Name = "evaluation"
    models: dict[Name, ModelSpec] = {}
    """The candidates. Leave out to score the data's own `output` column."""
    judges: dict[Name, ModelSpec] = {}
    datasets: dict[Name, DatasetSpec] = Field(min_length=1)
    budget: float | None = Field(None, gt=0)
    """The run stops, and can be continued, before its calls cost more than this."""
    stop_when: StopWhen | None = None
    workers: int | None = Field(None, ge=1)
    """Ray Data actors. Default: as many as the work can keep busy."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, judge in self.judges.items():
            if judge.column:
                raise ValueError(f"judges.{name}: a judge needs `hosted` or `base_url`")
            if (judge.generation.n or 1) > 1:
                raise ValueError(f"judges.{name}: `n` applies to candidates only")
        if not any(dataset.weight for dataset in self.datasets.values()):
            raise ValueError("at least one dataset needs a weight above 0")
        return self

    @model_validator(mode="after")
    def _check_stop_when(self) -> Self:
        if (rule := self.stop_when) is None:
            return self
        if not (rule.decided or rule.width):
            raise ValueError("stop_when: give `decided: true` or a `width`")
        pair = self.models if isinstance(rule.decided, bool) else rule.decided
        for name in pair:
            if name not in self.models:
                raise ValueError(f"stop_when: no model {name!r}. {suggest(name, self.models)}")
        if rule.decided and len(set(pair)) < 2 and not any(m.is_glob for m in self.models.values()):
            raise ValueError("stop_when: `decided` needs two models")
        return self


@dataclass(frozen=True)
class SpecSource:
    """A spec, with the place that its relative paths start from."""

    spec: Spec
    folder: Path
    path: Path | None = None


@dataclass(frozen=True)
class SpecOverrides:
    """What the command line's options add to a spec, or replace in it."""

    models: dict[str, Any]
    judges: dict[str, Any]
    datasets: dict[str, Any]
    metrics: dict[str, Any]
    supplied: dict[str, Any] = field(default_factory=dict)
    """For a template: `variables`, `baseline` and `system_prompt`."""


SpecLike = str | PathLike[str] | Mapping[str, Any] | SpecSource


def load_spec(given: SpecLike, changes: SpecOverrides | None = None) -> SpecSource:
    """Read a spec from a YAML or JSON file, or take it from a mapping."""
    if isinstance(given, SpecSource):
        return given
    if isinstance(given, Mapping) and "template" in given:
        return _from_template(given, changes, None)
    if isinstance(given, Mapping):
        return SpecSource(validate(Spec, _changed(given, changes), "The spec"), Path.cwd())
    path = Path(given).expanduser()
    data = read_yaml(path)
    if not isinstance(data, dict):
        raise InputError(
            f"{path} is not a spec: it should be a YAML mapping with `datasets`. "
            "To write one for a dataset, use `scoreyard init FILE`."
        )
    if "template" in data:
        return _from_template({"name": path.stem, **data}, changes, path.absolute())
    if "variables" in data:
        return _from_template({"template": path.name}, changes, path.absolute())
    spec = validate(Spec, _changed({"name": path.stem, **data}, changes), str(path))
    return SpecSource(spec, path.absolute().parent, path.absolute())


def _from_template(
    data: Mapping[str, Any], changes: SpecOverrides | None, path: Path | None
) -> SpecSource:
    from scoreyard.spec.eval_template import apply_template

    supplied = dict(data)
    if changes:
        added = {"judges": changes.judges, "datasets": changes.datasets or changes.metrics}
        for key, value in (added | changes.supplied).items():
            own = supplied.get(key)
            if value != {}:
                supplied[key] = own | value if isinstance(own, dict) else value
        supplied |= {"models": changes.models} if changes.models else {}
    filled, folder = apply_template(supplied, path.parent if path else Path.cwd())
    return SpecSource(validate(Spec, filled, str(path or "The spec")), folder, path)


def _changed(data: Mapping[str, Any], changes: SpecOverrides | None) -> Mapping[str, Any]:
    """Models replace the spec's. Judges and datasets are added, and metrics to every dataset."""
    if changes is None:
        return data
    if changes.supplied.keys() - {"system_prompt"}:
        raise InputError("--var and --baseline are for templates, which declare `variables`.")
    data = {**data, **changes.supplied, **({"models": changes.models} if changes.models else {})}
    try:
        data["judges"] = {**data.get("judges", {}), **changes.judges}
        data["datasets"] = {
            name: {**dataset, "metrics": {**dataset.get("metrics", {}), **changes.metrics}}
            for name, dataset in {**data.get("datasets", {}), **changes.datasets}.items()
        }
    except TypeError, AttributeError:
        pass  # The spec's shape is wrong, which validation explains better.
    return data
