"""Turns a spec into a plan, checking all that can be checked without calling a model."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from scoreyard.core.errors import InputError, at, in_dataset, in_metric, located, suggest
from scoreyard.core.keys import digest
from scoreyard.core.records import Item, decode_item
from scoreyard.core.translation import Translatable
from scoreyard.data import Row, open_dataset
from scoreyard.data.command import resolved_command
from scoreyard.models.providers.registry import provider_class
from scoreyard.runs.plan.item_buffer import ItemBuffer
from scoreyard.runs.plan.resolver import ModelResolver
from scoreyard.scoring.code_digest import code_digest, module_digest
from scoreyard.scoring.metric import Metric, MetricContext
from scoreyard.scoring.registry import build_metric, dump_metric, metric_class
from scoreyard.solvers.base import Solver
from scoreyard.solvers.registry import build_solvers
from scoreyard.spec.dataset import DatasetSpec
from scoreyard.spec.generation import Generation
from scoreyard.spec.metric import MetricSpec
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedGeneration, PlannedMetric, PlannedModel
from scoreyard.spec.run import SpecSource


@dataclass
class PreparedRun:
    """A plan with its checked items, and notes for the user."""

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
    """Check a spec and every row, and return the plan.

    `rescored` supplies the candidates and how they were asked. With `typed`, the caller has an
    output of its own, so the items need hold neither prompts nor outputs.
    """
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
    if not all(model.is_called for model in plan.models):
        plan.parser_code = module_digest("scoreyard.solvers.stored")
    prepared, earlier = (
        PreparedRun(plan),
        {d.name: d for d in rescored.datasets} if rescored else {},
    )
    for name, own in spec.datasets.items():
        with at(in_dataset(name)):
            if rescored and name not in earlier:
                raise InputError(f"the run has no such dataset. {suggest(name, earlier)}")
            size = min(filter(None, (limit, own.limit)), default=None)
            size = earlier[name].limit if rescored else size
            dataset = open_dataset(own, source.folder, size)
            shared = dataset.generation.overlaid(spec.generation, own.generation)
            generations = earlier[name].generations if rescored else _generations(shared, resolver)
            draft = PlannedDataset(name, "", 0, own.weight, [], generations, about=dataset.about)
            if own.command:
                _plan_command(draft, own, source, plan)
            buffer = ItemBuffer()
            solvers = _able_solvers(plan.models, draft)
            for solver in [] if rescored else solvers:
                solver.generation.solver = solver.identity()
            objects = any(_takes_objects(*named) for named in dataset.metrics.items())
            rows = _checked(dataset.rows(), [] if typed else solvers, buffer, objects)
            draft.metrics = _plan_metrics(dataset.metrics, rows, draft, plan, source, resolver)
            if not buffer.size:
                raise InputError("it has no rows.", code="empty_dataset")
        draft.snapshot, draft.size = buffer.seal(), buffer.size
        draft.limit = size if size == buffer.size and not own.command else None
        prepared.buffers[draft.snapshot] = buffer
        plan.datasets.append(draft)
        if any(len(a.samplings) > 1 and not a.samplings[0].temperature for a in draft.generations):
            prepared.notes.append(
                Translatable(
                    "{dataset}: at temperature 0, an item's samples will all be alike.",
                    code="samples_alike",
                    dataset=name,
                )
            )
    plan.judges = list(resolver.judges.values())
    if spec.stop_when and any(m.by_people for d in plan.datasets for m in d.metrics):
        raise InputError("`stop_when` can't wait for people's labels.")
    if spec.budget and not any("price" in model.options for _, model in plan.participants()):
        raise InputError(
            "A budget needs a `price` on the models that cost money.", code="budget_needs_price"
        )
    return prepared


def _plan_command(draft: PlannedDataset, spec: DatasetSpec, source: SpecSource, plan: Plan) -> None:
    if plan.stop_when:
        raise InputError("`stop_when` needs scores item by item, which a command doesn't give.")
    # The harness chooses its own prompts and settings, and its packages may change unseen.
    draft.generations = [_planned_generation(Generation()) for _ in plan.models]
    draft.command, draft.pinned = resolved_command(spec, source.folder), bool(spec.revision)


def _generations(shared: Generation, resolver: ModelResolver) -> list[PlannedGeneration]:
    settings = [
        Generation() if model.column else shared.overlaid(model.generation)
        for model in resolver.candidates.values()
    ]
    return [_planned_generation(generation) for generation in settings or [Generation()]]


def _planned_generation(generation: Generation) -> PlannedGeneration:
    if generation.likelihood:
        return PlannedGeneration(Generation().samplings(), likelihood=True)
    return PlannedGeneration(generation.samplings())


def _able_solvers(models: list[PlannedModel], dataset: PlannedDataset) -> list[Solver]:
    solvers = build_solvers(models, dataset)
    for solver in solvers:
        for need, refusal in solver.needs.items():
            if need not in provider_class(solver.model.provider).capabilities:
                raise InputError(refusal)
    return solvers


def _checked(
    rows: Iterable[Row], solvers: list[Solver], buffer: ItemBuffer, takes_objects: bool
) -> Iterable[Row]:
    for row in rows:
        try:
            for solver in solvers:
                solver.check(row.item, takes_objects)
        except InputError as error:
            raise InputError(located(row.origin, error.message)) from None
        buffer.add(row.number, row.item)
        yield row


def _takes_objects(name: str, metric: MetricSpec) -> bool:
    with at(in_metric(name)):
        return metric_class(metric.type).takes_objects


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
            "it needs a metric with a weight, such as `metrics: {{exact: {{type: match}}}}`.",
            code="no_weighted_metric",
        )
    names = [model.name for model in plan.models]
    samples = min(len(each.samplings) for each in dataset.generations)
    setting = MetricContext(source.folder, names, list(source.spec.judges), samples)
    metrics: dict[str, Metric] = {}
    for name, spec in specs.items():
        with at(in_metric(name)):
            metrics[name] = build_metric(spec.model_dump(exclude_unset=True))
            metrics[name].bind(setting)
            _judges(metrics[name], resolver)
    for row in rows:
        for name, metric in metrics.items():
            try:
                metric.inspect(row.item)
            except InputError as error:
                message = located(in_metric(name), error.message)
                raise InputError(located(row.origin, message)) from None
    planned = []
    for name, metric in metrics.items():
        with at(in_metric(name)):
            metric.finalize()
            planned.append(_plan_metric(name, metric, names, _judges(metric, resolver)))
    return planned


def _judges(metric: Metric, resolver: ModelResolver) -> list[PlannedModel]:
    embedders = [resolver.judge(name, embeds=True) for name in metric.embedder_names()]
    return [*map(resolver.judge, metric.judge_names()), *embedders]


def metric_identity(metric: Metric, judges: Iterable[PlannedModel]) -> str:
    """Return the digest that is equal for two metrics whose scores may be compared."""
    asked = [
        (j.identity, j.options.get("system_prompt"), j.options.get("generation")) for j in judges
    ]
    return digest(metric.definition(), asked).hex()


def _plan_metric(
    name: str, metric: Metric, models: list[str], judges: list[PlannedModel]
) -> PlannedMetric:
    low, high = metric.scale
    if metric.threshold is not None and not low <= metric.threshold <= high:
        raise InputError(
            "the threshold {threshold:g} is outside {low:g}..{high:g}.",
            code="threshold_off_scale",
            threshold=metric.threshold,
            low=low,
            high=high,
        )
    baseline = metric.baseline_name()
    return PlannedMetric(
        name,
        dump_metric(metric),
        identity=metric_identity(metric, judges),
        runs_code=metric.runs_code,
        pinned=all(judge.pinned for judge in judges),
        scale=(low, high),
        weight=metric.weight,
        threshold=metric.threshold,
        reduce=metric.reducer,
        judges=[judge.name for judge in judges],
        baseline=None if baseline is None else models.index(baseline),
        cpu_bound=metric.cpu_bound,
        by_people=metric.by_people,
        code=code_digest(metric),
    )
