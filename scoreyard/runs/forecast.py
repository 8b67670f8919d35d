"""A dry run: the calls, tokens and money that a plan has still to spend."""

from collections import Counter, defaultdict
from typing import Any

from scoreyard.core.records import Item, decode_item, decode_response
from scoreyard.core.results import ModelRole
from scoreyard.models.calling.tokens import estimate_tokens
from scoreyard.models.providers.base import Capability
from scoreyard.models.providers.registry import provider_class
from scoreyard.runs.commands import find_interrupted_run
from scoreyard.runs.driver.backlog import gather_work
from scoreyard.runs.plan.planner import PreparedRun
from scoreyard.runs.plan.reuse import ReuseFinder
from scoreyard.runs.protocol import WorkItem
from scoreyard.scoring.registry import traits
from scoreyard.solvers.base import Solver
from scoreyard.solvers.registry import build_solvers
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedModel
from scoreyard.store.database import Store
from scoreyard.store.queries.tallies import usual_output_tokens

_ANSWER_TOKENS, _VERDICT_TOKENS, _RUBRIC_TOKENS = 500, 150, 300


def forecast(store: Store, prepared: PreparedRun) -> dict[str, Any]:
    """Calls are exact but for retries and cascades. Tokens are estimates."""
    plan = prepared.plan
    continued = find_interrupted_run(store, plan)
    reuse, tally, reused = ReuseFinder(store, plan, continued), _Tally(store, plan), Counter[str]()
    if reuse.possible:
        reuse.index_sources()
    for place, dataset in enumerate(plan.datasets):
        solvers = build_solvers(plan.models, dataset)
        for rows in prepared.buffers[dataset.snapshot].batches():
            work = gather_work(store, continued, place, rows)
            for one in work:  # A run that goes on tries its failures again.
                for key in [key for key, body in one.responses.items() if body is None]:
                    del one.responses[key]
            if reuse.possible:
                found = reuse.fill(place, work)
                reused.update(responses=len(found.responses), scores=len(found.scores))
            for one in work:
                tally.add(dataset, solvers, one)
    sections: dict[str, dict[str, Any]] = {"candidate": {}, "judge": {}}
    for role, model in plan.participants():
        sums = tally.sums[role, model.name]
        figures = {name: sums[name] for name in ("calls", "input_tokens", "output_tokens")}
        cost = model.cost(sums["input_tokens"], sums["output_tokens"])
        sections[role][model.name] = {**figures, "cost": cost}
    entries = [entry for section in sections.values() for entry in section.values()]
    costs = [entry["cost"] for entry in entries if entry["cost"] is not None]
    return {
        "items": plan.total,
        "continues": continued and continued.id,
        "reused": {"responses": reused["responses"], "scores": reused["scores"]},
        "models": sections["candidate"],
        "judges": sections["judge"],
        "calls": sum(entry["calls"] for entry in entries),
        "cost": sum(costs) if costs else None,
    }


class _Tally:
    def __init__(self, store: Store, plan: Plan) -> None:
        self._plan, self._judges = plan, {judge.name: judge for judge in plan.judges}
        self.sums: defaultdict[tuple[ModelRole, str], Counter[str]] = defaultdict(Counter)
        self._usual = usual_output_tokens(store)

    def add(self, dataset: PlannedDataset, solvers: list[Solver], work: WorkItem) -> None:
        item = decode_item(work.item)
        shown = estimate_tokens(item.prompt + item.completion) + _RUBRIC_TOKENS
        for model, solver in enumerate(solvers):
            for sample in range(dataset.samples(model)):
                length = self._answer(solver, item, sample, work.responses.get((model, sample)))
                for place, metric in enumerate(dataset.metrics):
                    if work.scores.get((model, sample, place)) or metric.baseline == model:
                        continue
                    sides = 2 if traits(metric).pairwise else 1
                    for judge in map(self._judges.__getitem__, metric.judges * sides):
                        limit = judge.options.get("generation", {}).get("max_tokens")
                        terse = Capability.CONSTRAIN in provider_class(judge.provider).capabilities
                        guess = 0 if judge.embeds else 1 if terse else _VERDICT_TOKENS
                        written = self._written("judge", judge, limit, guess)
                        self._call("judge", judge, shown + sides * length, written)

    def _answer(self, solver: Solver, item: Item, sample: int, stored: str | None) -> int:
        """Count the calls for one response, and return its likely length."""
        if stored:
            return estimate_tokens(decode_response(stored).output)
        limit = solver.generation.samplings[sample].max_tokens
        usual = self._written("candidate", solver.model, limit, limit or _ANSWER_TOKENS)
        inputs, written = solver.estimate(item, sample, usual)
        for read in inputs:
            self._call("candidate", solver.model, read, written)
        return written

    def _written(self, role: ModelRole, model: PlannedModel, limit: int | None, guess: int) -> int:
        """Its average in earlier runs, if there were any."""
        usual = int(self._usual.get((role, model.identity), guess))
        return min(usual, model.output_limit(limit) or usual)

    def _call(self, role: ModelRole, model: PlannedModel, read: int, written: int) -> None:
        sums = self.sums[role, model.name]
        sums["calls"] += 1
        sums["input_tokens"] += read
        sums["output_tokens"] += written
