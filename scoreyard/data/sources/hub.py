"""A Hugging Face dataset's files, by the configurations and splits that its card declares."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from scoreyard.core.errors import InputError, suggest
from scoreyard.data.sources.downloads import from_hub
from scoreyard.data.sources.files import find_sources
from scoreyard.data.sources.local_file import LocalFile
from scoreyard.spec.base import parse_yaml
from scoreyard.spec.dataset import DatasetSpec

_FRONT_MATTER = re.compile(rb"\s*---\r?\n(.*?)\n---", re.DOTALL)


def hub_sources(dataset: str, spec: DatasetSpec) -> Iterator[LocalFile]:
    """Download a hub dataset's chosen configuration and split, and yield its files."""
    patterns = [spec.path, f"{spec.path}/*"] if spec.path else _declared_files(dataset, spec)
    root = from_hub(dataset, spec.revision, patterns)
    names = (path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
    wanted = {name for name in names if any(fnmatch(name, pattern) for pattern in patterns)}
    if not wanted:
        raise InputError(
            f"{dataset} has no file like {patterns[0]}. Choose another `split:`, "
            "or name its data files with `path:`."
        )
    # Here `split` has chosen the files, so it is not a key inside them.
    reading = spec if spec.path else spec.model_copy(update={"split": None})
    sources = [each for each in find_sources("**/*", root, reading) if each.name in wanted]
    several = len({source.subset for source in sources}) > 1
    for source in sources:
        subset = source.subset if several else None
        yield replace(source, name=f"{dataset}/{source.name}", subset=subset)


def _declared_files(dataset: str, spec: DatasetSpec) -> list[str]:
    configs = _configs(from_hub(dataset, spec.revision, ["README.md"]) / "README.md")
    try:
        by_name = {str(config["config_name"]): config for config in configs}
        default = next((name for name in by_name if by_name[name].get("default")), "default")
        config = _choose(dataset, "config", spec.config, default, by_name) if by_name else {}
        files = config.get("data_files")
        if not files:
            folder = config.get("data_dir") or (None if by_name else spec.config)
            return _named_after(spec.split or "test", f"{folder}/" if folder else "")
        if isinstance(files, str) or isinstance(files[0], str):
            files = [{"split": "train", "path": files}]
        splits = {str(each["split"]): each["path"] for each in files}
        paths = _choose(dataset, "split", spec.split, "test", splits)
        return [paths] if isinstance(paths, str) else [str(path) for path in paths]
    except KeyError, TypeError, AttributeError:
        raise InputError(f"Cannot follow {dataset}'s card. Name its files with `path:`.") from None


def _configs(card: Path) -> Any:
    found = _FRONT_MATTER.match(card.read_bytes()) if card.exists() else None
    settings = parse_yaml(found[1], str(card)) if found else None
    return (settings.get("configs") if isinstance(settings, dict) else None) or []


def _named_after(split: str, folder: str) -> list[str]:
    """The hub's convention: the split's name is a whole word of the path."""
    return [f"{folder}{before}{split}[-._/0-9]*" for before in ("", "*[-._/]")]


def _choose(dataset: str, key: str, asked: str | None, usual: str, known: dict[str, Any]) -> Any:
    if asked is not None and asked not in known:
        raise InputError(f"{dataset} has no {key} {asked!r}. {suggest(asked, known)}")
    name = asked or (usual if len(known) > 1 else next(iter(known)))
    if name not in known:
        raise InputError(f"{dataset} needs a `{key}:`. Choose from: {', '.join(known)}.")
    return known[name]
