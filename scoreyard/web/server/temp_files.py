"""A file on this machine's disk, for a clerk to read."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from starlette.concurrency import run_in_threadpool


@asynccontextmanager
async def local_copy(fill: Callable[[BinaryIO], object]) -> AsyncIterator[Path]:
    def write(path: Path) -> Path:
        with path.open("wb") as file:
            fill(file)
        return path

    with TemporaryDirectory(prefix="scoreyard-") as folder:
        yield await run_in_threadpool(write, Path(folder) / "copy")
