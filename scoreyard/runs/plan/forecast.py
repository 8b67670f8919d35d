"""A dry run: the calls, tokens and money that a plan has still to spend."""

from collections import Counter, defaultdict
from typing import Any

import sqlalchemy as sql

from scoreyard.core.records import Item, decode_item, decode_response
from scoreyard.models.calling.tokens import estimate_request, estimate_tokens
from scoreyard.runs.commands import find_interrupted_run
from scoreyard.runs.driver.backlog import gather_work
from scoreyard.runs.plan.planner import PreparedRun
from scoreyard.runs.plan.reuse import ReuseFinder
from scoreyard.runs.protocol import WorkItem
from scoreyard.solvers.requests import build_request, held_response
from scoreyard.spec.plan import ModelRole, Plan, PlannedDataset, PlannedModel
from scoreyard.store.database import Store
from scoreyard.store.schema import participants

_ANSWER_TOKENS, _VERDICT_TOKENS, _RUBRIC_TOKENS = 500, 150, 300


def forecast(store: Store, prepared: PreparedRun) -> dict[str, Any]:
    """Calls are exact but for retries and cascades. Tokens are estimates."""
    plan = prepared.plan
    twin = find_interrupted_run(store, plan)
    reuse, tally, reused = ReuseFinder(store, plan, twin), _Tally(store, plan), Counter[str]()
    if reuse.possible:
        reuse.file_sources()
    for place, dataset in enumerate(plan.datasets):
        for rows in prepared.buffers[dataset.snapshot].batches():
            work = gather_work(store, twin, place, rows)
            for one in work:  # A run that goes on tries its failures again.
                for key in [key for key, body in one.responses.items() if body is None]:
                    del one.responses[key]
            if reuse.possible:
                found = reuse.fill(place, work)
                reused.update(responses=len(found.responses), scores=len(found.scores))
            for one in work:
                tally.add(dataset, one)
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
        "continues": twin and twin.id,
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
        used = sql.func.sum(participants.c.output_tokens), sql.func.sum(participants.c.calls)
        who = participants.c.role, participants.c.identity
        query = sql.select(*who, *used).where(participants.c.calls > 0).group_by(*who)
        self._usual = {
            (role, key): round(tokens / calls) for role, key, tokens, calls in store.rows(query)
        }

    def add(self, dataset: PlannedDataset, work: WorkItem) -> None:
        item = decode_item(work.item)
        shown = estimate_tokens(item.prompt + item.completion) + _RUBRIC_TOKENS
        for model, asking in enumerate(dataset.askings):
            for sample in range(len(asking.samplings)):
                length = self._answer(dataset, model, sample, item, work)
                for place, metric in enumerate(dataset.metrics):
                    if work.scores.get((model, sample, place)) or metric.baseline == model:
                        continue
                    sides = 2 if metric.options["type"] == "judge_pair" else 1
                    for judge in map(self._judges.__getitem__, metric.judges * sides):
                        limit = judge.options.get("generation", {}).get("max_tokens")
                        guess = 0 if judge.embeds else 1 if judge.hosted else _VERDICT_TOKENS
                        written = self._written("judge", judge, limit, guess)
                        self._call("judge", judge, shown + sides * length, written)

    def _answer(
        self, dataset: PlannedDataset, place: int, sample: int, item: Item, work: WorkItem
    ) -> int:
        """Count the calls for one response, and return its likely length."""
        model, asking = self._plan.models[place], dataset.askings[place]
        if body := work.responses.get((place, sample)):
            return estimate_tokens(decode_response(body).output)
        if not model.answers:
            return 0 if item.failure else estimate_tokens(held_response(model, item).output)
        request = build_request(model, asking, item, sample)
        limit = 1 if request.weigh else request.sampling.max_tokens
        read, written = (
            estimate_request(request),
            self._written("candidate", model, limit, limit or _ANSWER_TOKENS),
        )
        self._call("candidate", model, read, written)
        for followup in item.followups:
            read += written + estimate_tokens(followup)
            self._call("candidate", model, read, written)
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
