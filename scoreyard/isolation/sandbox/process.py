"""One job's child process, as the fork server sees it."""

import os
import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from . import child, scratch, syscalls
from .confine import Confinement
from .job import SandboxJob, SandboxResult

WATCH_SECONDS = 0.05
MAX_THREADS = 64
PRINTED_BYTES = 2000
WALL_SECONDS_PER_CPU_SECOND = 100


class SandboxProcess:
    """Forks a confined child for a job, enforces its limits and reads how it ended."""

    def __init__(self, job: SandboxJob, folder: Path, confinement: Confinement) -> None:
        self._job, self._folder = job, folder
        self._started = time.monotonic()
        self._asleep = 0.0
        self._stopped: SandboxResult | None = None
        with ExitStack() as kept, ExitStack() as temporary:
            folder.mkdir()
            kept.callback(scratch.remove, folder)
            # A file, unlike a pipe, needs no draining and falls under the limit on file size.
            self._output = syscalls.memfd_create(b"output")
            kept.callback(os.close, self._output)
            self._report, report_end = os.pipe2(os.O_NONBLOCK)
            kept.callback(os.close, self._report)
            temporary.callback(os.close, report_end)
            rules = temporary.enter_context(confinement.file_rules(str(folder)))

            def confine() -> None:
                os.dup2(report_end, child.REPORT)
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.dup2(self._output, 1)
                os.dup2(self._output, 2)
                os.chdir(folder)
                os.environ["HOME"] = os.environ["TMPDIR"] = str(folder)
                descriptors = [int(name) for name in os.listdir("/proc/self/fd")]  # noqa: PTH208
                confinement.enter(job, rules)
                for descriptor in descriptors:
                    if descriptor > child.REPORT:
                        with suppress(OSError):
                            os.close(descriptor)

            self._pid = os.fork()
            if self._pid == 0:
                child.run(job.sources, confine)
            try:
                self.ended = syscalls.pidfd_open(self._pid)
                """A descriptor that turns readable when the child is over."""
            except OSError:
                self.stop(SandboxResult())
                os.waitpid(self._pid, 0)
                raise
            kept.callback(os.close, self.ended)
            self._resources = kept.pop_all()

    def stop(self, outcome: SandboxResult) -> None:
        """Kill the child. The first outcome given here becomes its result."""
        self._stopped = self._stopped or outcome
        os.kill(self._pid, signal.SIGKILL)

    def watch(self) -> None:
        """Apply the limits that the kernel has no setting for. Call it every WATCH_SECONDS."""
        seconds = self._job.cpu_seconds
        threads = list(Path(f"/proc/{self._pid}/task").iterdir())
        if len(threads) > MAX_THREADS:
            self.stop(SandboxResult(f"it started more than {MAX_THREADS} threads"))
            return
        # Waiting for a CPU is the machine's doing, and only sleep is the program's.
        self._asleep += WATCH_SECONDS * all(map(_is_asleep, threads))
        if self._asleep > seconds:
            self.stop(SandboxResult(f"it slept or waited for more than {seconds} s"))
        elif scratch.overfull(self._folder):
            self.stop(SandboxResult("it wrote too many files, or too much to them"))
        elif time.monotonic() - self._started > seconds * WALL_SECONDS_PER_CPU_SECOND:
            self.stop(
                SandboxResult(fault="the machine was too busy to give the program its CPU time")
            )

    def finish(self) -> SandboxResult:
        """Wait for the child, free its files, and return how it ended."""
        with self._resources:
            _, status, usage = os.wait4(self._pid, 0)
            code = os.waitstatus_to_exitcode(status)
            outcome = self._outcome(code, usage.ru_utime + usage.ru_stime)
            start = max(0, os.fstat(self._output).st_size - PRINTED_BYTES)
            printed = os.pread(self._output, PRINTED_BYTES, start).decode(errors="replace")
        return outcome._replace(printed=printed)

    def _outcome(self, code: int, cpu_seconds: float) -> SandboxResult:
        report = b""
        with suppress(BlockingIOError):
            report = os.read(self._report, 8 * child.MAX_FAILURE_CHARACTERS)
        if self._stopped:
            return self._stopped
        if not report.startswith(child.CONFINED):
            reason = report.decode(errors="replace") or f"status {code}"
            return SandboxResult(fault=f"the program could not be confined: {reason}")
        token, rest = report[1 : 1 + child.TOKEN_BYTES], report[1 + child.TOKEN_BYTES :]
        _, finished, failure = rest.partition(token)
        if finished and not failure:
            return SandboxResult()
        if finished:
            return SandboxResult(failure.decode(errors="replace").strip() or "it failed")
        # The kernel's limit and its account of the time used differ by some ticks.
        if code == -signal.SIGKILL and cpu_seconds > 0.8 * self._job.cpu_seconds:
            return SandboxResult(f"it used more than {self._job.cpu_seconds} s of CPU time")
        if -code in (signal.SIGKILL, signal.SIGTERM):  # It can't send these to itself.
            return SandboxResult(
                fault="the program was killed from outside, perhaps for lack of memory"
            )
        ending = f"crashed ({signal.strsignal(-code)})" if code < 0 else f"left with status {code}"
        return SandboxResult(f"it {ending} before the tests had finished")


def _is_asleep(thread: Path) -> bool:
    try:
        return (thread / "stat").read_bytes().rpartition(b") ")[2][:1] in (b"S", b"Z")
    except OSError:
        return True
