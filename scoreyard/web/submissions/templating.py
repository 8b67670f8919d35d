"""Fills stored templates with the library's rules.

The library knows no registered names, so they pass through it as stand-ins. What comes out is a
sent spec again, and is checked like any other.
"""

from collections.abc import Mapping
from typing import Any

from scoreyard.spec.base import validate
from scoreyard.spec.eval_template import EvalTemplate, fill_template
from scoreyard.web.submissions.schemas import SentSpec, SentTemplate

_STAND_IN = "use"


def as_template(name: str, sent: SentTemplate) -> EvalTemplate:
    datasets = {}
    for key, dataset in sent.datasets.items():
        metrics = {n: {"type": _STAND_IN, **options} for n, options in dataset.metrics.items()}
        datasets[key] = {**dataset.given("use", "items"), "metrics": metrics}
    fixed = {**_hosting(sent.given(), "judges"), "name": name, "datasets": datasets}
    return validate(EvalTemplate, fixed, f"The template {name!r}")


def with_template(entry: Mapping[str, Any], sent: SentSpec) -> SentSpec:
    stored = SentTemplate.model_validate(entry["template"])
    supplied = _hosting(sent.given("template"), "models", "judges")
    spec = fill_template(as_template(entry["name"], stored), supplied)
    for model in [*spec["models"].values(), *spec["judges"].values()]:
        if "hosted" in model:
            model["use"] = model.pop("hosted")
    for name, dataset in spec["datasets"].items():
        dataset.update(use=stored.datasets[name].use, items=stored.datasets[name].items)
        for metric in dataset["metrics"].values():
            if metric["type"] == _STAND_IN:
                del metric["type"]
    return validate(SentSpec, spec, f"The run from the template {entry['name']!r}")


def _hosting(spec: dict[str, Any], *sections: str) -> dict[str, Any]:
    for section in sections:
        for name, model in spec.get(section, {}).items():
            used = model.pop("use", None) or name
            if model.get("column") is None:
                model["hosted"] = used
    return spec
