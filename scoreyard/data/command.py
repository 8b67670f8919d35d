"""A command as a dataset. Its one item holds all that its result depends on."""

import hashlib
import shlex
import shutil
from pathlib import Path
from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.core.keys import digest
from scoreyard.core.messages import Message
from scoreyard.core.records import Item, encode
from scoreyard.spec.command import Command
from scoreyard.spec.dataset import DatasetSpec
from scoreyard.spec.metric import MetricSpec


def command_item(spec: DatasetSpec, folder: Path) -> Item:
    """Return a command dataset's one item: its settings and digests of the files it names.

    Paths are left as written, so that the same spec in another folder is the same dataset.
    """
    arguments = spec.command or []
    named = [name for name in arguments if _is_file(folder / name)]
    if not spec.image and arguments[0] not in named and not shutil.which(arguments[0]):
        raise InputError(f"there is no program {arguments[0]!r}.")
    contents = {name: _content(folder / name) for name in [*named, *spec.mounts.values()]}
    settings = spec.model_dump(include={"command", "env", "mounts", "image", "revision"})
    fields = {**settings, "contents": contents}
    # A response is reused by its messages, so they must hold all of this.
    messages = [Message("user", encode(fields))]
    return Item(shlex.join(arguments), fields=fields, messages=messages)


def resolved_command(spec: DatasetSpec, folder: Path) -> dict[str, Any]:
    """Return the `Command` with absolute paths, since it runs in a folder of its own."""
    arguments = [
        str((folder / name).absolute()) if _is_file(folder / name) else name
        for name in spec.command or []
    ]
    mounts = {target: str((folder / source).absolute()) for target, source in spec.mounts.items()}
    written = spec.model_dump(include=set(Command.model_fields))
    return {**written, "command": arguments, "mounts": mounts}


def figure_metrics(spec: DatasetSpec) -> dict[str, MetricSpec]:
    """Return a command's `figure` metrics. With none declared, one says that it finished."""
    for name, metric in spec.metrics.items():
        if metric.type != "figure":
            raise InputError(f"metric {name}: a command's metrics are all of the type `figure`.")
    declared = {name: {"key": name, **m.model_dump()} for name, m in spec.metrics.items()}
    finished = {"type": "figure", "range": [0, 1], "better": "higher", "weight": 0}
    chosen = declared or {"finished": finished}
    return {name: MetricSpec.model_validate(options) for name, options in chosen.items()}


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # An argument may be too long to be a name.
        return False


def _content(path: Path) -> str:
    if path.is_dir():
        files = (f for f in sorted(path.rglob("*")) if f.is_file() and f.suffix != ".pyc")
        return digest([(str(file.relative_to(path)), _content(file)) for file in files]).hex()
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
