"""A metric, as written in a spec. Each type checks its own options: see `scoreyard.scoring`."""

from pydantic import ConfigDict, Field

from scoreyard.spec.base import Section


class MetricSpec(Section):
    """One metric of a dataset: its type, its weight, and that type's own options."""

    model_config = ConfigDict(extra="allow")

    type: str
    weight: float = Field(1.0, ge=0)
    """Its share of the dataset's score. 0 reports the metric without counting it."""
    threshold: float | None = None
    """A response passes at this value or above, on the metric's own scale."""
