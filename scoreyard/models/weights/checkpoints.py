"""A glob of checkpoint folders as a list of models."""

import glob
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scoreyard.core.errors import InputError
from scoreyard.models.weights import inspection, model_files
from scoreyard.spec.model import ModelSpec

# Not just any number: the 8 in llama-3-8b is no step.
_STEP = re.compile(r"(?:checkpoint|ckpt|step|iter|iteration|epoch)[-_=]?(\d+)|^(\d+)$", re.I)
_BEING_WRITTEN = re.compile(r"^te?mp[-_.]|[-_.]te?mp$")


class Checkpoint(NamedTuple):
    """A model's folder that a glob matched, with its training step if that is known."""

    folder: Path
    label: str
    """The part of its path that the glob left open."""
    step: int | None

    def model(self, series: str, settings: ModelSpec) -> tuple[str, ModelSpec]:
        """Return its name, and the settings with its own place in the series."""
        own = {"hosted": str(self.folder), "series": settings.series or series, "step": self.step}
        return f"{series}-{self.label}", settings.model_copy(update=own)


def find_checkpoints(pattern: Path) -> list[Checkpoint]:
    """Return the models' folders that match, in step order. Only `*` is special."""
    open_places = [place for place, part in enumerate(pattern.parts) if "*" in part]
    escaped = "*".join(map(glob.escape, str(pattern).split("*")))
    found = []
    for folder in map(Path, glob.glob(escaped)):  # noqa: PTH207
        parts = [folder.parts[place] for place in open_places]
        if model_files.is_model(folder) and not any(map(_BEING_WRITTEN.search, parts)):
            found.append(Checkpoint(folder, "-".join(parts), _step(folder, parts)))
    return sorted(found, key=lambda each: (each.step is None, each.step, each.label))


def expand_globs(models: Mapping[str, ModelSpec], folder: Path) -> dict[str, ModelSpec]:
    """Replace each model whose `hosted` is a glob with one model for each checkpoint."""
    expanded: dict[str, ModelSpec] = {}
    for name, model in models.items():
        for own_name, own in _expand(name, model, folder) if model.is_glob else [(name, model)]:
            if own_name in expanded:
                raise InputError(f"models.{name}: two models would be called {own_name!r}.")
            expanded[own_name] = own
    return expanded


def _expand(name: str, model: ModelSpec, folder: Path) -> list[tuple[str, ModelSpec]]:
    pattern = folder / Path(model.hosted or "").expanduser()
    if not (found := find_checkpoints(pattern)):
        raise InputError(f"models.{name}: no model's folder matches {pattern}.")
    for checkpoint in found:
        try:
            inspection.require_complete(checkpoint.folder)
        except InputError as error:
            raise InputError(
                f"models.{name}: {checkpoint.folder} is not complete: {error}. While training "
                "goes on, use `scoreyard watch`."
            ) from None
    return [checkpoint.model(name, model) for checkpoint in found]


def _step(folder: Path, parts: list[str]) -> int | None:
    for part in reversed(parts):
        if found := _STEP.search(part):
            return int(found[1] or found[2])
    with suppress(InputError, KeyError, TypeError, ValueError):
        return int(model_files.read_settings(folder / "trainer_state.json")["global_step"])
    return None
