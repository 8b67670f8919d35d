"""A digest of the code and the libraries that make a metric's scores.

It is part of each score's reuse key, so a changed metric never reuses stale scores, whether or not
its `version` was raised. Imports are read from the source, since many are made only when needed.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from scoreyard.core.keys import digest
from scoreyard.scoring.metric import Metric

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"^ *(?:from ([a-z][\w.]*) import (\([^)]*|.*)|import ([a-z][\w.]*))", re.M)
# The rest of Scoreyard decides what is scored, which the key holds anyway, and not how.
_FOLLOWED = re.compile(
    r"scoring(?!/registry)|replies|isolation|core/(records|messages)|spec/prompt_template"
    r"|models/engines/embedding|solvers/stored|data/layouts"
)
# The files of these folders may be loaded by name or in another process, so they count together.
_WHOLE_FOLDERS = "isolation/sandbox", "scoring/user_code"
# Our own code, which the sandbox loads as `sandbox`, and libraries that only carry records.
_NOT_VERSIONED = {"scoreyard", "sandbox", "msgspec", "pydantic"}


def code_digest(metric: Metric) -> str:
    """Return the digest for a metric and those inside it. People's labels need none."""
    if metric.by_people:
        return ""
    inner = [code_digest(value) for _, value in metric if isinstance(value, Metric)]
    modules = [type(metric).__module__]
    modules += ["scoreyard.replies.reasoning"] * bool(metric.judge_names())
    modules += ["scoreyard.models.engines.embedding"] * bool(metric.embedder_names())
    return digest(list(map(module_digest, modules)), inner).hex()


def dependencies(module: str) -> tuple[set[Path], set[str]]:
    """Return the files of Scoreyard that a module's scores depend on, and the libraries."""
    files: set[Path] = set()
    seen, waiting = {module}, [module]
    while waiting:
        for path in set(_files(waiting.pop())) - files:
            files.add(path)
            names = set(_imports(path))
            waiting += names - seen
            seen |= names
    libraries = {name.partition(".")[0] for name in seen}
    return files, libraries - sys.stdlib_module_names - _NOT_VERSIONED


@cache
def module_digest(module: str) -> str:
    """Return a digest of a module's `dependencies`."""
    files, libraries = dependencies(module)
    sources = [path.read_bytes() for path in sorted(files)]
    return digest(sys.version_info[:2], sources, sorted(_versions(libraries))).hex()


def _imports(path: Path) -> Iterator[str]:
    for package, members, module in _IMPORT.findall(path.read_text("utf-8")):
        yield package or module
        yield from (f"{package}.{name}" for name in re.findall(r"\b[a-z]\w*", members))


def _files(module: str) -> Iterable[Path]:
    package, _, name = module.replace(".", "/").partition("/")
    if package != "scoreyard" or not _FOLLOWED.match(name):
        return []
    path = _ROOT / name / "__init__.py" if (_ROOT / name).is_dir() else _ROOT / f"{name}.py"
    if not path.exists():  # A function, not a module.
        return []
    return path.parent.glob("*.py") if name.startswith(_WHOLE_FOLDERS) else [path]


def _versions(libraries: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each library's version, and those of the libraries that it always needs."""
    seen, waiting = set(libraries), list(libraries)
    while waiting:
        with suppress(PackageNotFoundError):  # Some are for other systems.
            found = distribution(waiting.pop()).metadata
            yield found["Name"], found["Version"]
            needed = (each for each in found.get_all("Requires-Dist", []) if "extra ==" not in each)
            names = {re.split(r"[^\w.-]", each)[0] for each in needed}
            waiting += names - seen
            seen |= names
