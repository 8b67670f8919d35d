"""A dataset, as written in a spec."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from scoreyard.core.errors import suggest
from scoreyard.spec.base import OneOrMore, Section, Verbatim
from scoreyard.spec.command import Command
from scoreyard.spec.generation import Generation
from scoreyard.spec.metric import MetricSpec

ROLES = (
    "prompt",
    "completion",
    "output",
    "category",
    "group",
    "system",
    "messages",
    "followups",
    "options",
    "tools",
)


class ReadOptions(Section):
    """How a file becomes items. Each setting is needed only where the file leaves a doubt."""

    columns: dict[str, str | None] = {}
    """The column for a role, such as `completion: 答案`. Null leaves the role empty."""
    format: str | None = None
    """The file's real suffix, such as `csv`, where its name has another."""
    encoding: str | None = None
    delimiter: str | None = Field(None, min_length=1, max_length=1)
    quotes: bool = True
    """False reads quotation marks in a CSV or TSV file as ordinary text."""
    sheet: str | None = None
    header: Annotated[int, Field(ge=1)] | list[str] | None = None
    """The header's row number, or the column names of a table that has no header."""
    split: str | None = None
    """A hub dataset's split, or the key of a JSON document's list of rows."""
    answer_numbers: Literal["from_0", "from_1", "text"] | None = None
    """Whether a multiple-choice answer such as 2 is an option's position or its text."""

    @field_validator("columns")
    @classmethod
    def _refuse_unknown_roles(cls, columns: dict[str, str | None]) -> dict[str, str | None]:
        for role in columns:
            if role not in ROLES:
                raise ValueError(f"unknown key {role!r}. {suggest(role, ROLES)}")
        return columns

    @field_validator("encoding")
    @classmethod
    def _refuse_unknown_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("unknown encoding. Try utf-8, gb18030, big5 or utf-16.") from None
        return encoding

    @field_validator("delimiter", mode="before")
    @classmethod
    def _spell_tab(cls, delimiter: object) -> object:
        if delimiter in ('"', "\n", "\r"):
            raise ValueError("a quotation mark or a line break cannot separate cells.")
        return "\t" if delimiter in ("tab", r"\t") else delimiter


class DatasetSpec(ReadOptions, Command):
    """One dataset of a run: where its items come from, and the metrics that score them."""

    path: str | None = None
    """A file, folder or glob relative to the spec, or a URL such as `s3://bucket/faq.csv`."""
    builtin: str | None = None
    """A benchmark's name, or the path of its YAML file. `path` is then a local copy of its data."""
    hub: str | None = None
    """A Hugging Face dataset id. `path` then picks files inside it."""
    config: str | None = None
    """A hub dataset's configuration."""
    revision: Verbatim | None = None
    """A hub dataset's commit, tag or branch. For a command: a promise that it hasn't changed."""
    prompt: str | None = None
    """A template over the row's columns."""
    subsets: OneOrMore[str] = []
    """Evaluate only these categories."""
    shots: int | None = Field(None, ge=0)
    """How many worked examples a benchmark shows before each question."""
    weight: float = Field(1.0, ge=0)
    """Its share of the run's score."""
    limit: int | None = Field(None, ge=1)
    """Evaluate a seeded sample of this many items."""
    seed: int = Field(0, ge=0)
    """Chooses the sample."""
    metrics: dict[str, MetricSpec] = {}
    generation: Generation = Generation()

    @model_validator(mode="after")
    def _refuse_idle_settings(self) -> Self:
        if self.command:
            known = {*Command.model_fields, "revision", "weight", "metrics"}
            for key in sorted(self.model_fields_set - known):
                raise ValueError(f"`{key}` does not apply to a `command`.")
            return self
        for key in sorted(self.model_fields_set & Command.model_fields.keys()):
            raise ValueError(f"`{key}` needs a `command`.")
        if self.builtin and (self.hub or self.split):
            raise ValueError("a `builtin` has its own `hub` and `split`. Leave those out.")
        if self.shots and not self.builtin:
            raise ValueError("`shots` needs a `builtin`, which holds the examples.")
        if (self.config or self.revision) and not self.hub:
            raise ValueError("`config` and `revision` need a `hub` dataset.")
        return self
