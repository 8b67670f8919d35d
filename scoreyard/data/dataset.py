"""Opens a dataset's spec as a stream of rows, with any subsets and sampling applied."""

import heapq
import pickle
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import msgspec

from scoreyard.core.errors import InputError, at, suggest
from scoreyard.core.records import Item
from scoreyard.data.benchmarks.catalogue import find_benchmark, load_benchmark
from scoreyard.data.benchmarks.copies import download, local_copy
from scoreyard.data.benchmarks.reader import BenchmarkReader
from scoreyard.data.command import command_item, figure_metrics
from scoreyard.data.formats import read_records
from scoreyard.data.layouts.choices import with_options
from scoreyard.data.layouts.items import LocatedItem, ask, read_items, render
from scoreyard.data.sources.files import find_sources, local_path
from scoreyard.data.sources.hub import hub_sources
from scoreyard.data.sources.local_file import LocalFile
from scoreyard.spec.dataset import DatasetSpec
from scoreyard.spec.generation import Generation
from scoreyard.spec.metric import MetricSpec


class Row(NamedTuple):
    """An item, and where it is in its dataset."""

    number: int
    """Its place in the whole dataset, from 0, whether or not a sample is taken."""
    origin: str
    """Where a user finds it, such as `faq.xlsx, row 12`."""
    item: Item


@dataclass
class Dataset:
    """An opened dataset: its rows, which can be read repeatedly, and its default settings."""

    rows: Callable[[], Iterator[Row]]
    """Streams the rows in dataset order. A broken one raises InputError."""
    metrics: dict[str, MetricSpec]
    """The spec's own, else the benchmark's."""
    generation: Generation = field(default_factory=Generation)
    """A benchmark's defaults, which anything in the spec overrides."""
    about: dict[str, str] = field(default_factory=dict)
    """For the report: a benchmark's name, version, source and licence."""


def open_dataset(spec: DatasetSpec, folder: Path, limit: int | None = None) -> Dataset:
    """Open a dataset whose paths are relative to `folder`; `limit` takes a seeded sample."""
    if spec.command:
        row = Row(0, "its command", command_item(spec, folder))
        return Dataset(lambda: iter([row]), figure_metrics(spec))
    if spec.builtin:
        return _open_benchmark(find_benchmark(spec.builtin, folder), spec, folder, limit)
    if spec.hub:
        sources = partial(hub_sources, spec.hub, spec)
    elif spec.path:
        sources = partial(find_sources, spec.path, folder, spec)
    else:
        raise InputError("A dataset needs a `path`, a `builtin`, a `hub` id or a `command`.")
    about = {"source": f"https://huggingface.co/datasets/{spec.hub}"} if spec.hub else {}
    return Dataset(
        lambda: _rows(_own_items(sources(), spec), spec, limit), spec.metrics, about=about
    )


def _own_items(sources: Iterator[LocalFile], spec: DatasetSpec) -> Iterator[LocatedItem]:
    for source in sources:
        records, found = partial(read_records, source), None
        for found in read_items(records, spec, source.subset, templated=bool(spec.prompt)):
            origin, item = found
            if spec.prompt:
                with at(origin):
                    item.prompt = render(spec.prompt, item)
                ask(item, item.prompt)
            if item.options:
                ask(item, with_options(item.prompt, item))
            yield found
        if found is None:
            raise InputError("{file} has no rows of data.", code="no_data_rows", file=source.name)


def _open_benchmark(path: Path, spec: DatasetSpec, folder: Path, limit: int | None) -> Dataset:
    benchmark = load_benchmark(path)
    shots = benchmark.shots if spec.shots is None else spec.shots

    def rows() -> Iterator[Row]:
        if spec.path:
            copy = local_copy(benchmark, local_path(spec.path, folder))
        else:
            fetched = download(benchmark, spec.subsets, shots > len(benchmark.examples))
            copy = fetched or local_copy(benchmark, path.parent)
        return _rows(BenchmarkReader(benchmark, copy, spec, shots).items(), spec, limit)

    about = {
        "name": benchmark.title,
        "version": str(benchmark.version),
        "source": benchmark.source,
        "licence": benchmark.licence,
        "shots": str(shots),
        "subsets": ", ".join(spec.subsets),
        "copy": spec.path or "",
    }
    about = {key: value for key, value in about.items() if value}
    return Dataset(rows, spec.metrics or benchmark.metrics, benchmark.generation, about)


def _rows(found: Iterator[LocatedItem], spec: DatasetSpec, limit: int | None) -> Iterator[Row]:
    if spec.subsets:
        found = _in_subsets(found, spec.subsets)
    # Row's own constructor is a Python call, which costs as much as decoding the row.
    rows = (tuple.__new__(Row, (number, *each)) for number, each in enumerate(found))
    return rows if limit is None else _sample(rows, limit, spec.seed)


def _in_subsets(found: Iterator[LocatedItem], subsets: list[str]) -> Iterator[LocatedItem]:
    seen = set()
    for origin, item in found:
        seen.add(item.category)
        if item.category in subsets:
            yield origin, item
    for subset in subsets:
        if subset not in seen:
            hint = suggest(subset, sorted(filter(None, seen)))
            raise InputError(f"The dataset has no subset {subset!r}. {hint}")


def _sample(rows: Iterator[Row], size: int, seed: int) -> Iterator[Row]:
    """Keep the rows with the highest random keys, so a larger sample contains every smaller one.

    Candidate rows are written to disk, so that a large sample takes little memory.
    """
    draw = random.Random(seed).random
    top_keys: list[float] = []
    with TemporaryFile() as candidates:
        for row in rows:
            key = draw()
            if len(top_keys) < size:
                heapq.heappush(top_keys, key)
            elif heapq.heappushpop(top_keys, key) == key:
                continue
            origin = pickle.dumps(row.origin)  # As JSON text it could no longer be translated.
            candidates.write(msgspec.json.encode((key, row.number, origin, row.item)) + b"\n")
        candidates.seek(0)
        decode = msgspec.json.Decoder(tuple[float, int, bytes, Item]).decode
        for key, number, origin, item in map(decode, candidates):
            if key >= top_keys[0]:
                yield Row(number, pickle.loads(origin), item)
