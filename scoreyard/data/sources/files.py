"""The files that a path stands for: one, a folder's or a glob's, here or in object storage."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from scoreyard.core.errors import InputError, suggest
from scoreyard.data.formats import readers, suffix_of
from scoreyard.data.sources.local_file import LocalFile
from scoreyard.spec.dataset import ReadOptions

_URL = re.compile(r"[a-z][a-z0-9+]+://")
_SHARD_AND_SUFFIX = re.compile(r"(-\d+-of-\d+[^./]*)?\.\w+(\.gz)?$", re.IGNORECASE)
# Hidden files, Excel's lock files, and the notes that travel with a dataset.
_NOT_DATA = re.compile(r"(^|/)(\.|~\$|__MACOSX/|(readme|licen[cs]e)[^/]*$)", re.IGNORECASE)


def is_url(path: str) -> bool:
    """Whether a path starts with a scheme, such as `s3://`."""
    return bool(_URL.match(path))


def local_path(path: str, folder: Path) -> Path:
    """Resolve a spec's path against `folder`, expanding `~`."""
    if "\0" in path:
        raise InputError(f"{path!r} is not a path.")
    return folder / os.path.expanduser(path)  # noqa: PTH111 (Path's own raises on `~$faq.xlsx`)


def find_sources(path: str, folder: Path, reading: ReadOptions) -> Iterator[LocalFile]:
    """Yield a path's files in name order. A remote one's copy lasts until the next is read."""
    if is_url(path):
        yield from _remote_sources(path, reading)
        return
    target = local_path(path, folder)
    if os.path.isfile(target):  # noqa: PTH113 (Path's own raises on an overlong name)
        yield LocalFile(target, path, reading)
        return
    if os.path.isdir(target):  # noqa: PTH112
        base, pattern = path, "**/*"
    elif glob.has_magic(path):
        base, pattern = _split_glob(path)
    else:
        siblings = glob.glob("*.*", root_dir=target.parent)  # noqa: PTH207
        hint = f" {suggest(target.name, sorted(siblings)[:50])}" if siblings else ""
        raise InputError(f"There is no file {target}.{hint}")
    root = local_path(base, folder)
    found = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207
    names = (Path(name).as_posix() for name in found if not (root / name).is_dir())
    for name in _data_files(names, path, reading):
        yield LocalFile(root / name, posixpath.join(base, name), reading, _subset(name))


def _split_glob(path: str) -> tuple[str, str]:
    parts = Path(path).parts if not is_url(path) else path.split("/")
    fixed = next(at for at, part in enumerate(parts) if glob.has_magic(part))
    base = "/".join(parts[:fixed]) if is_url(path) else posixpath.join("", *parts[:fixed])
    return base, "/".join(parts[fixed:])


def _data_files(names: Iterable[str], path: str, reading: ReadOptions) -> list[str]:
    found = sorted(
        name
        for name in names
        if not _NOT_DATA.search(name) and (reading.format or suffix_of(name) in readers())
    )
    if not found:
        raise InputError(f"{path} holds no data files ({', '.join(sorted(readers()))}).")
    return found


def _subset(name: str) -> str:
    return _SHARD_AND_SUFFIX.sub("", name)


def _remote_sources(url: str, reading: ReadOptions) -> Iterator[LocalFile]:
    import fsspec

    web = url.startswith(("http://", "https://"))
    # A signed link's query is a secret, and so is a password.
    shown = re.sub(r"(?<=://)[^/]*@", "", url.partition("?")[0] if web else url)
    try:
        system, target = fsspec.url_to_fs(url, skip_instance_cache=True)
        if web or (not glob.has_magic(url) and system.isfile(target)):
            files: list[tuple[str, str, str | None]] = [(target, shown, None)]
        else:
            base, pattern = _split_glob(url) if glob.has_magic(url) else (url, "**")
            root = fsspec.url_to_fs(base)[1].rstrip("/")
            listed = system.glob(f"{root}/{pattern}", detail=True)
            names = (
                name.removeprefix(f"{root}/")
                for name, details in listed.items()
                if details["type"] == "file"
            )
            place = _split_glob(shown)[0] if glob.has_magic(url) else shown
            files = [
                (f"{root}/{name}", posixpath.join(place, name), _subset(name))
                for name in _data_files(names, shown, reading)
            ]
        with TemporaryDirectory(prefix="scoreyard-") as folder:
            for remote, name, subset in files:
                system.get_file(remote, str(copy := Path(folder) / "copy"))
                yield LocalFile(copy, name, reading, subset)
    except InputError:
        raise
    except Exception as error:  # Each storage library has its own.
        reason = "not found" if isinstance(error, FileNotFoundError) else str(error)
        raise InputError(f"Cannot read {shown}: {reason.replace(url, shown)}") from None
