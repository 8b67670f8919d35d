"""File formats. Each module here has `SUFFIXES` and `read(source)`, and is found automatically.

A module imports its heavy libraries inside `read`, since all are loaded to learn their suffixes.

May import `cells`, `layouts` and `sources`.
"""

import gzip
import importlib
import pkgutil
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from scoreyard.core.errors import InputError
from scoreyard.data.limits import check_unpacked
from scoreyard.data.sources.local_file import LocalFile, Record


@cache
def readers() -> dict[str, Callable[[LocalFile], Iterator[Record]]]:
    """Return each format's `read` function, by file suffix."""
    names = [found.name for found in pkgutil.iter_modules(__path__)]
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return {suffix: module.read for module in modules for suffix in module.SUFFIXES}


def suffix_of(name: str) -> str:
    """Return a file name's suffix in lower case, without the dot and ignoring `.gz`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix.lstrip(".")


def read_records(source: LocalFile) -> Iterator[Record]:
    """Stream a file's rows with the reader for its format, decompressing gzip first."""
    suffix = (source.reading.format or suffix_of(source.name)).lower().lstrip(".")
    if suffix not in readers():
        raise InputError(
            "{file}: unknown format {suffix!r}. Set `format:` to one of {formats}.",
            code="unknown_format",
            file=source.name,
            suffix=suffix,
            formats=", ".join(sorted(readers())),
        )
    try:
        with source.path.open("rb") as file:
            packed = file.read(2) == b"\x1f\x8b"
        if packed:
            with TemporaryDirectory(prefix="scoreyard-") as folder:
                yield from readers()[suffix](_unpacked(source, Path(folder) / "unpacked"))
        else:
            yield from readers()[suffix](source)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError(
            "Cannot read {file}: {reason}.", code="unreadable_file", file=source.name, reason=reason
        ) from None


def _unpacked(source: LocalFile, target: Path) -> LocalFile:
    """Unpack before reading: it is quick, so a cut-off or oversized archive is refused at once."""
    size = source.path.stat().st_size
    with gzip.open(source.path) as packed, target.open("wb") as plain:
        while block := packed.read(2**20):
            plain.write(block)
            check_unpacked(source.name, size, plain.tell())
    return replace(source, path=target)
