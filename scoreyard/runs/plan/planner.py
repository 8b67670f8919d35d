"""Turns a spec into a plan, checking all that can be checked without calling a model."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from scoreyard.core.errors import InputError, at, suggest
from scoreyard.core.records import Item, decode_item, digest
from scoreyard.data import Row, open_dataset
from scoreyard.data.command import resolved_command
from scoreyard.runs.plan.item_buffer import ItemBuffer
from scoreyard.runs.plan.resolver import ModelResolver
from scoreyard.scoring.metric import Metric, MetricContext
from scoreyard.scoring.registry import build_metric, dump_metric
from scoreyard.solvers.requests import cell_of
from scoreyard.spec.dataset import DatasetSpec
from scoreyard.spec.generation import Generation
from scoreyard.spec.metric import MetricSpec
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedGeneration, PlannedMetric, PlannedModel
from scoreyard.spec.run import SpecSource

_TAKE_OBJECTS = {"json_schema", "tool_call", "python", "pipeline"}


@dataclass
class PreparedRun:
    plan: Plan
    buffers: dict[str, ItemBuffer] = field(default_factory=dict)
    """The items, by snapshot. Those that are stored already may be left out."""
    notes: list[str] = field(default_factory=list)

    def items(self, dataset: PlannedDataset) -> Iterator[Item]:
        batches = self.buffers[dataset.snapshot].batches()
        return (decode_item(row[-1]) for batch in batches for row in batch)


def prepare(
    source: SpecSource,
    limit: int | None = None,
    *,
    rescored: Plan | None = None,
    typed: bool = False,
) -> PreparedRun:
    """`rescored` supplies the candidates and how they were asked. `typed` needs no outputs."""
    if limit is not None and limit < 1:
        raise InputError("The limit must be at least 1.")
    spec, resolver = source.spec, ModelResolver(source)
    plan = Plan(
        spec.name,
        models=rescored.models if rescored else resolver.plan_candidates(),
        judges=[],
        datasets=[],
        spec_path=str(source.path) if source.path else None,
        budget=spec.budget,
        workers=spec.workers,
        stop_when=spec.stop_when.model_dump() if spec.stop_when else None,
        rescoring=rescored is not None,
    )
    prepared, earlier = (
        PreparedRun(plan),
        {d.name: d for d in rescored.datasets} if rescored else {},
    )
    for name, own in spec.datasets.items():
        with at(f"datasets.{name}"):
            if rescored and name not in earlier:
                raise InputError(f"the run has no such dataset. {suggest(name, earlier)}")
            size = min(filter(None, (limit, own.limit)), default=None)
            size = earlier[name].limit if rescored else size
            dataset = open_dataset(own, source.folder, size)
            shared = dataset.generation.overlaid(spec.generation, own.generation)
            askings = earlier[name].askings if rescored else _askings(shared, resolver)
            draft = PlannedDataset(name, "", 0, own.weight, [], askings, about=dataset.about)
            if own.command:
                _plan_command(draft, own, source, plan)
            buffer = ItemBuffer()
            structured = any(metric.type in _TAKE_OBJECTS for metric in dataset.metrics.values())
            models = [] if typed else plan.models
            rows = _checked(dataset.rows(), models, draft.askings, buffer, structured)
            draft.metrics = _plan_metrics(dataset.metrics, rows, draft, plan, source, resolver)
            if not buffer.size:
                raise InputError("it has no rows.")
        draft.snapshot, draft.size = buffer.seal(), buffer.size
        draft.limit = size if size == buffer.size and not own.command else None
        prepared.buffers[draft.snapshot] = buffer
        plan.datasets.append(draft)
        if any(len(a.samplings) > 1 and not a.samplings[0].temperature for a in draft.askings):
            prepared.notes.append(f"{name}: at temperature 0, an item's samples will all be alike.")
    plan.judges = list(resolver.judges.values())
    if spec.stop_when and any(m.by_people for d in plan.datasets for m in d.metrics):
        raise InputError("`stop_when` can't wait for people's labels.")
    if spec.budget and not any("price" in model.options for _, model in plan.participants()):
        raise InputError("A budget needs a `price` on the models that cost money.")
    return prepared


def _plan_command(draft: PlannedDataset, spec: DatasetSpec, source: SpecSource, plan: Plan) -> None:
    if not all(model.answers for model in plan.models):
        raise InputError("a command needs models that it can call, not outputs in a column.")
    if plan.stop_when:
        raise InputError("`stop_when` needs scores item by item, which a command doesn't give.")
    # The harness chooses its own prompts and settings, and its packages may change unseen.
    draft.askings = [_asking(Generation()) for _ in plan.models]
    draft.command, draft.pinned = resolved_command(spec, source.folder), bool(spec.revision)


def _askings(shared: Generation, resolver: ModelResolver) -> list[PlannedGeneration]:
    settings = [
        Generation() if model.column else shared.overlaid(model.generation)
        for model in resolver.candidates.values()
    ]
    return [_asking(generation) for generation in settings or [Generation()]]


def _asking(generation: Generation) -> PlannedGeneration:
    if generation.likelihood:
        return PlannedGeneration(Generation().samplings(), likelihood=True)
    return PlannedGeneration(generation.samplings())


def _checked(
    rows: Iterable[Row],
    models: list[PlannedModel],
    askings: list[PlannedGeneration],
    buffer: ItemBuffer,
    structured: bool,
) -> Iterable[Row]:
    asked = any(model.answers for model in models)
    weighed = any(asking.likelihood for asking in askings)
    columns = [model.options.get("column") for model in models if not model.answers]
    for row in rows:
        if fault := _unfit(row.item, asked, weighed, columns, structured):
            raise InputError(f"{row.origin}: {fault}")
        buffer.add(row.number, row.item)
        yield row


def _unfit(
    item: Item, asked: bool, weighed: bool, columns: list[str | None], structured: bool
) -> str | None:
    if asked and not (item.messages or item.prompt.strip()):
        return "there is no prompt. Fill it in, or name its column with `columns: {prompt: NAME}`."
    if weighed and not item.options:
        return "`likelihood` needs an item with options to choose from."
    for column in columns:
        if column is None and item.output is None:
            return (
                "there is no output to score. Add `models`, or name the column that holds the "
                "outputs with `columns: {output: NAME}`."
            )
        try:
            cell = None if column is None else cell_of(item, column)
        except KeyError:
            return f"there is no column {column!r}. {suggest(str(column), item.fields)}"
        if isinstance(cell, dict) and cell and "role" not in cell and not structured:
            example = f"{column}.{next(iter(cell))}"
            return (
                f"column {column!r} holds an object. Name the key with the text, as in {example}."
            )
    return None


def _plan_metrics(
    specs: Mapping[str, MetricSpec],
    rows: Iterable[Row],
    dataset: PlannedDataset,
    plan: Plan,
    source: SpecSource,
    resolver: ModelResolver,
) -> list[PlannedMetric]:
    """Take the metrics through the dataset's rows, in one pass."""
    if not (dataset.command or any(spec.weight for spec in specs.values())):
        raise InputError(
            "it needs a metric with a weight, such as `metrics: {exact: {type: match}}`."
        )
    names = [model.name for model in plan.models]
    samples = min(len(asking.samplings) for asking in dataset.askings)
    setting = MetricContext(source.folder, names, list(source.spec.judges), samples)
    metrics: dict[str, Metric] = {}
    for name, spec in specs.items():
        with at(f"metric {name}"):
            metrics[name] = build_metric(spec.model_dump(exclude_unset=True))
            metrics[name].bind(setting)
            _judges(metrics[name], resolver)
    for row in rows:
        for name, metric in metrics.items():
            try:
                metric.inspect(row.item)
            except InputError as error:
                raise InputError(f"{row.origin}: metric {name}: {error}") from None
    planned = []
    for name, metric in metrics.items():
        with at(f"metric {name}"):
            metric.settle()
            planned.append(_plan_metric(name, metric, names, _judges(metric, resolver)))
    return planned


def _judges(metric: Metric, resolver: ModelResolver) -> list[PlannedModel]:
    embedders = [resolver.judge(name, embeds=True) for name in metric.embedder_names()]
    return [*map(resolver.judge, metric.judge_names()), *embedders]


def _plan_metric(
    name: str, metric: Metric, models: list[str], judges: list[PlannedModel]
) -> PlannedMetric:
    low, high = metric.scale
    if metric.threshold is not None and not low <= metric.threshold <= high:
        raise InputError(f"the threshold {metric.threshold:g} is outside {low:g}..{high:g}.")
    asked = [
        (j.identity, j.options.get("system_prompt"), j.options.get("generation")) for j in judges
    ]
    baseline = metric.baseline_name()
    return PlannedMetric(
        name,
        dump_metric(metric),
        identity=digest(metric.definition(), asked).hex(),
        runs_code=metric.runs_code,
        pinned=all(judge.pinned for judge in judges),
        scale=(low, high),
        weight=metric.weight,
        threshold=metric.threshold,
        pass_at=metric.pass_at,
        judges=[judge.name for judge in judges],
        baseline=None if baseline is None else models.index(baseline),
        heavy=metric.heavy,
        by_people=metric.by_people,
    )
