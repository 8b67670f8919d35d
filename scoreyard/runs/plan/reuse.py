"""Takes from earlier runs the results whose content says that they would come out the same."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from scoreyard.core.keys import digest, score_key
from scoreyard.core.records import decode_item
from scoreyard.core.results import ResponseId, ResultRows
from scoreyard.runs.protocol import WorkItem
from scoreyard.solvers.registry import build_solvers
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedMetric
from scoreyard.store import schema
from scoreyard.store.database import Store
from scoreyard.store.keys import earlier_responses, earlier_scores, index_keys, unindexed_runs
from scoreyard.store.results import copy_results
from scoreyard.store.runs import Run, list_runs, plan_of_number, runs_with

_RESPONSES_A_LOOKUP = 2000
_RUNS_TO_COPY_FROM = 10


class ReuseFinder:
    """Finds a plan's responses and scores in earlier runs, by their keys."""

    def __init__(self, store: Store, plan: Plan, run: Run | None) -> None:
        self._store, self._plan, self._own = store, plan, run and run.number
        self._plan_of = cache(partial(plan_of_number, store))
        named = list_runs(store, schema.runs.c.id == plan.reuse) if plan.reuse else []
        self._named = named[0].number if named else None
        pinned = [model.identity for model in plan.models if model.pinned]
        earlier = runs_with(store, pinned, limit=_RUNS_TO_COPY_FROM)
        self._sources = [*named, *(one for one in earlier if run is None or one.id != run.id)]
        self.possible = (plan.rescoring or not plan.fresh) and bool(self._sources)

    def copy_unchanged(self, run: Run) -> None:
        """Copy, in SQL, a model's results on a dataset that has not changed at all."""
        copied = set()
        for source in self._sources:
            earlier, named = self._plan_of(source.number), source.number == self._named
            theirs = {key: place for place, keys in _response_sets(earlier) for key in keys}
            for (place, model), keys in _response_sets(self._plan):
                key = keys[0] if keys[0] in theirs else keys[1]
                dataset = self._plan.datasets[place]
                # With a named run, its results come first, wherever they are in it.
                allowed = named or (self._named is None and self._is_pinned(dataset, model))
                if not self._plan.models[model].is_called:
                    allowed &= earlier.parser_code == self._plan.parser_code
                if key not in theirs or not allowed or (place, model) in copied:
                    continue
                copied.add((place, model))
                their_place, their_model = theirs[key]
                moved = {"dataset": (their_place, place), "model": (their_model, model)}
                copy_results(self._store, run, source, schema.responses, moved, dataset.size)
                metrics = enumerate(earlier.datasets[their_place].metrics)
                known = {m.reuse_identity: n for n, m in metrics if not m.mixed_code}
                for number, metric in enumerate(dataset.metrics):
                    alone = metric.baseline is None and not metric.by_people
                    if (
                        metric.reuse_identity in known
                        and alone
                        and self._takes(metric)
                        and (named or metric.pinned)
                    ):
                        also = {**moved, "metric": (known[metric.reuse_identity], number)}
                        copy_results(self._store, run, source, schema.scores, also, dataset.size)

    def _takes(self, metric: PlannedMetric) -> bool:
        # A fresh rescoring keeps the responses only.
        return not (metric.runs_code or self._plan.fresh)

    def _is_pinned(self, dataset: PlannedDataset, model: int) -> bool:
        # Rescoring keeps to the responses of its own run.
        return self._plan.models[model].pinned and dataset.pinned and not self._plan.rescoring

    def chunks(self, dataset: PlannedDataset) -> Iterator[range]:
        """Cut a dataset's positions into ranges that one lookup can take."""
        step = max(1, _RESPONSES_A_LOOKUP // dataset.responses_an_item)
        for start in range(0, dataset.size, step):
            yield range(start, min(start + step, dataset.size))

    def index_sources(self) -> None:
        """Index the keys of earlier runs that are not indexed yet. Call it before `fill`."""
        pinned = [model.identity for _, model in self._plan.participants() if model.pinned]
        for number in unindexed_runs(self._store, pinned, self._named):
            if number != self._own:
                index_keys(self._store, number, self._plan_of(number))

    def fill(self, place: int, work: Sequence[WorkItem]) -> ResultRows:
        """Add to `work` what can be reused, and return the same as rows to store."""
        results, dataset = ResultRows(), self._plan.datasets[place]
        solvers, keyed = build_solvers(self._plan.models, dataset), []
        for one in work:
            item = decode_item(one.item)
            for model, solver in enumerate(solvers):
                for sample in range(dataset.samples(model)):
                    key = solver.key(item, sample)
                    keyed.append((ResponseId(place, one.position, model, sample), key, one, item))
        keys = list({key for _, key, _, _ in keyed})

        find = self._finder(earlier_responses, keys)
        for at, key, one, item in keyed:
            missing = (at.model, at.sample) not in one.responses
            row = missing and find(key, at, self._is_pinned(dataset, at.model))
            if row and solvers[at.model].is_current(item, row[-1]):
                _, cut_off, seconds, one.responses[at.model, at.sample] = row
                results.responses.append((*at, key, cut_off, seconds, None, row[-1]))

        find = self._finder(earlier_scores, keys)
        for at, _, one, _ in keyed:
            for metric, key in _missing_score_keys(dataset, one, at):
                planned = dataset.metrics[metric]
                if self._takes(planned) and (row := find(key, at, planned.pinned)):
                    one.scores[at.model, at.sample, metric] = True
                    results.scores.append((*at, metric, *row))
        return results

    def _finder(
        self, query: Callable[[Store, list[bytes]], Sequence[Any]], keys: list[bytes]
    ) -> Callable[[bytes, ResponseId, bool], Any]:
        """The named run's result comes first; any other, the newest first, only if pinned."""
        named: dict[object, Any] = {}
        newest: dict[object, Any] = {}
        for start in range(0, len(keys), _RESPONSES_A_LOOKUP):
            rows = query(self._store, keys[start : start + _RESPONSES_A_LOOKUP])
            for run, position, model, *row in sorted(rows, key=lambda row: row[0]):
                name = self._plan_of(run).models[model].name
                for found in (newest, named) if run == self._named else (newest,):
                    found[row[0]] = found[row[0], position, name] = row

        def find(key: bytes, at: ResponseId, pinned: bool) -> Any:
            # Rows that repeat each other share a key, but each keeps the result that it got.
            found = newest if pinned and key not in named else named
            return found.get((key, at.position, self._plan.models[at.model].name)) or found.get(key)

        return find


def _response_sets(plan: Plan) -> Iterator[tuple[tuple[int, int], tuple[object, object]]]:
    """Yield each dataset and model, with a digest of all that its responses' keys are made of.

    It comes with the names first, so that two entries for one model each find their own results.
    """
    for place, dataset in enumerate(plan.datasets):
        for number, (model, generation) in enumerate(
            zip(plan.models, dataset.generations, strict=True)
        ):
            prompt = model.options.get("system_prompt")
            content = digest(dataset.snapshot, model.identity, prompt, generation)
            yield (place, number), ((content, dataset.name, model.name), content)


def _missing_score_keys(
    dataset: PlannedDataset, work: WorkItem, at: ResponseId
) -> Iterator[tuple[int, bytes]]:
    if not (response := work.responses.get((at.model, at.sample))):
        return
    for place, metric in enumerate(dataset.metrics):
        if (at.model, at.sample, place) in work.scores:
            continue
        baseline = None
        if metric.baseline is not None:
            baseline = work.responses.get(
                (metric.baseline, at.sample % dataset.samples(metric.baseline))
            )
            if baseline is None:
                continue
        own = metric.baseline == at.model
        yield place, score_key(metric.reuse_identity, work.item, response, "" if own else baseline)
