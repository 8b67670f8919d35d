"""A spec, resolved: all that is needed to run, continue or report it, and no secret.

It is stored with the run as JSON. Add fields, with defaults; never rename one.
Results refer to models, datasets and metrics by their places in these lists.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from scoreyard.core.keys import digest
from scoreyard.core.records import Sampling
from scoreyard.core.results import ModelRole
from scoreyard.spec.model import provider_name


class PlannedModel(msgspec.Struct, omit_defaults=True):
    """A candidate or a judge, with the identity under which its results are reused."""

    name: str
    options: dict[str, Any]
    """Its `ModelSpec`, with the run's settings applied. Empty for the data's own outputs."""
    identity: str
    """A digest of what answers: the weights, or the endpoint and its model."""
    pinned: bool
    """Whether the same identity is sure to mean the same model tomorrow."""
    weights: str = ""
    """A hosted model's commit on the hub, or the digest of its folder."""
    embeds: bool = False
    base_weights: str = ""
    """For an adapter, the same of its base."""

    @property
    def provider(self) -> str:
        """The name of the provider that reaches it."""
        return provider_name(self.options)

    @property
    def hosted(self) -> bool:
        """Whether Scoreyard has to load it somewhere."""
        return self.provider == "hosted"

    @property
    def is_called(self) -> bool:
        """Whether it is called, unlike outputs that the data holds."""
        return self.provider != "stored"

    def output_limit(self, max_tokens: int | None) -> int | None:
        """The limit that is really sent, since `extra_body` can replace it."""
        sent = {"max_tokens": max_tokens, **self.options.get("extra_body", {})}
        limits = map(sent.get, ("max_tokens", "max_completion_tokens"))
        return max((limit for limit in limits if isinstance(limit, int)), default=None)

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        """None if it has no price."""
        if (price := self.options.get("price")) is None:
            return None
        millions = input_tokens * price.get("input", 0) + output_tokens * price.get("output", 0)
        return float(millions / 1e6)


class PlannedMetric(msgspec.Struct, omit_defaults=True):
    """A metric on one dataset, with every option filled in."""

    name: str
    options: dict[str, Any]
    """The finalized metric, as `build_metric` takes it."""
    identity: str
    """A digest of its definition and its judges."""
    pinned: bool
    scale: tuple[float, float]
    weight: float
    threshold: float | None = None
    pass_at: int | None = None
    """The k of pass@k in plans that were stored before `reduce`."""
    judges: list[str] = []
    baseline: int | None = None
    cpu_bound: bool = msgspec.field(default=False, name="heavy")
    by_people: bool = False
    runs_code: bool = False
    """Its scores are never reused: a user's code can import, read or call anything."""
    reduce: str = "mean"
    """How an item's samples become one value."""
    code: str = ""
    """A digest of the code that makes its scores. Unlike `identity`, it only limits reuse."""
    mixed_code: bool = False
    """Whether the run also holds scores that other code made."""

    @property
    def reuse_identity(self) -> str:
        """What stands for the metric in its scores' keys."""
        return self.identity + self.code

    def __post_init__(self) -> None:
        if self.pass_at:
            self.reduce = f"pass@{self.pass_at}"


class PlannedGeneration(msgspec.Struct, omit_defaults=True):
    """How one candidate is asked one dataset's items."""

    samplings: list[Sampling]
    """One for each sample."""
    likelihood: bool = False
    solver: str = ""
    """Its solver's identity."""


class PlannedDataset(msgspec.Struct, omit_defaults=True):
    """A dataset with its metrics, and how each candidate is asked its items."""

    name: str
    snapshot: str
    """The digest of its items, under which they are stored."""
    size: int
    weight: float
    metrics: list[PlannedMetric]
    generations: list[PlannedGeneration] = msgspec.field(name="askings")
    """One for each candidate."""
    limit: int | None = None
    """Set if the items are a sample of the dataset."""
    about: dict[str, str] = {}
    command: dict[str, Any] | None = None
    """An outside harness's `Command`. Its one item stands for the whole of it."""
    pinned: bool = True
    """Whether the same item is sure to mean the same work tomorrow."""

    def samples(self, model: int) -> int:
        """Return how many responses a candidate gives to each item."""
        return len(self.generations[model].samplings)

    @property
    def responses_an_item(self) -> int:
        return sum(len(each.samplings) for each in self.generations)


class Plan(msgspec.Struct, omit_defaults=True):
    """Everything that a run does."""

    name: str
    models: list[PlannedModel]
    judges: list[PlannedModel]
    datasets: list[PlannedDataset]
    spec_path: str | None = None
    budget: float | None = None
    workers: int | None = None
    stop_when: dict[str, Any] | None = None
    stopped_early: bool = False
    retried: bool = False
    """It had reached its end once, so the same spec starts a new run."""
    fresh: bool = False
    reuse: str | None = None
    """The run whose results may be reused even where nothing is pinned."""
    rescoring: bool = False
    """No candidate is called: a response that `reuse` lacks stays failed."""
    parser_code: str = ""
    """A digest of the code that read the outputs which the data holds."""

    @property
    def total(self) -> int:
        """The items of all datasets, counted once for each candidate."""
        return len(self.models) * sum(dataset.size for dataset in self.datasets)

    @property
    def cpu_bound_scores(self) -> int:
        """How many of its scores take real CPU time."""
        return sum(
            dataset.size * dataset.responses_an_item * sum(m.cpu_bound for m in dataset.metrics)
            for dataset in self.datasets
        )

    def participants(self) -> Iterator[tuple[ModelRole, PlannedModel]]:
        """Yield the candidates and then the judges, each with its role."""
        for model in self.models:
            yield "candidate", model
        for judge in self.judges:
            yield "judge", judge

    def fingerprint(self) -> str:
        """Equal for two plans when one can continue the other. Caps and weights may differ."""
        models = [(m.name, m.identity, m.options.get("system_prompt")) for m in self.models]
        datasets = [
            (d.name, d.snapshot, d.generations, [(m.name, m.identity) for m in d.metrics])
            for d in self.datasets
        ]
        return digest(self.name, models, datasets, self.rescoring and self.reuse).hex()
