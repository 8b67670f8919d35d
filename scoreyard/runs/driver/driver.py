"""The driver: hands out shards, and is the one writer of a run's results."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from scoreyard.cluster.logs import SEE_LOGS
from scoreyard.core.errors import RunStoppedError
from scoreyard.models.calling.budget import BudgetTracker
from scoreyard.models.providers.registry import concurrency
from scoreyard.runs.control import RunControl, RunObserver
from scoreyard.runs.driver.backlog import gather_work
from scoreyard.runs.protocol import ResultBatch, Scope, Shard, ShardAttempt
from scoreyard.spec.plan import Plan
from scoreyard.store.database import Store
from scoreyard.store.results import read_usages, record
from scoreyard.store.runs import Run
from scoreyard.store.snapshots import read_items

_SMALLEST_SHARD, _LARGEST_SHARD = 16, 256
_RESPONSES_A_SLOT, _FEWEST_RESPONSES, _MOST_RESPONSES = 32, 1024, 16384
_MOST_SHARDS_AT_ONCE = 256
_EARLY_STOP_OVERLAP = 16
_MOST_ATTEMPTS_WITHOUT_PROGRESS = 10


@dataclass
class _ShardState:
    scope: Scope
    dataset: int
    positions: Sequence[int]
    attempts: int = 0
    attempts_without_progress: int = 0
    crashes: Counter[int] = field(default_factory=Counter)


class Driver:
    """A run's `ResultSink`: cuts it into shards, grants budget and stores what workers send."""

    def __init__(
        self, store: Store, run: Run, plan: Plan, control: RunControl, observer: RunObserver
    ) -> None:
        self.store, self.run, self.plan = store, run, plan
        self.control, self.observer = control, observer
        self.open: set[int] = set()
        """The shards that a worker has fetched and not yet closed."""
        self.workers: set[str] = set()
        self._shards: list[_ShardState] = []
        self._budget = BudgetTracker(plan, read_usages(store, run))
        self.finding: str | None = None
        """Why `stop_when` is met. Shards up to the last one fetched are still finished."""
        self._last_fetched = -1
        self._early = None
        if plan.stop_when:
            from scoreyard.runs.driver.early_stop import EarlyStop

            self._early = EarlyStop(store, run, plan)

    def divide(self, scope: Scope, workers: int) -> tuple[range, int]:
        """Cut a scope into shards. Return their numbers, and how many a worker runs at once."""
        datasets = self.plan.datasets
        widths = [sum(map(dataset.samples, scope.models)) for dataset in datasets]
        sizes = [0 if dataset.command else dataset.size for dataset in datasets]
        total = sum(width * size for width, size in zip(widths, sizes, strict=True)) or 1
        responses = min(max(total // (8 * workers), _SMALLEST_SHARD), _LARGEST_SHARD)
        slots = sum(concurrency(self.plan.models[model]) for model in scope.models)
        slots += sum(concurrency(judge) for judge in self.plan.judges if judge.name in scope.judges)
        pieces: list[tuple[int, Sequence[int]]] = []
        if self._early:
            overlap = _EARLY_STOP_OVERLAP / workers
            first = math.ceil(2 * min(slots, _FEWEST_RESPONSES) / _EARLY_STOP_OVERLAP / max(widths))
            pieces = self._early.pieces(max(first, 1), max(_LARGEST_SHARD // max(widths), 1))
        else:
            for place, (width, size) in enumerate(zip(widths, sizes, strict=True)):
                step, positions = max(1, responses // width), range(size)
                pieces += ((place, positions[n : n + step]) for n in positions[::step])
            # A shard stays open until its slowest item ends, so it takes many to keep slots full.
            wanted = min(max(_RESPONSES_A_SLOT * slots, _FEWEST_RESPONSES), _MOST_RESPONSES)
            overlap = min(wanted * len(pieces) / total, len(pieces) / workers, _MOST_SHARDS_AT_ONCE)
        return self._add_shards(scope, pieces), math.ceil(overlap)

    def command_shards(self, scope: Scope) -> range:
        """Return one shard for each outside harness, which `divide` leaves out."""
        datasets = enumerate(self.plan.datasets)
        return self._add_shards(
            scope, [(n, range(1)) for n, dataset in datasets if dataset.command]
        )

    def _add_shards(self, scope: Scope, pieces: list[tuple[int, Sequence[int]]]) -> range:
        self._shards += (_ShardState(scope, *piece) for piece in pieces)
        return range(len(self._shards) - len(pieces), len(self._shards))

    async def fetch(self, shard: int) -> Shard | None:
        piece = self._shards[shard]
        piece.attempts += 1
        piece.attempts_without_progress += 1
        self.open.discard(shard)
        if piece.attempts_without_progress > _MOST_ATTEMPTS_WITHOUT_PROGRESS:
            self.control.stop(f"Workers keep dying before they finish anything. {SEE_LOGS}")
        if self.control.reason or (self.finding and shard > self._last_fetched):
            return None
        self._last_fetched = max(self._last_fetched, shard)
        dataset = self.plan.datasets[piece.dataset]
        try:
            rows = read_items(self.store, dataset.snapshot, piece.positions)
            work = gather_work(self.store, self.run, piece.dataset, rows)
        except RunStoppedError as error:
            self.control.stop(str(error))
            return None
        metrics = piece.scope.metrics(dataset)
        work = [
            one
            for one in work
            if not one.responses or list(piece.scope.unfinished(dataset, metrics, one))
        ]
        if not work:
            return None
        self.open.add(shard)
        return Shard(ShardAttempt(shard, piece.attempts), piece.dataset, work, dict(piece.crashes))

    async def deliver(self, batch: ResultBatch) -> bool:
        self.workers.add(batch.worker)
        self._budget.settle(batch.worker, batch.settled, batch.usages)
        # A worker that was given up for dead may still report, on items that another now has.
        current = {t: results for t, results in batch.results.items() if self._is_current(t)}
        for attempt in current:
            self._shards[attempt.shard].attempts_without_progress = 0
        self.open -= {attempt.shard for attempt in batch.closed if self._is_current(attempt)}
        if batch.stop_reason:
            self.control.stop(batch.stop_reason)
        if current or batch.usages:
            try:
                record(self.store, self.run, list(current.values()), batch.usages)
                self.finding = self.finding or (self._early.finding() if self._early else None)
            except RunStoppedError as error:
                self.control.stop(str(error))
        self.observer.progress(self.run)
        return self.control.reason is None

    async def announce(self, attempt: ShardAttempt, position: int) -> None:
        self._shards[attempt.shard].crashes[position] += 1
        for shard in self.open:
            self._shards[shard].attempts_without_progress = 0

    async def reserve(self, worker: str, amount: float | None) -> int | None:
        return self._budget.reserve(worker, amount)

    def _is_current(self, attempt: ShardAttempt) -> bool:
        return self._shards[attempt.shard].attempts == attempt.number
