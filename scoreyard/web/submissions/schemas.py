"""A spec as it is sent over HTTP.

These list what may be said, so a setting that is added to the library stays refused until it is
added here. Whatever names a path, an address, a variable or code is the operator's to register.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from scoreyard.core.errors import suggest
from scoreyard.spec.base import OneOrMore, Section
from scoreyard.spec.eval_template import Variable
from scoreyard.spec.generation import Generation
from scoreyard.spec.run import Name, StopWhen
from scoreyard.web.submissions.allowed import GENERATION_OPTIONS, REGISTER_IT

# It goes into addresses and file names.
EntryName = Annotated[str, Field(max_length=60, pattern=r"^\w([\w .()（）+-]*[\w)）+-])?$")]

_OPERATOR_ONLY_KEYS = {
    *("hosted", "base_url", "api_key_env", "headers", "headers_env", "extra_body", "engine_args"),
    *("path", "hub", "command", "gpus", "replicas", "max_concurrency"),
}


def _listed_only(generation: Generation) -> Generation:
    if others := sorted(generation.model_fields_set - GENERATION_OPTIONS):
        raise ValueError(f"{others[0]!r} can't be set over HTTP")
    return generation


def _use(given: object) -> object:
    return {"use": given} if isinstance(given, str) else given


def _by_name(given: object) -> object:
    if isinstance(given, list) and all(isinstance(name, str) for name in given):
        return dict(zip(given, given, strict=True))
    return {key: _use(each) for key, each in given.items()} if isinstance(given, dict) else given


def _uses(section: type) -> BeforeValidator:
    """`[a]` and `{a: a}` are short for `{a: {use: a}}`."""
    spellings: Any = dict[str, str | section] | list[str]  # type: ignore[valid-type]
    return BeforeValidator(lambda given: _by_name(_by_name(given)), spellings)


Sampling = Annotated[Generation, AfterValidator(_listed_only)]
Metrics = Annotated[dict[Name, dict[str, Any]], _uses(dict[str, Any])]


class RequestModel(Section):
    """A JSON object in a request. Unknown keys are refused."""

    model_config = ConfigDict(defer_build=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                hint = REGISTER_IT if key in _OPERATOR_ONLY_KEYS else suggest(key, cls.model_fields)
                raise ValueError(f"{key!r} can't be set over HTTP. {hint}")
        return data

    def given(self, *without: str) -> dict[str, Any]:
        """Return the fields that the request set, except those named."""
        return self.model_dump(mode="json", exclude_unset=True, exclude=set(without))


class ModelChoice(RequestModel):
    """A registered model, or a column of stored outputs, with its settings for this run."""

    use: Name | None = None
    """A registered model. Default: the one of the name that this entry has."""
    column: str | None = None
    """A column that already holds the outputs."""
    system_prompt: str | None = None
    generation: Sampling = Generation()


Models = Annotated[dict[Name, ModelChoice], _uses(ModelChoice)]


class DatasetSettings(RequestModel):
    """How a dataset is read and scored. Each field means what it does in a spec file."""

    columns: dict[str, str | None] = {}
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool = True
    sheet: str | None = None
    header: int | list[str] | None = None
    split: str | None = None
    answer_numbers: Literal["from_0", "from_1", "text"] | None = None
    prompt: str | None = None
    metrics: Metrics = {}
    """Each is a metric's options, or `use` with the name of a stored or registered one."""


class DatasetChoice(DatasetSettings):
    """A dataset in a run: an uploaded or registered one, a built-in benchmark, or inline rows."""

    use: Name | None = None
    """An uploaded or registered dataset. Default: the one of the name that this entry has."""
    builtin: str | None = None
    items: list[dict[str, Any]] | None = Field(None, min_length=1)
    """The rows themselves."""
    subsets: OneOrMore[str] = []
    shots: int | None = None
    weight: float = 1.0
    limit: int | None = None
    seed: int = 0
    generation: Sampling = Generation()

    @model_validator(mode="after")
    def _check_source(self) -> DatasetChoice:
        if sum(source is not None for source in (self.use, self.builtin, self.items)) > 1:
            raise ValueError("give only one of use, builtin and items")
        return self


class _Evaluation(RequestModel):
    judges: Models = {}
    system_prompt: str | None = None
    generation: Sampling = Generation()


class _WithDatasets(_Evaluation):
    datasets: Annotated[dict[Name, DatasetChoice], _uses(DatasetChoice)] = Field({}, max_length=100)
    budget: float | None = None


class SentTemplate(_WithDatasets):
    """An evaluation template: the datasets, metrics and sampling that runs made from it share."""

    description: str = ""
    variables: dict[str, Variable] = {}


class SentSpec(_WithDatasets):
    """A run's spec, which names registered and stored things in place of paths and addresses."""

    name: Name | None = None
    models: Models = {}
    stop_when: StopWhen | None = None
    template: Name | None = None
    """A stored template, which fixes the datasets, the metrics and the sampling."""
    baseline: Name | None = None
    """For a template's `judge_pair` metrics."""
    variables: dict[str, str] = {}
    """Values for a template's variables."""


class SentItems(_Evaluation):
    """Rows to score on demand, with their metrics."""

    items: list[dict[str, Any]] = Field(min_length=1)
    """Rows, such as `{"prompt": ..., "completion": ..., "output": ...}`."""
    metrics: Metrics
    models: Models = {}
    """Leave out to score each item's own `output`."""
    columns: dict[str, str | None] = {}

    def as_spec(self) -> SentSpec:
        """Return the equivalent spec, whose one dataset is called `items`."""
        dataset = {"items": self.items, "metrics": self.metrics, "columns": self.columns}
        rest = self.given(*dataset)
        return SentSpec.model_validate({**rest, "datasets": {"items": dataset}})
