"""A benchmark's items, with its instructions and examples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest
from pathlib import Path

from scoreyard.core.errors import InputError, at
from scoreyard.core.messages import Message
from scoreyard.core.records import Item
from scoreyard.data.benchmarks.copies import BenchmarkCopy
from scoreyard.data.cells.values import plain
from scoreyard.data.formats import read_records
from scoreyard.data.layouts.choices import with_options
from scoreyard.data.layouts.items import LocatedItem, ask, read_items, render
from scoreyard.data.sources.local_file import LocalFile, Record
from scoreyard.spec.benchmark import Benchmark, Join
from scoreyard.spec.dataset import DatasetSpec, ReadOptions
from scoreyard.spec.prompt_template import as_text

Examples = dict[str | None, list[Message]]
"""Worked turns by category."""


@dataclass
class BenchmarkReader:
    """Reads a copy of a benchmark, applying its prompt template and few-shot examples."""

    benchmark: Benchmark
    copy: BenchmarkCopy
    spec: DatasetSpec
    shots: int

    def items(self) -> Iterator[LocatedItem]:
        """Stream the items of the chosen subsets, ready to send to a model."""
        tests = self.copy.tests()
        if not tests:
            raise InputError(f"{self.benchmark.title} has no file {self.copy.layout.test}.")
        # Unknown names keep every file, so that the error can list the known ones.
        chosen = {subset for _, subset in tests}.issuperset(self.spec.subsets)
        for path, subset in tests:
            if self.spec.subsets and chosen and subset not in self.spec.subsets:
                continue
            primer = self._primer(subset)
            examples = self._examples(subset) if self.shots and not primer else {}
            records = partial(self._joined, self._source(path, subset))
            for origin, item in self._read(records, subset, self.benchmark.where):
                with at(origin):
                    ask(item, self._turn(item, primer))
                    if self.shots and not primer:
                        _show_examples(item, examples, self.shots)
                yield origin, item

    def _turn(self, item: Item, primer: str = "") -> str:
        source = self.spec.prompt or self.benchmark.prompt
        text = render(source, item, primer=primer) if source else item.prompt
        item.prompt = item.prompt or text
        return with_options(text, item) if item.options else text

    def _primer(self, subset: str | None) -> str:
        if not self.shots or not self.copy.layout.primer:
            return ""
        if self.shots != self.benchmark.shots:
            raise InputError(
                f"{self.benchmark.title} has one fixed set of examples. "
                f"Use `shots: {self.benchmark.shots}` or `shots: 0`."
            )
        path = self._example_files(self.copy.layout.primer, subset)[0]
        with LocalFile(path, self.copy.name_of(path), ReadOptions()).text() as file:
            return file.read()

    def _examples(self, subset: str | None) -> Examples:
        examples: Examples = {}
        for origin, item in self._example_items(subset):
            turns = examples.setdefault(item.category, [])
            if len(turns) < 2 * self.shots:
                with at(origin):
                    turns.append(Message("user", self._turn(item)))
                    answer = render(self.benchmark.example_answer, item)
                    turns.append(Message("assistant", answer))
            elif item.category is None:
                break
        return examples

    def _example_items(self, subset: str | None) -> Iterator[LocatedItem]:
        written, pattern = self.benchmark.examples, self.copy.layout.examples
        if written and (self.shots <= len(written) or not pattern):
            title = self.benchmark.title
            records = [(f"{title}, example {n}", plain(row)) for n, row in enumerate(written, 1)]
            yield from self._read(lambda: iter(records), None, None)
            return
        for path in self._example_files(pattern, subset):
            read = partial(read_records, self._source(path, subset))
            yield from self._read(read, subset, self.benchmark.examples_where)

    def _example_files(self, pattern: str | None, subset: str | None) -> list[Path]:
        if pattern and (found := self.copy.find(pattern, subset)):
            return [path for path, _ in found]
        expected = f" ({pattern.replace('{subset}', subset or '*')})" if pattern else ""
        raise InputError(
            f"This copy of {self.benchmark.title} has no few-shot examples{expected}. "
            "Set `shots: 0` to do without."
        )

    @cached_property
    def _reading(self) -> ReadOptions:
        """The layout's settings, under any that the spec gives for its copy."""
        given = self.spec.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
        given["columns"] = self.benchmark.columns | self.copy.layout.columns | self.spec.columns
        return self.copy.layout.model_copy(update=given)

    def _source(self, path: Path, subset: str | None) -> LocalFile:
        return LocalFile(path, self.copy.name_of(path), self._reading, subset)

    def _read(
        self, records: Callable[[], Iterator[Record]], subset: str | None, where: str | None
    ) -> Iterator[LocatedItem]:
        templated = self._reading.columns.get("prompt", "") is None
        for origin, item in read_items(records, self._reading, subset, templated):
            with at(origin):
                if where and not _holds(where, item):
                    continue
                if self.benchmark.reference:
                    reference = render(self.benchmark.reference, item).strip()
                    item.references = [reference] if reference else []
            yield origin, item

    def _joined(self, source: LocalFile) -> Iterator[Record]:
        records = read_records(source)
        for join in self.copy.layout.join:
            found = self.copy.find(join.file, source.subset)
            if not found:
                raise InputError(
                    f"This copy of {self.benchmark.title} lacks {join.file}. "
                    "Point `path:` at the folder that holds both files."
                )
            reading = source.reading.model_copy(update={"header": join.header})
            other = LocalFile(found[0][0], self.copy.name_of(found[0][0]), reading)
            records = _join(records, other, join)
        return records


def _holds(condition: str, item: Item) -> bool:
    if (verdict := render(condition, item).strip()) not in ("True", "False"):
        raise InputError(f"`where` must give True or False, not {verdict!r}.")
    return verdict == "True"


def _join(records: Iterator[Record], other: LocalFile, join: Join) -> Iterator[Record]:
    if join.key:
        by_key = {as_text(more.get(join.key)): more for _, more in read_records(other)}
        for origin, fields in records:
            if join.key not in fields:
                raise InputError(f"{origin}: there is no column {join.key!r} to join on.")
            yield origin, fields | by_key.get(as_text(fields[join.key]), {})
        return
    for record, partner in zip_longest(records, read_records(other)):
        if record is None or partner is None:
            raise InputError(f"{other.name} does not have one row for each item.")
        yield record[0], record[1] | partner[1]


def _show_examples(item: Item, examples: Examples, shots: int) -> None:
    turns = examples.get(item.category) or examples.get(None, [])
    if len(turns) < 2 * shots:
        count = len(turns) // 2
        raise InputError(f"there are only {count} examples for this item. Set `shots: {count}`.")
    messages = item.messages or [Message("user", item.prompt)]
    opening = int(messages[0].role == "system")
    item.messages = [*messages[:opening], *turns, *messages[opening:]]
