"""What passes between the driver and its workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from scoreyard.core.results import ModelRole, ResultRows, Usages
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedModel


class WorkItem(NamedTuple):
    """One item, with what is stored for it already."""

    position: int
    item: str
    responses: dict[tuple[int, int], str | None]
    """By model and sample. None: the call failed."""
    scores: dict[tuple[int, int, int], bool]
    """By model, sample and metric. False: it stayed unscored."""


@dataclass(frozen=True)
class Scope:
    """The candidates and judges that one pass over the data uses. Not all may be loaded at once."""

    models: tuple[int, ...]
    judges: frozenset[str]

    @classmethod
    def whole(cls, plan: Plan) -> Scope:
        return cls(tuple(range(len(plan.models))), frozenset(judge.name for judge in plan.judges))

    def metrics(self, dataset: PlannedDataset) -> list[int]:
        """Return the places of the metrics whose judges and baseline are all in this scope."""
        return [
            place
            for place, metric in enumerate(dataset.metrics)
            if self.judges.issuperset(metric.judges) and metric.baseline in (None, *self.models)
        ]

    def unfinished(
        self, dataset: PlannedDataset, metrics: list[int], work: WorkItem
    ) -> Iterator[int]:
        """Yield the models that lack a response or one of these metrics' scores."""
        for model in self.models:
            for sample in range(dataset.samples(model)):
                if (model, sample) not in work.responses or any(
                    (model, sample, metric) not in work.scores for metric in metrics
                ):
                    yield model
                    break


@dataclass
class WorkerJob:
    """All that a worker needs. It holds secrets, so it is fetched, never put in Ray's options."""

    run: str
    plan: Plan
    scope: Scope
    called: frozenset[tuple[ModelRole, str]]
    """The models with calls left to make. The others are neither started nor reached."""
    secrets: dict[str, str] = field(repr=False)
    hosted: dict[str, Any] = field(default_factory=dict)
    """By model identity: a loaded engine, or on Ray a Serve handle."""
    note: Callable[[str], None] | None = None
    """Shows a harness's log. Set only for the worker in the driver's process."""
    resources: dict[Any, Any] | None = None
    """Metrics' pools, if the caller keeps them warm from one job to the next."""

    def called_models(self) -> list[PlannedModel]:
        return [
            model for role, model in self.plan.participants() if (role, model.name) in self.called
        ]


class ShardAttempt(NamedTuple):
    """One attempt at one shard. The driver takes results for the newest attempt only."""

    shard: int
    number: int


@dataclass
class Shard:
    """Some of a dataset's items, as one worker gets them."""

    attempt: ShardAttempt
    dataset: int
    work: list[WorkItem]
    crashes: dict[int, int]
    """By position: how often a worker died after announcing the item."""


@dataclass
class ResultBatch:
    """All that a worker has to report since its last batch."""

    worker: str
    results: dict[ShardAttempt, ResultRows]
    usages: Usages
    closed: list[ShardAttempt]
    settled: list[int]
    """Reservations whose calls have ended. What they cost is in `usages`."""
    stop_reason: str | None


class ResultSink(Protocol):
    """The driver, as a worker sees it."""

    async def fetch(self, shard: int) -> Shard | None:
        """Return what is left of a shard, or None if there is nothing to do."""

    async def deliver(self, batch: ResultBatch) -> bool:
        """Return whether to go on."""

    async def announce(self, attempt: ShardAttempt, position: int) -> None:
        """Record that an item starts, so that a crash of its worker can be traced to it."""

    async def reserve(self, worker: str, amount: float | None) -> int | None:
        """Return a reservation, or None if the calls in flight must end first."""
