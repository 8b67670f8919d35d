"""What every provider is: one way of reaching a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, ClassVar

from scoreyard.core.keys import digest
from scoreyard.core.records import Request, Response, Sampling
from scoreyard.models.engines.base import Engine
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.plan import PlannedModel


class Capability(Enum):
    """What a provider can do. Planning checks each need against these, before any call."""

    GENERATE = auto()
    EMBED = auto()
    WEIGH = auto()
    """It can report the probability of each of a request's `choices`."""
    CONSTRAIN = auto()
    """It can hold a reply to a request's `choices`."""


@dataclass(frozen=True)
class ProviderContext:
    """What a process lends to the providers that it opens."""

    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By the name of the environment variable."""
    engines: Mapping[str, Engine] = field(default_factory=dict)
    """The hosted models that are loaded, by identity."""
    run: str = ""


class Provider:
    """The class plans a model, and an instance calls it, many times at once.

    A call that can't be answered raises ItemError, or one of `scoreyard.models.errors`. Retries,
    limits and deadlines are `ModelClient`'s work.
    """

    capabilities: ClassVar[frozenset[Capability]] = frozenset()
    identifying: ClassVar[frozenset[str]] = frozenset()
    """The settings that decide which model answers."""
    default_timeout: ClassVar[float] = 600
    finds_own_outages: ClassVar[bool] = False
    """Whether it stops the run by itself when every call would fail."""

    def __init__(self, model: PlannedModel, context: ProviderContext) -> None:
        self.model, self.spec = model, ModelSpec.model_validate(model.options)
        self.limit_key = f"{context.run} {model.name}"
        """Models with the same key share one cap and one per-minute limit."""

    @classmethod
    def plan(cls, name: str, spec: ModelSpec, folder: Path, embeds: bool) -> PlannedModel:
        """Resolve a spec's model without calling it. Its paths are relative to `folder`."""
        options = spec.model_dump(mode="json", exclude_defaults=True)
        return PlannedModel(name, options, cls.identity(options, embeds), True, embeds=embeds)

    @classmethod
    def identity(cls, options: Mapping[str, Any], embeds: bool, weights: str = "") -> str:
        """Return the digest under which the model's responses are reused."""
        settings = [(key, options[key]) for key in sorted(cls.identifying & options.keys())]
        return digest(weights, embeds, settings).hex()

    @classmethod
    def default_concurrency(cls, model: PlannedModel) -> int:
        """Return the calls to keep in flight where the spec sets no `max_concurrency`."""
        return 0

    @classmethod
    def describe(cls, model: PlannedModel) -> str:
        """Return what `scoreyard check` says of a model that has passed."""
        raise NotImplementedError

    async def check(self, sampling: Sampling, *, ask: bool) -> None:
        """Raise InputError if calls are sure to fail. With `ask`, this may cost one short call."""

    async def generate(self, request: Request) -> Response:
        """Return the model's reply."""
        raise NotImplementedError

    async def embed(self, texts: list[str]) -> list[list[float]]:
        """Return one vector for each text."""
        raise NotImplementedError

    async def close(self) -> None:
        """Let go of connections."""
