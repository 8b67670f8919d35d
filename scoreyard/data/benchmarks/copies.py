"""A copy of a benchmark's files, downloaded or the user's own."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from scoreyard.core.errors import InputError, suggest
from scoreyard.data.formats import suffix_of
from scoreyard.data.sources.downloads import from_hub, from_url
from scoreyard.spec.benchmark import Benchmark, BenchmarkFiles

_SUBSET = "{subset}"


@dataclass(frozen=True)
class BenchmarkCopy:
    """A local folder of a benchmark's files, and the layout that it follows."""

    layout: BenchmarkFiles
    root: Path
    inside: str = ""
    """The layout's leading folders that `root` is already inside."""
    only: Path | None = None
    """The one file of items, where the user named a file."""

    def tests(self) -> list[tuple[Path, str | None]]:
        """Return the files of items to evaluate, each with its subset."""
        found = self.find(self.layout.test)
        if self.only is None:
            return found
        return [each for each in found if each[0] == self.only] or [(self.only, None)]

    def find(self, pattern: str, subset: str | None = None) -> list[tuple[Path, str | None]]:
        """Return the files like a layout's pattern, gzipped or not, each with its subset."""
        if not pattern.startswith(self.inside):
            return []
        pattern = pattern.removeprefix(self.inside)
        wildcard = pattern.replace(_SUBSET, glob.escape(subset) if subset else "*")
        paths = sorted(self.root.glob(wildcard))
        paths += [
            each for each in self.root.glob(f"{wildcard}.gz") if each.with_suffix("") not in paths
        ]
        naming = re.escape(pattern).replace(r"\*", ".*").replace(re.escape(_SUBSET), "([^/]+)")
        found = []
        for path in sorted(paths):
            match = re.match(naming, path.relative_to(self.root).as_posix())
            found.append((path, match[1] if match and match.lastindex else None))
        return found

    def name_of(self, path: Path) -> str:
        """Return the name by which error messages call a file."""
        return path.relative_to(self.root).as_posix()


def download(benchmark: Benchmark, subsets: list[str], with_examples: bool) -> BenchmarkCopy | None:
    """Fetch a benchmark's files into the cache. Return None if it has no `hub` or `url`."""
    layout = benchmark.layouts[0]
    for subset in subsets if benchmark.subsets else []:
        if subset not in benchmark.subsets:
            hint = suggest(subset, benchmark.subsets)
            raise InputError(f"{benchmark.title} has no subset {subset!r}. {hint}")
    paths = dict.fromkeys(
        pattern.replace(_SUBSET, subset)
        for pattern in layout.patterns(with_examples)
        for subset in subsets or benchmark.subsets or ["*"]
    )
    if layout.hub:
        return BenchmarkCopy(layout, from_hub(layout.hub, layout.revision, list(paths)))
    return BenchmarkCopy(layout, from_url(layout.url, list(paths))) if layout.url else None


def local_copy(benchmark: Benchmark, path: Path) -> BenchmarkCopy:
    """Find which layout a user's copy follows. `path` is any of its folders, or one file."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    root, only = (path.parent, path) if path.is_file() else (path, None)
    copies = [
        BenchmarkCopy(layout, root, layout.test[:depth], only)
        for layout in benchmark.layouts
        for depth in [0, *(slash.end() for slash in re.finditer("/", layout.test))]
        if _SUBSET not in layout.test[:depth]
    ]
    # Deepest last: a bare `{subset}.json` would match any stray file.
    for copy in sorted(copies, key=lambda copy: copy.inside.count("/")):
        if any(only in (None, found) for found, _ in copy.find(copy.layout.test)):
            return copy
    if only:  # Under a name of the user's own.
        deepest = [
            BenchmarkCopy(each, root, each.test[: each.test.rfind("/") + 1], only)
            for each in benchmark.layouts
        ]
        alike = (each for each in deepest if suffix_of(each.layout.test) == suffix_of(only.name))
        return next(alike, deepest[0])
    expected = " or ".join(layout.test for layout in benchmark.layouts)
    raise InputError(f"{path} is not a copy of {benchmark.title}, which has {expected}.")
