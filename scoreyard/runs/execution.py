"""Takes a run from its plan to its end."""

import os
from contextlib import suppress
from typing import Literal

from scoreyard.cluster.connection import connect, is_attached
from scoreyard.cluster.logs import SEE_LOGS
from scoreyard.core.concurrency import run_async
from scoreyard.core.errors import InputError, RunStoppedError
from scoreyard.runs.control import INTERRUPTED, RunControl, RunObserver
from scoreyard.runs.driver.backlog import gather_work, still_to_call, unfinished_parts
from scoreyard.runs.driver.driver import Driver
from scoreyard.runs.executors.local import run_locally
from scoreyard.runs.plan.planner import PreparedRun
from scoreyard.runs.plan.preflight import check_endpoints, read_secrets
from scoreyard.runs.plan.reuse import ReuseFinder
from scoreyard.runs.protocol import Scope, WorkerJob
from scoreyard.store import results, snapshots
from scoreyard.store.database import Store
from scoreyard.store.keys import index_keys
from scoreyard.store.runs import Run, Status, delete_run, finish, save_plan

Executor = Literal["auto", "ray", "local"]

# Twice what Ray takes to start on a quick machine, so that it starts only for a clear gain.
_RAY_START_SECONDS = 10
_HEAVY_SCORE_SECONDS = 0.0003


def execute(
    store: Store,
    run: Run,
    prepared: PreparedRun,
    executor: Executor,
    observer: RunObserver,
    *,
    new: bool,
) -> None:
    """Do what is left of a run that this process owns. A new one that can't start is deleted."""
    control = RunControl()
    status: Status = "failed"
    message: str | None = None
    try:
        with control.guarding(store, run):
            _store_and_reuse(store, run, prepared, control, new)
            observer.progress(run)
            driver = Driver(store, run, prepared.plan, control, observer)
            status, message = _run_to_end(driver, executor)
    except (RunStoppedError, InputError) as error:
        status, message = "stopped", str(error)
        discarded = new and not control.requested and _discard_if_empty(store, run)
        if discarded or isinstance(error, InputError):
            raise InputError(message) from None
    except KeyboardInterrupt:
        status, message = "stopped", INTERRUPTED
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
        raise
    finally:
        # Where this can't be written, the run reads as stopped once this process has gone.
        with suppress(RunStoppedError):
            finish(store, run, status, message)
        run.status, run.message = status, message
        observer.progress(run)


def _run_to_end(driver: Driver, executor: Executor) -> tuple[Status, str | None]:
    """Return how the run ended, unless it was stopped."""
    store, run, plan = driver.store, driver.run, driver.plan
    if run.done < run.total:
        _work(driver, executor)
        results.recount(store, run, plan)
        if not driver.control.reason:
            index_keys(store, run.number, plan)
    left = list(unfinished_parts(store, run, plan)) if run.done + run.failed < run.total else []
    early = not all(metric and metric.by_people for _, metric in left)
    if early:
        driver.control.check()
        if not driver.finding:
            raise RuntimeError("The workers ended with items left to do.")
    if plan.stopped_early != early:
        plan.stopped_early = early
        save_plan(store, run, plan)
    if early:
        return "completed", driver.finding
    return ("awaiting_labels" if left else "completed"), None


def _discard_if_empty(store: Store, run: Run) -> bool:
    """Delete a run that made no successful call and holds nothing of its own."""
    with suppress(RunStoppedError):
        called = any(usage.calls for usage in results.read_usages(store, run).values())
        if not called and run.done <= run.reused_scores:
            finish(store, run, "failed")  # Raises if another process owns it now.
            delete_run(store, run)
            return True
    return False


def _store_and_reuse(
    store: Store, run: Run, prepared: PreparedRun, control: RunControl, new: bool
) -> None:
    plan = prepared.plan
    for dataset in plan.datasets:
        if buffer := prepared.buffers.get(dataset.snapshot):
            snapshots.fill(store, dataset.snapshot, buffer.batches())
        snapshots.require(store, dataset.snapshot)
    reuse = ReuseFinder(store, plan, run)
    if not new:
        results.forget_failures(store, run)
        results.recount(store, run, plan)
    elif reuse.possible:
        reuse.copy_unchanged(run)
        results.recount(store, run, plan)
    if not reuse.possible or run.done == run.total:
        return
    reuse.index_sources()
    for place, dataset in enumerate(plan.datasets):
        for positions in reuse.chunks(dataset):
            control.check()
            rows = snapshots.read_items(store, dataset.snapshot, positions)
            if found := reuse.fill(place, gather_work(store, run, place, rows)):
                results.record(store, run, [found], {}, reused=True)
    results.recount(store, run, plan)


def _work(driver: Driver, executor: Executor) -> None:
    run, plan = driver.run, driver.plan
    job = WorkerJob(
        run.id, plan, Scope.whole(plan), frozenset(still_to_call(driver.store, run, plan)), {}
    )
    job.secrets = read_secrets(job.called_models())
    run_async(check_endpoints(job.called_models(), job.secrets, plan))
    in_containers = any(d.command and d.command["image"] for d in plan.datasets)
    if in_containers and executor == "local":
        raise InputError("A command with an `image` runs through Ray, not `--executor local`.")
    if executor == "local" or (executor == "auto" and not (in_containers or _needs_ray(job, run))):
        job.note, commands = driver.observer.note, (driver.command_shards(job.scope), 1)
        run_async(run_locally(job, driver, driver.divide(job.scope, workers=1), commands))
        return
    _work_on_ray(job, driver)


def _work_on_ray(job: WorkerJob, driver: Driver) -> None:
    """Do the job on Ray. If it fails there, the message says where Ray's logs are."""
    with connect(driver.observer.note) as cluster:
        from ray.exceptions import RayError

        from scoreyard.runs.executors.sweep import run_on_ray

        def with_logs(message: str) -> str:
            if SEE_LOGS not in message:
                return message
            logs = cluster.locate_logs(job.secrets.values())
            return f"{message.replace(f' {SEE_LOGS}', '')}\n{logs}"

        try:
            run_async(run_on_ray(job, driver))
        except RunStoppedError as error:
            raise RunStoppedError(with_logs(str(error))) from None
        except RayError as error:
            error.add_note(cluster.locate_logs(job.secrets.values()))
            raise
        driver.control.reason = driver.control.reason and with_logs(driver.control.reason)


def _needs_ray(job: WorkerJob, run: Run) -> bool:
    if job.plan.workers or is_attached() or any(model.hosted for model in job.called_models()):
        return True
    # Waiting on endpoints takes no more cores, and the driver's own share of the work is serial.
    cores = os.process_cpu_count() or 1
    seconds = job.plan.cpu_bound_scores * _HEAVY_SCORE_SECONDS * (1 - run.done / run.total)
    return seconds - seconds / max(cores - 1, 1) > _RAY_START_SECONDS
