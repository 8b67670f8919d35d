"""The fork server: reads jobs from standard input and writes outcomes to standard output."""

import gc
import json
import os
import select
import site
import sys
import time
from importlib import import_module
from pathlib import Path

from . import scratch
from .confine import Confinement
from .job import SandboxJob, SandboxResult
from .process import WATCH_SECONDS, SandboxProcess

_OFTEN_IMPORTED = ("bisect", "collections", "copy", "heapq", "math", "re", "string", "typing")


class Server:
    """Starts a confined child for each job that arrives, and replies when it ends."""

    def __init__(self, folder: Path, confinement: Confinement) -> None:
        self._folder, self._confinement = folder, confinement
        self._processes: dict[int, tuple[int, SandboxProcess]] = {}
        self._events = select.poll()
        self._events.register(0, select.POLLIN)
        self._unread = b""

    def serve(self, worker: int) -> None:
        """Work until the worker closes the input or is gone, however it ended."""
        watched = time.monotonic()
        try:
            while os.getppid() == worker:
                for descriptor, _ in self._events.poll(1000 * WATCH_SECONDS):
                    if descriptor in self._processes:
                        self._events.unregister(descriptor)
                        number, process = self._processes.pop(descriptor)
                        _reply(number, process.finish())
                    elif not self._read_jobs():
                        return
                if time.monotonic() - watched >= WATCH_SECONDS:
                    watched = time.monotonic()
                    for _, process in self._processes.values():
                        process.watch()
        finally:
            for _, process in self._processes.values():
                process.stop(SandboxResult())
                process.finish()

    def _read_jobs(self) -> bool:
        received = os.read(0, 2**16)
        *lines, self._unread = (self._unread + received).split(b"\n")
        for number, job in map(json.loads, lines):
            try:
                process = SandboxProcess(
                    SandboxJob(*job), self._folder / str(number), self._confinement
                )
            except OSError as error:
                _reply(number, SandboxResult(fault=f"the program could not be started: {error}"))
            else:
                self._processes[process.ended] = number, process
                self._events.register(process.ended, select.POLLIN)
        return bool(received)


def _reply(number: int, outcome: SandboxResult) -> None:
    sys.stdout.write(json.dumps([number, outcome]) + "\n")
    sys.stdout.flush()


def main(worker: int, folder: str, libraries: list[str]) -> None:
    """Serve the process `worker`, with jobs' folders in `folder` and `libraries` as `sys.path`."""
    try:
        os.open(os.devnull, os.O_RDONLY)  # Keeps the report pipe's descriptor free of other uses.
        os.umask(0o077)
        sys.path[:] = libraries
        site.setquit()
        for name in _OFTEN_IMPORTED:
            import_module(name)
        server = Server(Path(folder), Confinement(libraries))
        gc.freeze()  # A collection in a child would copy every page that it touched.
        server.serve(worker)
    finally:
        scratch.remove(Path(folder))
