"""Previews a plan: takes a few items through it in this process, and stores nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.records import decode_item, encode
from scoreyard.core.results import ModelRole, ResultRows
from scoreyard.replies.reasoning import split_response
from scoreyard.runs.executors.local import run_locally
from scoreyard.runs.plan.planner import PreparedRun
from scoreyard.runs.plan.preflight import read_secrets
from scoreyard.runs.protocol import ResultBatch, Scope, Shard, ShardAttempt, WorkerJob, WorkItem
from scoreyard.solvers.registry import build_solvers
from scoreyard.spec.plan import Plan


@dataclass
class DatasetPreview:
    """The items chosen from one dataset, and their results as they would be stored."""

    dataset: int
    rows: list[Any]
    results: ResultRows = field(default_factory=ResultRows)


class _PreviewSink:
    def __init__(self, tried: list[DatasetPreview], work: list[list[WorkItem]]) -> None:
        self._tried, self._work = tried, work
        self.stop_reason: str | None = None

    async def fetch(self, shard: int) -> Shard | None:
        return Shard(ShardAttempt(shard, 1), self._tried[shard].dataset, self._work[shard], {})

    async def deliver(self, batch: ResultBatch) -> bool:
        for attempt, results in batch.results.items():
            self._tried[attempt.shard].results.responses += results.responses
            self._tried[attempt.shard].results.scores += results.scores
        self.stop_reason = self.stop_reason or batch.stop_reason
        return True

    async def announce(self, attempt: ShardAttempt, position: int) -> None:
        raise NotImplementedError("A preview's shards are never retried.")

    async def reserve(self, worker: str, amount: float | None) -> int | None:
        raise NotImplementedError("A preview has no budget.")


def choose_items(
    prepared: PreparedRun, count: int, dataset: str | None = None, numbers: Sequence[int] = ()
) -> list[DatasetPreview]:
    """Return each dataset's first `count` items, or those with the given numbers."""
    names = [planned.name for planned in prepared.plan.datasets]
    if dataset is not None and dataset not in names:
        raise InputError(f"There is no dataset {dataset!r}. {suggest(dataset, names)}")
    chosen = []
    for place, planned in enumerate(prepared.plan.datasets):
        if dataset in (None, planned.name):
            rows: list[Any] = []
            for batch in prepared.buffers[planned.snapshot].batches():
                rows += [row for row in batch if row[1] in numbers] if numbers else batch
                if not numbers and len(rows) >= count:
                    del rows[count:]
                    break
            if missing := set(numbers) - {row[1] for row in rows}:
                raise InputError(f"{planned.name} has no item {min(missing)}. They count from 0.")
            chosen.append(DatasetPreview(place, rows))
    return chosen


def sent_messages(plan: Plan, dataset: int, model: int, item: str) -> list[dict[str, Any]] | None:
    """Return the first request's messages for a stored item, or None if the model gets none."""
    request = build_solvers(plan.models, plan.datasets[dataset])[model].request(
        decode_item(item), 0
    )
    return [message.to_openai() for message in request.messages] if request else None


async def preview_items(
    plan: Plan,
    tried: list[DatasetPreview],
    output: str | None = None,
    hosted: dict[str, Any] | None = None,
    *,
    part: Literal["all", "calls", "rules"] = "all",
    resources: dict[Any, Any] | None = None,
) -> None:
    """Fill in `tried`. An `output` stands in for the first candidate's, and is all that is scored.

    `hosted` holds engines that are up already, by model identity. Others are loaded here.
    The `part` "calls" does what needs a model, and "rules" then does the rest, in any process.
    """
    plan = msgspec.structs.replace(plan, budget=None)
    metrics = [metric for each in tried for metric in plan.datasets[each.dataset].metrics]
    baselines = {metric.baseline for metric in metrics if metric.baseline is not None}
    models = range(len(plan.models))
    typed = None if output is None else next((m for m in models if m not in baselines), 0)
    scope = Scope(
        tuple(models if typed is None else sorted({typed, *baselines})), Scope.whole(plan).judges
    )
    called: set[tuple[ModelRole, str]] = {("judge", name) for m in metrics for name in m.judges}
    called |= {
        ("candidate", plan.models[m].name)
        for m in scope.models
        if m != typed and plan.models[m].is_called
    }
    work = [[WorkItem(row[0], row[4], {}, {}) for row in each.rows] for each in tried]
    if part != "all":
        for each, shard in zip(tried, work, strict=True):
            _leave_out_other_part(plan, each, shard, part == "calls")
    if part == "rules":
        called.clear()
    elif typed is not None:
        body = encode(split_response(output))
        for each, shard in zip(tried, work, strict=True):
            for one in shard:
                for sample in range(plan.datasets[each.dataset].samples(typed)):
                    one.responses[typed, sample] = body
                    place = each.dataset, one.position, typed, sample
                    each.results.responses.append((*place, None, False, None, None, body))
    job = WorkerJob(
        "preview", plan, scope, frozenset(called), {}, dict(hosted or {}), resources=resources
    )
    job.secrets = read_secrets(job.called_models())
    sink = _PreviewSink(tried, work)
    await run_locally(job, sink, (range(len(tried)), len(tried)))
    if sink.stop_reason:
        raise InputError(sink.stop_reason)


def _leave_out_other_part(
    plan: Plan, tried: DatasetPreview, shard: list[WorkItem], calling: bool
) -> None:
    dataset, by_position = plan.datasets[tried.dataset], {one.position: one for one in shard}
    for _, position, model, sample, *_, body in tried.results.responses:
        by_position[position].responses[model, sample] = body
    others = [
        (model, sample, place)
        for model in range(len(plan.models))
        for sample in range(dataset.samples(model))
        for place, metric in enumerate(dataset.metrics)
        if bool(metric.judges) != calling
    ]
    for one in shard:
        one.scores.update(dict.fromkeys(others, True))
