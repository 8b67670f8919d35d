"""Temporary files, through which uploads reach the processes of a `RequestPool`."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from starlette.concurrency import run_in_threadpool


@asynccontextmanager
async def local_copy(fill: Callable[[BinaryIO], object]) -> AsyncIterator[Path]:
    """Yield the path of a file that `fill` has written, and delete it afterwards."""

    def write(path: Path) -> Path:
        with path.open("wb") as file:
            fill(file)
        return path

    with TemporaryDirectory(prefix="scoreyard-") as folder:
        yield await run_in_threadpool(write, Path(folder) / "copy")
