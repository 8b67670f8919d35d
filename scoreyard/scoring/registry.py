"""Finds a metric's class from its `type`."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from scoreyard.core.errors import InputError, suggest
from scoreyard.scoring import metrics
from scoreyard.scoring.metric import Metric
from scoreyard.scoring.user_code import ENTRY_POINTS
from scoreyard.spec.base import validate


@cache
def metric_types() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(metrics.__path__))


def metric_class(type_name: str) -> type[Metric]:
    """An installed entry point's name stands for the `python` metric that calls it."""
    if type_name not in metric_types():
        from importlib.metadata import entry_points

        installed = sorted(entry_points(group=ENTRY_POINTS).names)
        if type_name not in installed:
            hint = suggest(type_name, [*metric_types(), *installed])
            raise InputError(f"unknown metric type {type_name!r}. {hint}")
        type_name = "python"
    module = import_module(f"{metrics.__name__}.{type_name}")
    return next(
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Metric)
        and value.model_fields["type"].default == type_name
    )


def build_metric(options: Mapping[str, Any]) -> Metric:
    """Build a metric from a spec's options, or from `dump_metric` of a settled one."""
    type_name = str(options.get("type"))
    section = metric_class(type_name)
    if type_name not in metric_types():
        options = {**options, "type": "python", "entry_point": type_name}
    return validate(section, options, type_name)


def dump_metric(metric: Metric) -> dict[str, Any]:
    return metric.model_dump(mode="json", by_alias=True)
