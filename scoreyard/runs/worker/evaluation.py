"""Takes one item through its models and metrics. Each result is handed on as soon as it exists."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, Literal

from scoreyard.core.concurrency import together
from scoreyard.core.errors import ItemError, RunStoppedError
from scoreyard.core.keys import score_key
from scoreyard.core.records import Item, Response, Score, decode_item, decode_response
from scoreyard.core.results import ResponseId, ResultRows
from scoreyard.runs.protocol import Scope, WorkItem
from scoreyard.scoring.metric import AwaitingLabelError, Metric
from scoreyard.scoring.services import Services
from scoreyard.solvers.base import Solver, SolverContext
from scoreyard.spec.plan import Plan, PlannedDataset

Answer = tuple[Response, str] | str
"""A response and its stored form, or why there is none."""

_FAILED_EARLIER = "the model's call failed"


@dataclass
class ShardContext:
    """What all the items of one shard share."""

    plan: Plan
    scope: Scope
    place: int
    dataset: PlannedDataset
    metrics: dict[int, Metric]
    solvers: list[Solver]
    solving: list[SolverContext]
    """Like `solvers`, one for each candidate."""
    services: Services
    results: Callable[[], ResultRows]

    def __post_init__(self) -> None:
        planned = self.dataset.metrics
        waits = [m for m in self.metrics if planned[m].judges or planned[m].baseline is not None]
        self.judged, self.ruled = waits, [m for m in self.metrics if m not in waits]


def _each[T](
    work: Callable[[T], Coroutine[Any, Any, None]], things: Sequence[T]
) -> Coroutine[Any, Any, None]:
    """As `together`, but one alone, which is usual, is spared the cost of a task."""
    return work(things[0]) if len(things) == 1 else _several(work, things)


async def _several[T](work: Callable[[T], Coroutine[Any, Any, None]], things: Sequence[T]) -> None:
    await together(list(map(work, things)))


def describe(error: Exception) -> str:
    """Return the reason to store for a response or score that failed."""
    return str(error) if isinstance(error, ItemError) else f"{type(error).__name__}: {error}"


class ItemEvaluator:
    """Gets the responses and scores that one item still lacks."""

    __slots__ = ("_baselines", "_context", "_item", "_refusal", "_work")

    def __init__(self, context: ShardContext, work: WorkItem, refusal: str | None = None) -> None:
        """With a `refusal`, all that is missing fails for that reason, and nothing is run."""
        self._context, self._work, self._refusal = context, work, refusal
        self._item = Item() if refusal else decode_item(work.item)
        self._baselines: dict[tuple[int, int], asyncio.Future[Answer]] = {}

    def run(self) -> Coroutine[Any, Any, None]:
        context, work = self._context, self._work
        if not work.responses:
            return _each(self._evaluate, context.scope.models)
        unfinished = context.scope.unfinished(context.dataset, list(context.metrics), work)
        return _each(self._evaluate, list(unfinished))

    async def _evaluate(self, model: int) -> None:
        context, work = self._context, self._work
        samples = range(context.dataset.samples(model))
        await _each(
            self._sample, [ResponseId(context.place, work.position, model, n) for n in samples]
        )
        metrics = range(len(context.dataset.metrics))
        outcomes = set(map(work.scores.get, product((model,), samples, metrics)))
        if None not in outcomes:
            outcome: Literal["done", "failed"] = "failed" if False in outcomes else "done"
            context.results().ended[context.plan.models[model].name, outcome] += 1

    async def _sample(self, place: ResponseId) -> None:
        _, _, model, sample = place
        answer = self._stored(model, sample) or await self._answer(place)
        if self._baselines and (waiting := self._baselines.get((model, sample))):
            waiting.set_result(answer)
        context, scored = self._context, self._work.scores
        # Other items keep the cores busy, so only the waits for models are worth overlapping.
        for metric in context.ruled:
            if (model, sample, metric) not in scored:
                await self._score(place, answer, metric)
        if context.judged:
            missing = [metric for metric in context.judged if (model, sample, metric) not in scored]
            await _each(partial(self._score, place, answer), missing)

    def _stored(self, model: int, sample: int) -> Answer | None:
        if (model, sample) not in self._work.responses:
            return None
        body = self._work.responses[model, sample]
        return _FAILED_EARLIER if body is None else (decode_response(body), body)

    async def _answer(self, place: ResponseId) -> Answer:
        context, stored, item = self._context, self._work.responses, self._item
        answer: Answer
        solver = context.solvers[place.model]
        try:
            if self._refusal:
                raise ItemError(self._refusal)
            response, seconds = await solver.solve(item, place.sample, context.solving[place.model])
            key = solver.key(item, place.sample)
            body = context.results().add_response(place, key, response, seconds)
            answer, stored[place.model, place.sample] = (response, body), body
        except RunStoppedError:
            raise
        except Exception as error:
            answer, stored[place.model, place.sample] = describe(error), None
            context.results().add_failure(place, describe(error))
        samples = len(solver.generation.samplings)
        if samples == 1 or all((place.model, n) in stored for n in range(samples)):
            context.results().inferred += 1
        return answer

    async def _score(self, place: ResponseId, answer: Answer, metric: int) -> None:
        context = self._context
        try:
            if self._refusal or isinstance(answer, str):
                raise ItemError(self._refusal or f"no response: {answer}")
            score, key = await self._measure(place, metric, *answer)
            context.results().add_score(place, metric, key, score)
        except RunStoppedError:
            raise
        except AwaitingLabelError:
            return
        except Exception as error:
            score = Score(error=describe(error))
            context.results().add_score(place, metric, None, score)
        self._work.scores[place.model, place.sample, metric] = score.value is not None

    async def _measure(
        self, place: ResponseId, metric: int, response: Response, body: str
    ) -> tuple[Score, bytes]:
        context = self._context
        planned, services, compared = context.dataset.metrics[metric], context.services, None
        if planned.baseline is not None:
            baseline = await self._baseline(planned.baseline, place.sample)
            if isinstance(baseline, str):
                raise ItemError(f"the baseline has no response: {baseline}")

            async def baseline_response(_: str) -> Response:
                return baseline[0]

            services = services.comparing(context.plan.models[place.model].name, baseline_response)
            compared = "" if planned.baseline == place.model else baseline[1]
        score = await context.metrics[metric].score(self._item, response, services)
        low, high = planned.scale
        if score.value is not None and not low <= score.value <= high:
            raise ItemError(f"the value {score.value} is outside {low:g}..{high:g}")
        return score, score_key(planned.reuse_identity, self._work.item, body, compared)

    async def _baseline(self, model: int, sample: int) -> Answer:
        sample %= self._context.dataset.samples(model)
        if stored := self._stored(model, sample):
            return stored
        return await asyncio.shield(self._baselines.setdefault((model, sample), asyncio.Future()))
