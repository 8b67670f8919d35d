"""A benchmark, as written in its YAML file."""

from typing import Any, Self

from pydantic import Field, model_validator

from scoreyard.spec.base import OneOrMore, Section
from scoreyard.spec.dataset import ReadOptions
from scoreyard.spec.generation import Generation
from scoreyard.spec.metric import MetricSpec


class Join(Section):
    """A second file that holds more columns of the same rows."""

    file: str
    key: str | None = None
    """The column that pairs the rows. Default: they pair by position, and must be as many."""
    header: list[str] | None = None


class BenchmarkFiles(ReadOptions):
    """Where one distribution of a benchmark keeps its files. `{subset}` stands for a name."""

    url: str | None = None
    """The address that the paths follow."""
    hub: str | None = None
    revision: str | None = None
    test: str
    """The items."""
    examples: str | None = None
    """Rows for few-shot examples."""
    primer: str | None = None
    """A text with the examples already written out, which the prompt shows as `${primer}`."""
    join: OneOrMore[Join] = []

    def patterns(self, with_examples: bool) -> list[str]:
        """Return the path patterns of the files to download."""
        shown = [self.examples, self.primer] if with_examples else []
        return [self.test, *(join.file for join in self.join), *filter(None, shown)]


class Benchmark(Section):
    """A benchmark's definition: where its data is, how it is prompted and how it is scored."""

    title: str
    version: int = Field(ge=1)
    """Raise it with any change that can move a score."""
    about: str = ""
    source: str
    licence: str
    layouts: OneOrMore[BenchmarkFiles] = Field(min_length=1)
    """The first is downloaded, or lies beside this file. A local copy may follow any."""
    subsets: list[str] = []
    """What `{subset}` stands for at a `url`, whose files cannot be listed."""
    columns: dict[str, str | None] = {}
    where: str | None = None
    """A template that gives `True` for the rows that are items."""
    examples_where: str | None = None
    reference: str | None = None
    """A template for the reference, where no column holds just that."""
    prompt: str | None = None
    """A template for the user's turn, in examples too. Default: the question and any options."""
    examples: list[dict[str, Any]] = []
    """Rows for few-shot examples. A layout's file of examples is read when these are too few."""
    example_answer: str = "${completion}"
    shots: int = Field(0, ge=0)
    generation: Generation = Generation()
    metrics: dict[str, MetricSpec] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_layouts(self) -> Self:
        ReadOptions(columns=self.columns)
        if self.layouts[0].url and "{subset}" in self.layouts[0].test and not self.subsets:
            raise ValueError("list the `subsets`: the files at a `url` cannot be listed.")
        return self
