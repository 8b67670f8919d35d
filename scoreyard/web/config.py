"""The operator's settings: what users of the service may name, and how much they may ask for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from scoreyard.core.errors import at
from scoreyard.scoring.registry import build_metric
from scoreyard.spec.base import Section, read_yaml, validate
from scoreyard.spec.dataset import DatasetSpec
from scoreyard.spec.metric import MetricSpec
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.run import Name

CONFIG_VARIABLE = "SCOREYARD_CONFIG"


class Limits(Section):
    """How much size, time and memory the service allows its users' requests."""

    body_mb: float = Field(4, gt=0)
    upload_mb: float = Field(256, gt=0)
    queued_runs: int = Field(100, ge=1)
    """Submitted runs that have not ended."""
    concurrent_runs: int = Field(2, ge=1)
    requests: int = Field(256, ge=1)
    """On-demand evaluations, uploads, submissions and chats under way at once."""
    responses: int = Field(200, ge=1)
    """In one on-demand evaluation: items x models x samples."""
    scoring_seconds: float = Field(30, gt=0)
    """For the rule metrics of one on-demand evaluation."""
    answer_seconds: float = Field(600, gt=0)
    """For a chat, or an on-demand evaluation that calls a model, which may have to load first."""
    planning_seconds: float = Field(600, gt=0)
    """For reading and checking a whole dataset."""
    memory_mb: int = Field(4096, ge=256)
    """For each process that reads users' files and specs."""


class Config(Section):
    """The service's config file: the registered models, metrics and datasets, and the limits."""

    models: dict[Name, ModelSpec] = {}
    """Each can be a candidate or a judge."""
    embedders: dict[Name, ModelSpec] = {}
    """Embedding models, for `cosine`."""
    metrics: dict[Name, MetricSpec] = {}
    datasets: dict[Name, DatasetSpec] = {}
    idle_seconds: float = Field(900, gt=0)
    """A hosted model that has had no request for this long gives its GPUs back."""
    hosts: list[str] = []
    """Domain names under which browsers reach the service."""
    limits: Limits = Limits()
    folder: Path = Field(default_factory=Path.cwd)
    """Where relative paths start."""

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        for name, model in [*self.models.items(), *self.embedders.items()]:
            if model.column:
                raise ValueError(f"{name}: a registered model needs `hosted` or `base_url`")
            if name in self.models and name in self.embedders:
                raise ValueError(f"{name} is among both `models` and `embedders`")
            if model.base_url and not model.model:
                model.model = name  # A spec may give it a name of its own.
        return self


def load_config(given: Path | Mapping[str, Any] | None = None) -> Config:
    """Read a file or take a mapping. With neither, read the file that SCOREYARD_CONFIG names."""
    if given is None and (named := os.environ.get(CONFIG_VARIABLE)):
        given = Path(named)
    if isinstance(given, Path):
        config = validate(Config, read_yaml(given) or {}, str(given))
        inside = config.folder if "folder" in config.model_fields_set else ""
        config.folder = given.absolute().parent / inside
    else:
        config = validate(Config, given or {}, "The service's config")
    for name, metric in config.metrics.items():
        with at(f"metrics.{name}"):
            build_metric(metric.model_dump(exclude_unset=True))
    return config
