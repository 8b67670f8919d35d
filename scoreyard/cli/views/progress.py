"""Shows a run's progress: live bars on a terminal, and a line now and then elsewhere."""

import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from scoreyard.cli.output import plain, say
from scoreyard.runs.control import RunObserver
from scoreyard.store.runs import Run

_RATE_SECONDS = 30
_LINE_SECONDS = 5


class _RateMeter:
    """Measures the recent rate of progress, and estimates the time left."""

    def __init__(self) -> None:
        self._marks: deque[tuple[float, int]] = deque()
        self._initial: int | None = None

    def describe(self, count: int, left: int) -> str:
        now = time.monotonic()
        self._initial = count if self._initial is None else self._initial
        if count == self._initial:
            return ""  # The wait for the first result says nothing about the rate.
        self._marks.append((now, count))
        while now - self._marks[0][0] > _RATE_SECONDS and len(self._marks) > 2:
            self._marks.popleft()
        then, before = self._marks[0]
        if count <= before:
            return ""
        rate = (count - before) / (now - then)
        remaining = f", {timedelta(seconds=round(left / rate))} left" if left else ""
        return f"{rate:,.{0 if rate >= 100 else 1}f}/s{remaining}"


class Lines(RunObserver):
    """Prints a line of progress every few seconds, for logs and pipes."""

    def __init__(self) -> None:
        self._pace, self._shown = _RateMeter(), time.monotonic()

    def note(self, text: str) -> None:
        say(text)

    def progress(self, run: Run) -> None:
        ended = run.done + run.failed
        pace = self._pace.describe(ended, run.total - ended)
        if run.status != "running" or time.monotonic() - self._shown >= _LINE_SECONDS:
            self._shown = time.monotonic()
            counts = f"inferred {run.inferred}/{run.total}, scored {run.done}/{run.total}"
            say(f"{counts}, failed {run.failed}" + (f", {pace}" if pace else ""))


class ProgressBars(RunObserver):
    """Draws live bars of the responses that are inferred, scored and failed."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress

        columns = "{task.description}", BarColumn(), MofNCompleteColumn(), "{task.fields[pace]}"
        self.bars = Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
        self._tasks = {
            name: (self.bars.add_task(name, pace="", visible=False), _RateMeter())
            for name in ("inferred", "scored", "failed")
        }

    def note(self, text: str) -> None:
        self.bars.console.out(plain(text), highlight=False)

    def progress(self, run: Run) -> None:
        counts = {
            "inferred": (run.inferred, run.total - run.inferred),
            "scored": (run.done, run.total - run.done - run.failed),
            "failed": (run.failed, 0),
        }
        for name, (count, left) in counts.items():
            task, pace = self._tasks[name]
            described = "" if name == "failed" else pace.describe(count, left)
            self.bars.update(task, completed=count, total=run.total, pace=described, visible=True)


@contextmanager
def watching() -> Iterator[RunObserver]:
    """Yield an observer that shows progress in the way that suits standard error."""
    if not sys.stderr.isatty():
        yield Lines()
        return
    observer = ProgressBars()
    with observer.bars:
        yield observer
