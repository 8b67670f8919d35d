"""The JSON Schema of a spec, for editors. It is here because only scoring knows each metric."""

from typing import Any

from pydantic.json_schema import models_json_schema

from scoreyard.scoring.registry import metric_class, metric_types
from scoreyard.spec.base import Section
from scoreyard.spec.run import Spec


def spec_schema() -> dict[str, Any]:
    """Return the JSON Schema of a spec, with the options of every metric type."""
    classes = {name: metric_class(name) for name in metric_types()}
    sections: list[type[Section]] = [Spec, *classes.values()]
    references, whole = models_json_schema([(section, "validation") for section in sections])
    definitions = whole["$defs"]
    definitions["MetricSpec"]["properties"]["type"]["examples"] = list(classes)
    definitions["MetricSpec"]["allOf"] = [
        {"if": {"properties": {"type": {"const": name}}}, "then": references[section, "validation"]}
        for name, section in classes.items()
    ]
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **definitions.pop("Spec"), "$defs": definitions}
