"""The worker's side of the sandbox."""

import asyncio
import itertools
import json
import os
import sys
import tempfile
from asyncio.subprocess import PIPE, STDOUT, Process
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scoreyard.core.errors import InputError, ItemError
from scoreyard.isolation.sandbox import scratch
from scoreyard.isolation.sandbox.job import SandboxJob, SandboxResult

_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONWARNINGS": "ignore",
    # Thread pools and their arenas would use up the limit on address space on a large machine.
    "MALLOC_ARENA_MAX": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_BOOTSTRAP = """
import os, sys
standard = sys.path.copy()
sys.path += {importable!r}
from sandbox.server import main
main({worker}, {folder!r}, standard + {packages!r})
os._exit(0)
"""


class _Connection:
    """One fork server process, and the jobs that wait for its replies."""

    def __init__(self, process: Process, folder: Path) -> None:
        self._process, self._folder = process, folder
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[SandboxResult]] = {}
        self.reading = asyncio.create_task(self._read())

    @classmethod
    async def open(cls) -> _Connection:
        folder = tempfile.mkdtemp(prefix="scoreyard-sandbox-")
        bootstrap = _BOOTSTRAP.format(
            importable=[str(Path(__file__).parents[1]), *filter(None, sys.path)],
            worker=os.getpid(),
            folder=folder,
            packages=[path for path in sys.path if _holds_packages(path)],
        )
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-S", "-P", "-c", bootstrap),
                stdin=PIPE,
                stdout=PIPE,
                stderr=STDOUT,
                env=_ENVIRONMENT | _inherited("LD_LIBRARY_PATH"),
                start_new_session=True,
            )
        except BaseException:
            scratch.remove(Path(folder))
            raise
        return cls(process, Path(folder))

    def send(self, job: SandboxJob) -> asyncio.Future[SandboxResult]:
        assert self._process.stdin
        number = next(self._numbers)
        self._waiting[number] = outcome = asyncio.get_running_loop().create_future()
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps([number, job]).encode() + b"\n")
        return outcome

    async def _read(self) -> None:
        assert self._process.stdout
        last_line = ""
        try:
            async for line in self._process.stdout:
                if line.startswith(b"[") and line.endswith(b"]\n"):
                    number, outcome = json.loads(line)
                    self._waiting.pop(number).set_result(SandboxResult(*outcome))
                else:
                    last_line = line.decode(errors="replace").strip()
        except ConnectionError as error:
            last_line = str(error)
        status = await self._process.wait()
        scratch.remove(self._folder)
        ended = SandboxResult(
            fault=f"the fork server ended with status {status}. {last_line}".strip()
        )
        while self._waiting:
            self._waiting.popitem()[1].set_result(ended)

    async def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        await self.reading


def _holds_packages(path: str) -> bool:
    """Other entries of `sys.path`, such as the working folder, hold the user's own files."""
    return Path(path).name in ("site-packages", "dist-packages")


def _inherited(name: str) -> dict[str, str]:
    return {name: os.environ[name]} if name in os.environ else {}


class Sandbox:
    """Runs untrusted programs, one a core at a time. Its server starts on first use."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(os.process_cpu_count() or 1)
        self._opening = asyncio.Lock()
        self._connection: _Connection | None = None

    async def run(self, job: SandboxJob) -> SandboxResult:
        """Raise ItemError if the sandbox fails twice, which says nothing about the program."""
        async with self._slots:
            outcome = await self._try(job)
            if outcome.fault:
                outcome = await self._try(job)
        if outcome.fault:
            raise ItemError(f"the sandbox failed: {outcome.fault}")
        return outcome

    async def _try(self, job: SandboxJob) -> SandboxResult:
        async with self._opening:
            if self._connection is None or self._connection.reading.done():
                try:
                    self._connection = await _Connection.open()
                except OSError as error:
                    return SandboxResult(fault=f"the fork server could not be started: {error}")
        return await asyncio.shield(self._connection.send(job))

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()


def require_isolation() -> None:
    """Raise InputError unless a program really runs confined on this machine."""

    async def probe() -> str:
        sandbox = Sandbox()
        try:
            return (await sandbox.run(SandboxJob({"tests": "import decimal"}))).failure
        except ItemError as error:
            return str(error)
        finally:
            await sandbox.close()

    reason = f"this system is {sys.platform}"
    if sys.platform == "linux":
        with ThreadPoolExecutor(1) as thread:  # The caller's thread may have a loop running.
            reason = thread.submit(asyncio.run, probe()).result()
    if reason:
        raise InputError(
            f"generated code can't be isolated here, so it won't be run ({reason}). It needs "
            "Linux 5.13 or later on x86-64 or ARM64, with Landlock and seccomp enabled."
        )
