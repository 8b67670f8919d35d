"""Finds a metric's class from its `type`."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.plugins import module_names, plugin_classes
from scoreyard.scoring import metrics
from scoreyard.scoring.metric import Metric
from scoreyard.scoring.user_code import ENTRY_POINTS
from scoreyard.spec.base import validate
from scoreyard.spec.plan import PlannedMetric


def metric_types() -> list[str]:
    """Return the built-in types."""
    return module_names(metrics.__name__)


def metric_class(type_name: str) -> type[Metric]:
    """Return a type's class. An installed entry point's name stands for the `python` metric."""
    if type_name not in metric_types():
        from importlib.metadata import entry_points

        installed = sorted(entry_points(group=ENTRY_POINTS).names)
        if type_name not in installed:
            hint = suggest(type_name, [*metric_types(), *installed])
            raise InputError(f"unknown metric type {type_name!r}. {hint}")
        type_name = "python"
    return _built_in_class(type_name)


@cache
def _built_in_class(type_name: str) -> type[Metric]:
    return plugin_classes(metrics.__name__, Metric, type_name)[0]


def traits(metric: PlannedMetric) -> type[Metric]:
    """Return a planned metric's class, for its traits."""
    return metric_class(metric.options["type"])


def http_options(type_name: str) -> frozenset[str] | None:
    """Return the options that a type takes over HTTP, or None if it is refused there."""
    return metric_class(type_name).http_options if type_name in metric_types() else None


def http_metrics() -> dict[str, frozenset[str]]:
    """Return all the types that can be used over HTTP, each with its options."""
    return {name: found for name in metric_types() if (found := http_options(name)) is not None}


def build_metric(options: Mapping[str, Any]) -> Metric:
    """Build a metric from a spec's options, or from `dump_metric` of a finalized one."""
    type_name = str(options.get("type"))
    section = metric_class(type_name)
    if type_name not in metric_types():
        options = {**options, "type": "python", "entry_point": type_name}
    return validate(section, options, type_name)


def dump_metric(metric: Metric) -> dict[str, Any]:
    """Return a metric's options as they are stored in a plan."""
    return metric.model_dump(mode="json", by_alias=True)
