"""The thread on which a model runs, so that the event loop stays free to take calls."""

import asyncio
import threading
from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

import torch

from scoreyard.core.errors import ItemError
from scoreyard.models.engines.node_sharing import CoreShare
from scoreyard.models.engines.pretrained import explain
from scoreyard.models.errors import TransientError

_USUAL_THREADS = torch.get_num_threads()


class EngineRequest:
    """One call's work. It is over once it is answered, failed or cancelled."""

    def __init__(self, tokens: list[int]) -> None:
        self.tokens = tokens
        self.future: Future[Any] = Future()

    @property
    def over(self) -> bool:
        return self.future.done()

    def answer(self, result: object) -> None:
        with suppress(InvalidStateError):  # The caller may cancel at any moment.
            self.future.set_result(result)

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.future.set_exception(
                error if isinstance(error, ItemError) else ItemError(explain(error))
            )


class BatchRunner[J: EngineRequest]:
    """One way to run jobs through a model."""

    def __init__(self, model: Any, rows: int) -> None:
        self.model = model
        self.rows = rows
        """The most jobs to run at once."""
        self.closing = False
        """Asks a long step to return early."""

    def step(self, running: list[J], waiting: deque[J], rows: int) -> None:
        """Move jobs from `waiting` to `running`, up to `rows` in all, and advance those."""
        raise NotImplementedError

    def forget(self) -> None:
        """Drop all that is remembered between steps."""


def admit_similar[J: EngineRequest](
    running: list[J], waiting: deque[J], rows: int, tokens: int
) -> None:
    """Admit the oldest job and those nearest to it in length, up to `tokens` with padding."""
    length = longest = len(waiting[0].tokens)
    for job in sorted(waiting.copy(), key=lambda job: abs(len(job.tokens) - length)):
        longest = max(longest, len(job.tokens))
        if running and (len(running) == rows or (len(running) + 1) * longest > tokens):
            return
        waiting.remove(job)
        running.append(job)


class ModelThread[J: EngineRequest]:
    """Runs a `BatchRunner` on its own thread, stepping for as long as there are requests."""

    def __init__(self, runner: BatchRunner[J], threads: int | None = None) -> None:
        self._runner, runner.closing = runner, False
        self._cores = CoreShare(threads or _USUAL_THREADS)
        self._rows = runner.rows
        self._running: list[J] = []
        self._waiting: deque[J] = deque()
        self._arrived: list[J] = []
        self._changed = threading.Condition()
        self._death: str | None = None
        self._thread = threading.Thread(target=self._work, name="scoreyard-model", daemon=True)
        self._thread.start()

    async def run(self, job: J) -> Any:
        """Queue a request, and return its result."""
        with self._changed:
            self.check_health()
            self._arrived.append(job)
            self._changed.notify()
        return await asyncio.wrap_future(job.future)

    def check_health(self) -> None:
        """Raise TransientError if the thread has died or been closed."""
        if self._death:
            raise TransientError(self._death)

    async def close(self) -> None:
        self._die("The engine is closed.")
        self._runner.closing = True
        await asyncio.to_thread(self._thread.join)

    def _die(self, reason: str) -> None:
        with self._changed:
            self._death = self._death or reason
            self._changed.notify()

    def _work(self) -> None:
        try:
            with torch.inference_mode():
                while self._gather():
                    self._claim_cores()
                    try:
                        self._runner.step(self._running, self._waiting, self._rows)
                    except Exception as error:
                        self._recover(error.with_traceback(None))  # Frees the step's tensors.
        except Exception as error:
            self._die(f"The engine has died. {explain(error)}")
        for job in (*self._running, *self._waiting, *self._arrived):
            job.fail(TransientError(str(self._death)))
        self._runner.forget()
        self._cores.release()

    def _claim_cores(self) -> None:
        on_cpu = self._runner.model.device.type == "cpu"
        if on_cpu and (share := self._cores.claim()) != torch.get_num_threads():
            torch.set_num_threads(share)

    def _gather(self) -> bool:
        """Wait until there is work. Return False if the engine is closed instead."""
        with self._changed:
            while not self._death:
                self._running = [job for job in self._running if not job.over]
                self._waiting = deque(j for j in (*self._waiting, *self._arrived) if not j.over)
                self._arrived.clear()
                if self._running or self._waiting:
                    return True
                self._rows = self._runner.rows
                self._cores.release()
                self._changed.wait()
        return False

    def _recover(self, error: Exception) -> None:
        """Retry in ever smaller batches, until they fit in memory or the culprit fails alone."""
        self._runner.forget()
        if not self._running:
            raise error
        if len(self._running) > 1:
            self._rows = len(self._running) // 2
            self._waiting.extendleft(reversed(self._running))
        else:
            # If the model can't take a single token, the fault is not the job's.
            model = self._runner.model
            model(input_ids=torch.zeros((1, 1), dtype=torch.long, device=model.device))[0].cpu()
            self._running[0].fail(error)
            self._rows = self._runner.rows
        self._running = []
