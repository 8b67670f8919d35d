"""Starting and continuing runs: what every interface calls."""

import time
from collections.abc import Callable
from pathlib import Path

from scoreyard.core.concurrency import run_async
from scoreyard.core.errors import InputError
from scoreyard.runs.control import RunControl, RunObserver
from scoreyard.runs.driver.backlog import still_to_call
from scoreyard.runs.execution import Executor, execute
from scoreyard.runs.plan.planner import PreparedRun, metric_identity, prepare
from scoreyard.runs.plan.preflight import check_endpoints, read_secrets
from scoreyard.scoring.code_digest import code_digest
from scoreyard.scoring.registry import build_metric
from scoreyard.spec.plan import Plan
from scoreyard.spec.run import SpecLike, SpecOverrides, load_spec
from scoreyard.store import runs, schema, snapshots
from scoreyard.store.database import Store
from scoreyard.store.results import forget_scores
from scoreyard.store.runs import Run


def plan_run(
    store: Store, spec: SpecLike, limit: int | None, reuse: str | None, fresh: bool
) -> PreparedRun:
    """Read and check a spec. `reuse` names a run to take results from, and `fresh` takes none."""
    if reuse and fresh:
        raise InputError("A run can't both reuse another and be fresh.")
    named = runs.find_run(store, reuse).id if reuse else None
    prepared = prepare(load_spec(spec), limit)
    prepared.plan.reuse, prepared.plan.fresh = named, fresh
    return prepared


def plan_rescoring(
    store: Store,
    run: Run,
    spec: SpecLike | None,
    changes: SpecOverrides | None,
    fresh: bool = False,
) -> PreparedRun:
    """Plan a new run of the spec's metrics, as they are now, on a stored run's responses."""
    earlier = runs.load_plan(store, run)
    if spec is None and earlier.spec_path and Path(earlier.spec_path).is_file():
        spec = earlier.spec_path
    if spec is None and not (changes and changes.datasets):
        raise InputError(f"The spec of run {run.id} is not at hand. Give a spec, or --dataset.")
    prepared = prepare(load_spec(spec or {"name": run.name}, changes), rescored=earlier)
    prepared.plan.reuse, prepared.plan.fresh = run.id, fresh
    return prepared


def find_interrupted_run(store: Store, plan: Plan) -> Run | None:
    """Return the run that this plan would continue, and let the plan keep its rules on reuse."""
    idle = (run for run in runs.runs_like(store, plan) if run.status not in ("running", "queued"))
    continued = next(idle, None)
    if continued is None or continued.status == "completed":
        return None
    earlier = runs.load_plan(store, continued)
    if earlier.retried or (plan.fresh and not earlier.fresh):
        return None
    if not plan.reuse:
        plan.fresh, plan.reuse = earlier.fresh, earlier.reuse
    return continued


def start(
    store: Store,
    prepared: PreparedRun,
    executor: Executor,
    observer: RunObserver,
    entered: Callable[[Run], object] = id,
) -> Run:
    """Run a plan, or continue its interrupted run. `entered` is called before any work."""
    plan = prepared.plan
    for note in prepared.notes:
        observer.note(note)
    for other in runs.runs_like(store, plan):
        _wait_if_silent(store, other, observer)
    continued = find_interrupted_run(store, plan)
    interrupted = continued and continued.interrupted
    if continued and runs.take_over(store, continued):
        state = "interrupted" if interrupted else "unlabelled"
        progress = f"{continued.done} of {continued.total} done"
        observer.note(f"Continuing the {state} run {continued.id}: {progress}.")
        _save_continued(store, continued, plan, observer, finished=not interrupted)
        entered(continued)
        execute(store, continued, prepared, executor, observer, new=False)
        return continued
    _point_out_reuse(store, plan, observer)
    run = runs.create_run(store, plan)
    observer.note(f"Run {run.id}: {plan.name}")
    entered(run)
    execute(store, run, prepared, executor, observer, new=True)
    return run


def enqueue(store: Store, prepared: PreparedRun) -> Run:
    """Store a run and its data for `resume` to take up later, in any process."""
    run = runs.create_run(store, prepared.plan)
    with RunControl().guarding(store, run):
        for digest, buffer in prepared.buffers.items():
            snapshots.fill(store, digest, buffer.batches())
    runs.finish(store, run, "queued")
    return run


def resume(store: Store, run: Run, executor: Executor, observer: RunObserver) -> Run:
    """Do what a stored run lacks, its failed items included. Needs neither spec nor data."""
    plan = runs.load_plan(store, run)
    ended, labelling = run.status == "completed", run.status == "awaiting_labels"
    if ended:
        # A retry that can't start must leave the finished run as it was.
        called = still_to_call(store, run, plan, retrying=True)
        models = [model for role, model in plan.participants() if (role, model.name) in called]
        run_async(check_endpoints(models, read_secrets(models), plan))
    if not runs.take_over(store, run):
        raise InputError(
            "Run {run} is running. `scoreyard stop {run}` stops it.",
            code="run_is_running",
            run=run.id,
        )
    plan.retried |= ended
    _save_continued(store, run, plan, observer, finished=plan.retried or labelling)
    observer.note(f"Continuing run {run.id}: {run.done} of {run.total} done.")
    execute(store, run, PreparedRun(plan), executor, observer, new=False)
    return run


def _save_continued(
    store: Store, run: Run, plan: Plan, observer: RunObserver, *, finished: bool
) -> None:
    """Store the plan of a run that goes on, whose metrics' code may have changed since.

    An unfinished run makes such scores again, though it pays a judge again only for a new
    `version`. A finished one keeps them, as people have seen them.
    """
    earlier, judges = runs.load_plan(store, run), {judge.name: judge for judge in plan.judges}
    plan.parser_code = plan.parser_code if plan.parser_code == earlier.parser_code else ""
    for place, dataset in enumerate(earlier.datasets):
        for number, before in enumerate(dataset.metrics):
            planned = plan.datasets[place].metrics[number]
            metric = build_metric(planned.options)
            identity = metric_identity(metric, map(judges.__getitem__, planned.judges))
            planned.code = code_digest(metric)
            changed = planned.code != before.code
            cheap = not (planned.judges or planned.runs_code)
            if changed and not finished and (cheap or identity != before.identity):
                observer.note(f"The code of {dataset.name}.{planned.name} changed. Scoring again.")
                forget_scores(store, run, place, number)
                planned.identity, planned.mixed_code = identity, False
            else:
                planned.mixed_code = changed or before.mixed_code
    runs.save_plan(store, run, plan)


def _wait_if_silent(store: Store, run: Run, observer: RunObserver) -> None:
    """A driver that died on another machine, as in a restarted pod, takes a while to show."""
    now, started, told = [run], time.monotonic(), False
    while now and now[0].status == "running" and now[0].updated == run.updated:
        if not told and (told := time.monotonic() - started > 2):
            observer.note(f"The driver of run {run.id} is silent. Waiting to see if it has ended.")
        time.sleep(0.1)
        now = runs.list_runs(store, schema.runs.c.number == run.number)


def _point_out_reuse(store: Store, plan: Plan, observer: RunObserver) -> None:
    if plan.reuse or plan.fresh:
        return
    unpinned = [model.identity for _, model in plan.participants() if not model.pinned]
    names = {dataset.name for dataset in plan.datasets}
    for run in runs.runs_with(store, unpinned, limit=10):
        if names & {dataset.name for dataset in runs.load_plan(store, run).datasets}:
            observer.note(
                f"Run {run.id} called the same endpoint. If its model is unchanged, "
                f"`--reuse {run.id}` skips the calls that would be the same."
            )
            return
