"""Starts a driver for each submitted run, a few at a time. The queue itself is in the store."""

import asyncio
import logging
import os
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress

from scoreyard.core.errors import InputError
from scoreyard.store import submissions
from scoreyard.store.database import Store
from scoreyard.store.runs import Run, delete_run, list_runs, load_plan
from scoreyard.store.schema import runs
from scoreyard.web.config import Limits
from scoreyard.web.errors import BusyError, ConflictError
from scoreyard.web.server.model_registry import ModelRegistry

_POLL_SECONDS = 1.0
_CRASHES_ALLOWED = 3
_EXIT_SECONDS = 5

log = logging.getLogger(__name__)


class RunQueue:
    """Runs submitted runs in order, each in a driver process, and restarts drivers that crash."""

    def __init__(self, store: Store, limits: Limits, registry: ModelRegistry) -> None:
        self._store, self._limits, self._registry = store, limits, registry
        self._drivers: dict[str, subprocess.Popen[bytes]] = {}
        self._crashes: Counter[str] = Counter()
        self._adding = threading.Lock()
        self._woken, self._closing = asyncio.Event(), False

    def check(self, key: str | None = None, request: str = "") -> Run | None:
        """Return the run with this idempotency key, if any. If not, raise if the queue is full."""
        if key and (earlier := submissions.find_submission(self._store, key)):
            run, asked = earlier
            if asked != request:
                raise ConflictError(
                    f"This Idempotency-Key was used for run {run.id}, of another spec."
                )
            return run
        if len(submissions.pending_runs(self._store)) >= self._limits.queued_runs:
            raise BusyError(
                "The queue is full, with {limit} runs. Try again later.",
                code="queue_full",
                limit=self._limits.queued_runs,
            )
        return None

    def add(self, run: Run, key: str | None, request: str) -> Run:
        """Queue a new run, or delete it if another request has taken its key or the last place."""
        try:
            with self._adding:
                first = self.check(key, request)
                if not first and submissions.add_submission(self._store, run, key, request):
                    return run
            # Another service on the same store may have taken the key.
            first = first or self.check(key, request)
        except InputError:
            delete_run(self._store, run)
            raise
        if first:
            delete_run(self._store, run)
        return first or run

    def requeue(self, run: Run) -> None:
        """Queue a stored run, wherever it was started."""
        if run.status != "queued":
            self.check()
        if not submissions.move_idle_run(self._store, run, "queued", asked=True):
            raise ConflictError("Run {run} has just been taken up.", code="run_taken", run=run.id)
        if not submissions.add_submission(self._store, run):
            submissions.requeue(self._store, run)

    def wake(self) -> None:
        """Make `work` check the queue now."""
        self._woken.set()

    def close(self) -> None:
        """Make `work` stop the drivers and return."""
        self._closing = True
        self.wake()

    async def work(self) -> None:
        """Start drivers until closed. Runs that closing interrupts go on at the next start."""
        while not self._closing:
            self._woken.clear()
            try:
                await asyncio.to_thread(self._poll)
            except Exception:  # The store may be away for a moment.
                log.exception("The queue could not be read.")
            with suppress(TimeoutError):
                pause = _POLL_SECONDS / 5 if self._drivers else _POLL_SECONDS
                await asyncio.wait_for(self._woken.wait(), pause)
        await asyncio.gather(*(asyncio.to_thread(_end, each) for each in self._drivers.values()))

    def _poll(self) -> None:
        for run_id, driver in list(self._drivers.items()):
            if driver.poll() is not None:
                for run in list_runs(self._store, runs.c.id == run_id):
                    self._conclude(run, driver.returncode)
                _end(self._drivers.pop(run_id))
        for run in submissions.pending_runs(self._store):
            if run.id in self._drivers or run.status == "running":
                continue
            if run.status != "queued":
                submissions.move_idle_run(self._store, run, "queued")
            elif len(self._drivers) < self._limits.concurrent_runs:
                self._drivers[run.id] = self._start(run)

    def _conclude(self, run: Run, status: int) -> None:
        if status:
            self._crashes[run.id] += 1
            if self._crashes[run.id] < _CRASHES_ALLOWED:
                return
            if run.status == "queued":
                message = "Its driver could not start. The service's log says why."
                submissions.move_idle_run(self._store, run, "failed", message)
        self._crashes.pop(run.id, None)
        submissions.dequeue(self._store, run)

    def _start(self, run: Run) -> subprocess.Popen[bytes]:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        environment.pop("RAY_ADDRESS", None)
        if address := self._registry.address_for(load_plan(self._store, run)):
            environment["RAY_ADDRESS"] = address
        command = [sys.executable, "-P", "-m", "scoreyard.web.jobs.run_driver", run.id]
        # A session of its own, so that Ctrl-C reaches it only through the service.
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, start_new_session=True
        )


def _end(driver: subprocess.Popen[bytes]) -> None:
    assert driver.stdin
    driver.stdin.close()
    try:
        driver.wait(_EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        driver.kill()
        driver.wait()
