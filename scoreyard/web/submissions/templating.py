"""Fills stored templates with the library's rules.

The library knows no registered names, so they pass through it disguised as hosted models and as a
placeholder metric type. The result is a `SentSpec` again, and is checked like any other.
"""

from collections.abc import Mapping
from typing import Any

from scoreyard.spec.base import validate
from scoreyard.spec.eval_template import EvalTemplate, fill_template
from scoreyard.web.submissions.schemas import SentSpec, SentTemplate

_PLACEHOLDER_TYPE = "use"


def as_template(name: str, sent: SentTemplate) -> EvalTemplate:
    """Convert a sent template to the library's, which also validates it."""
    datasets = {}
    for key, dataset in sent.datasets.items():
        metrics = {
            n: {"type": _PLACEHOLDER_TYPE, **options} for n, options in dataset.metrics.items()
        }
        datasets[key] = {**dataset.given("use", "items"), "metrics": metrics}
    fixed = {**_mark_hosted(sent.given(), "judges"), "name": name, "datasets": datasets}
    return validate(EvalTemplate, fixed, f"The template {name!r}")


def with_template(entry: Mapping[str, Any], sent: SentSpec) -> SentSpec:
    """Return the spec that a stored template and a run's own settings make together."""
    stored = SentTemplate.model_validate(entry["template"])
    supplied = _mark_hosted(sent.given("template"), "models", "judges")
    spec = fill_template(as_template(entry["name"], stored), supplied)
    for model in [*spec["models"].values(), *spec["judges"].values()]:
        if "hosted" in model:
            model["use"] = model.pop("hosted")
    for name, dataset in spec["datasets"].items():
        dataset.update(use=stored.datasets[name].use, items=stored.datasets[name].items)
        for metric in dataset["metrics"].values():
            if metric["type"] == _PLACEHOLDER_TYPE:
                del metric["type"]
    return validate(SentSpec, spec, f"The run from the template {entry['name']!r}")


def _mark_hosted(spec: dict[str, Any], *sections: str) -> dict[str, Any]:
    for section in sections:
        for name, model in spec.get(section, {}).items():
            used = model.pop("use", None) or name
            if model.get("column") is None:
                model["hosted"] = used
    return spec
