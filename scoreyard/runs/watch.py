"""Evaluates a training run's checkpoints as they appear.

It keeps no state of its own: a checkpoint is done if the store has a finished run of its weights.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from scoreyard.core.errors import InputError
from scoreyard.models.weights.checkpoints import Checkpoint, find_checkpoints
from scoreyard.models.weights.inspection import require_complete
from scoreyard.runs.control import RunObserver
from scoreyard.runs.plan.planner import PreparedRun, prepare
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.run import SpecSource
from scoreyard.spec.shorthand import series_name

Listing = frozenset[tuple[str, int, int]]
"""Each file's name, size and time of change."""

_ATTEMPTS = 3
_RETRY_SECONDS = 60


@dataclass
class _Seen:
    listing: Listing
    due: float
    """When it will have been still for long enough."""
    attempts: int = 0


class Watcher:
    """Tells which checkpoints in a folder are ready, and gives each one its spec."""

    def __init__(
        self, folder: Path, source: SpecSource, settle: float, observer: RunObserver
    ) -> None:
        """`folder` holds the checkpoints, or is a glob of them."""
        self._pattern = folder.absolute() if "*" in str(folder) else folder.absolute() / "*"
        self._source, self._settle, self._observer = source, settle, observer
        self._seen: dict[Checkpoint, _Seen] = {}
        # The spec's own glob, if it has one, gives the checkpoints their name and settings.
        models = source.spec.models
        own = series_name(str(self._pattern)), ModelSpec(hosted="*")
        self._series, self._settings = next(((n, m) for n, m in models.items() if m.is_glob), own)
        self._others = {name: model for name, model in models.items() if not model.is_glob}

    @property
    def settling(self) -> bool:
        """Whether a checkpoint has been seen that is still to have its first turn."""
        return any(not seen.attempts for seen in self._seen.values())

    def ready(self) -> Iterator[Checkpoint]:
        """Yield those that are whole and have stopped changing: each once, until it changes."""
        found = find_checkpoints(self._pattern)
        self._seen = {each: self._look(each) for each in found}
        for checkpoint in found:
            # Again, because evaluating the one before may have taken hours.
            seen = self._seen[checkpoint] = self._look(checkpoint)
            if time.monotonic() < seen.due:
                continue
            seen.attempts, seen.due = seen.attempts + 1, float("inf")
            try:
                require_complete(checkpoint.folder)
            except InputError as error:
                self._observer.note(f"{checkpoint.label} is not complete yet: {error}.")
            else:
                yield checkpoint

    def retry(self, checkpoint: Checkpoint) -> None:
        """Offer one that failed again later, a few times."""
        seen = self._seen[checkpoint]
        if seen.attempts < _ATTEMPTS:
            seen.due = time.monotonic() + _RETRY_SECONDS * seen.attempts**2

    def source_for(self, checkpoint: Checkpoint) -> tuple[str, SpecSource]:
        """Return the checkpoint's name as a model, and the spec that evaluates it."""
        name, model = checkpoint.model(self._series, self._settings)
        return name, self._with(name, model)

    def plan_with_placeholder(self, limit: int | None) -> PreparedRun:
        """Plan with a stand-in, so that a faulty spec shows now and not hours into training."""
        stand_in = ModelSpec(base_url="http://never-called", generation=self._settings.generation)
        return prepare(self._with(self._series, stand_in), limit)

    def _with(self, name: str, model: ModelSpec) -> SpecSource:
        spec = self._source.spec.model_copy(update={"models": {name: model, **self._others}})
        return replace(self._source, spec=spec)

    def _look(self, checkpoint: Checkpoint) -> _Seen:
        listing, seen = _listing(checkpoint.folder), self._seen.get(checkpoint)
        if seen and seen.listing == listing:
            return seen
        return _Seen(listing, time.monotonic() + self._settle)


def _listing(folder: Path) -> Listing:
    files = set()
    with suppress(OSError):  # Training deletes old checkpoints.
        for path in folder.iterdir():
            stat = path.stat()
            files.add((path.name, stat.st_size, stat.st_ctime_ns))
    return frozenset(files)
