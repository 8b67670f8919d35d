"""The benchmarks that can be named: the bundled ones and the user's own."""

import re
from pathlib import Path

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.home import home_path
from scoreyard.data.sources.files import local_path
from scoreyard.spec.base import read_yaml, validate
from scoreyard.spec.benchmark import Benchmark

_SUFFIXES = (".yaml", ".yml")


def benchmark_files() -> dict[str, Path]:
    """Return each benchmark's file by name. A user's file replaces a bundled one of its name."""
    folders = [Path(__file__).parent, home_path() / "benchmarks"]
    paths = [path for folder in folders for path in folder.glob("[!.]*")]
    return dict(sorted({path.stem: path for path in paths if path.suffix in _SUFFIXES}.items()))


def find_benchmark(name: str, folder: Path) -> Path:
    """Return a benchmark's YAML file, given its name or a path relative to `folder`."""
    if name.endswith(_SUFFIXES):
        return local_path(name, folder)
    files = benchmark_files()
    by_spelling = {_letters(each): path for each, path in files.items()}
    if found := files.get(name) or by_spelling.get(_letters(name)):
        return found
    raise InputError(f"There is no benchmark {name!r}. {suggest(name, files)}")


def load_benchmark(path: Path) -> Benchmark:
    """Read and validate a benchmark's YAML file."""
    return validate(Benchmark, read_yaml(path), str(path))


def _letters(name: str) -> str:
    """`MATH-500` and `math500` are one name."""
    return re.sub(r"[\W_]", "", name).lower()
