"""Finds a hosted model's files, and the fingerprint that tells one set of weights from another."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.core.home import home
from scoreyard.core.keys import digest

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"

_SETTINGS = ["*.json", "*.txt", "*.model", "*.tiktoken", "*.jinja"]
_WEIGHTS = ["*.safetensors", "pytorch_model*.bin", "adapter_model.bin"]
_CODE = "*.py"
_NOT_NEEDED = ["onnx/*", "openvino/*", "original/*", "consolidated*", "trainer_state.json"]
_HUB_ID = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)?", re.ASCII)


def locate(hosted: str, folder: Path) -> str:
    """Return a folder's absolute path, or else the hub id."""
    path = folder / Path(hosted).expanduser()
    if path.is_dir():
        return str(path.absolute())
    if not _HUB_ID.fullmatch(hosted):
        raise InputError(f"there is no folder {path}.")
    return hosted


def trusts_code(engine_args: Mapping[str, Any]) -> bool:
    """Whether the user lets the model's own Python files run, which makes them a part of it."""
    return engine_args.get("trust_remote_code") is True


def code_files(folder: Path) -> list[Path]:
    """Return the Python files that come with a model."""
    return sorted(folder.glob(_CODE))


def fingerprint(source: str, revision: str | None = None, *, with_code: bool = False) -> str:
    """Return the hub's commit, or a digest of the folder's contents."""
    folder = settings_folder(source, revision)
    if not Path(source).is_absolute():
        return folder.name
    if not is_model(folder):
        raise InputError(f"{folder} holds no config.json, so it is not a model's folder.")
    # An embedding model keeps its pooling and projection in numbered folders.
    paths = list(filter(_is_used, [*folder.glob("*"), *folder.glob("[0-9]_*/*")]))
    paths += code_files(folder) if with_code else []
    names = sorted(str(path.relative_to(folder)) for path in paths)
    if not weight_files(folder):
        raise InputError(f"{folder} holds no weights (*.safetensors or pytorch_model*.bin).")
    return digest([(name, _file_digest(folder / name)) for name in names]).hex()


def fetch(source: str, expected: str, *, with_code: bool = False) -> Path:
    """Return the local folder of the weights that have the expected fingerprint."""
    if Path(source).is_absolute():
        if not Path(source).is_dir():
            raise InputError(f"{source} is not on this node. Keep it on storage that all share.")
        if fingerprint(source, with_code=with_code) != expected:
            raise InputError(f"{source} has changed since the run began. Run the spec anew.")
        return Path(source)
    others = [*_SETTINGS, _CODE] if with_code else _SETTINGS
    for weights in _WEIGHTS:
        folder = _download(source, expected, [*others, weights])
        if any(folder.glob(weights)):
            return folder
    raise InputError(f"{source} holds no weights (*.safetensors or pytorch_model*.bin).")


def settings_folder(source: str, revision: str | None) -> Path:
    """Return a folder that holds at least the model's config, without fetching its weights."""
    if Path(source).is_absolute():
        return Path(source)
    return _download(source, revision, [CONFIG, ADAPTER_CONFIG])


def is_model(folder: Path) -> bool:
    """Whether the folder holds the config of a model or of an adapter."""
    return (folder / CONFIG).is_file() or is_adapter(folder)


def is_adapter(folder: Path) -> bool:
    """Whether the folder holds a peft adapter's config."""
    return (folder / ADAPTER_CONFIG).is_file()


def read_settings(path: Path) -> dict[str, Any]:
    """Return the JSON object in a file. Raises InputError if it holds none."""
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} should hold a JSON object.")
    return settings


def weight_files(folder: Path) -> list[Path]:
    """Return the files that an engine would read: those of the first format present."""
    found = (sorted(filter(_is_used, folder.glob(pattern))) for pattern in _WEIGHTS)
    return next(filter(None, found), [])


def saved_bytes(source: str, expected: str) -> int:
    """Return the size of the weights, or 0 if the hub won't tell."""
    if files := weight_files(settings_folder(source, expected)):
        return sum(path.stat().st_size for path in files)
    from huggingface_hub import model_info

    with suppress(Exception):
        listed = model_info(source, revision=expected, files_metadata=True, timeout=30).siblings
        sizes = {each.rfilename: each.size or 0 for each in listed or ()}
        used = [name for name in sizes if "/" not in name and _is_used(Path(name))]
        totals = (sum(sizes[name] for name in used if fnmatch(name, kind)) for kind in _WEIGHTS)
        return next(filter(None, totals), 0)
    return 0


def _is_used(path: Path) -> bool:
    wanted = any(fnmatch(path.name, pattern) for pattern in _SETTINGS + _WEIGHTS)
    return wanted and not any(fnmatch(path.name, pattern) for pattern in _NOT_NEEDED)


def _file_digest(path: Path) -> str:
    """Weights are large, so a digest is remembered until the file's inode changes in any way."""
    stat = path.stat()
    state = (str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    memo = home() / "fingerprints" / digest(state).hex()
    with suppress(OSError):
        if len(known := memo.read_text()) == 64:
            return known
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if stat.st_size > 2**26:
        with suppress(OSError):
            memo.parent.mkdir(exist_ok=True)
            memo.write_text(found)
    return found


def _download(hub_id: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()  # For good, since several threads download.
    try:
        folder = snapshot_download(
            hub_id, revision=revision, allow_patterns=patterns, ignore_patterns=_NOT_NEEDED
        )
    except Exception as error:  # The hub's errors share no base class.
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"{hub_id} is neither a folder nor a model that the hub will give: {reason}"
        ) from None
    return Path(folder)
