"""A candidate or a judge, as written in a spec."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, field_validator, model_validator

from scoreyard.spec.base import Section, Verbatim
from scoreyard.spec.generation import Generation

_SECRET_NAME = re.compile(
    r"authorization|cookie|secret|password|(api|access|auth|subscription).?key"
    r"|(?<!eos.)(?<!bos.)(?<!stop.)token$",
    re.IGNORECASE,
)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

SMALLEST_SHARE = 0.01
DEFAULT_PROVIDER = "openai"

_ONLY_FOR = {
    "base_url": {
        *("provider", "model", "api_key_env", "headers", "headers_env", "extra_body"),
        *("requests_per_minute", "tokens_per_minute"),
    },
    "hosted": {
        *("engine", "max_model_len", "dtype", "quantization", "engine_args", "chat_template_args"),
        *("gpus", "replicas", "resources", "labels", "base"),
    },
}


def provider_name(options: Mapping[str, Any]) -> str:
    """Return the module of `scoreyard.models.providers` that a model's settings call for."""
    if options.get("base_url"):
        return str(options.get("provider", DEFAULT_PROVIDER))
    return "hosted" if options.get("hosted") else "stored"


def is_secret_name(name: str) -> bool:
    """Whether a header, field or variable name suggests that its value is a credential."""
    return bool(_SECRET_NAME.search(name))


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError("give the name of an environment variable, not the key itself")
    return name


def _header_name(name: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("this is not a valid header name")
    return name


VariableName = Annotated[str, AfterValidator(_variable_name)]
HeaderName = Annotated[str, AfterValidator(_header_name)]


class Price(Section):
    """Per million tokens, in one currency for the whole spec."""

    input: float = Field(0.0, ge=0)
    output: float = Field(0.0, ge=0)


class CallSettings(Section):
    """Settings that a spec gives to all its candidates, and that each of them can override."""

    system_prompt: str | None = None
    generation: Generation = Generation()
    max_concurrency: int | None = Field(None, ge=1, le=65536)
    """Calls in flight. Default: 24 for an endpoint; for a hosted model, what fills its engine."""
    max_retries: int = Field(3, ge=0, le=100)
    timeout: float | None = Field(None, gt=0)
    """Seconds for one call. Default: 600 for an endpoint, 3600 for a hosted model."""
    max_model_len: int | None = Field(None, ge=2)
    """A hosted model's context. Default: 8192, or the model's limit if that is lower."""
    extra_body: dict[str, JsonValue] = {}
    """Added to each request to an endpoint. A null value takes that field out."""
    headers: dict[HeaderName, str] = {}

    @field_validator("extra_body")
    @classmethod
    def _check_body(cls, body: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted({"model", "messages", "n"} & body.keys()):
            raise ValueError(f"{taken[0]!r} is set by the run")
        for name in filter(is_secret_name, body):
            raise ValueError(f"{name} would be stored with the run. Send it with `headers_env`")
        if body.get("stream"):
            raise ValueError("streamed replies are not supported")
        return body

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if _SECRET_NAME.search(name):
                raise ValueError(
                    f"{name} would be stored with the run. Put its value in an environment "
                    f"variable, and write `headers_env: {{{name}: VARIABLE}}` on the model"
                )
            if not value.isprintable():
                raise ValueError(f"the value of {name} holds a line break or a control character")
        return headers


class ModelSpec(CallSettings):
    """A candidate or a judge: a model to host, an endpoint, or a column of stored outputs."""

    hosted: str | None = None
    """A hub id, a folder, or a glob of folders with `*`, which makes a model of each."""
    base_url: str | None = None
    """An OpenAI-compatible service, up to and including `/v1`."""
    column: str | None = None
    """A column that already holds the outputs."""

    revision: Verbatim | None = None
    """A hub revision. For an endpoint, any word: a promise that its model has not changed."""
    price: Price | None = None
    series: str | None = None
    """The name under which the history follows it, together with other checkpoints."""
    step: int | None = Field(None, ge=0)
    """Its training step."""

    provider: str = DEFAULT_PROVIDER
    """The protocol that the endpoint speaks."""
    model: Verbatim | None = None
    """The endpoint's name for it. Default: its name in this spec."""
    api_key_env: VariableName | None = None
    headers_env: dict[HeaderName, VariableName] = {}
    """Headers whose values are secret, each with the variable that holds its value."""
    requests_per_minute: float | None = Field(None, gt=0)
    tokens_per_minute: float | None = Field(None, gt=0)

    base: str | None = None
    """What a LoRA adapter applies to. Default: the model that its own settings name."""
    engine: Literal["auto", "vllm", "transformers"] = "auto"
    dtype: Literal["auto", "float32", "float16", "bfloat16"] = "auto"
    quantization: str | None = None
    engine_args: dict[str, JsonValue] = {}
    chat_template_args: dict[str, JsonValue] = {}
    gpus: float | None = Field(None, ge=0)
    """For each replica: 0, a part of one card, or whole cards. Default: by its size."""
    replicas: int = Field(1, ge=1)
    resources: dict[str, Annotated[float, Field(gt=0)]] = {}
    """Ray resources that each replica needs."""
    labels: dict[str, str] = {}
    """Ray node labels that select where it runs."""

    @model_validator(mode="before")
    @classmethod
    def _point_to_the_right_key(cls, data: object) -> object:
        if isinstance(data, dict):
            if "api_key" in data:
                raise ValueError(
                    "a key in a spec would be stored and shared. Put it in an environment "
                    "variable, and name that with `api_key_env`"
                )
            if misplaced := sorted(Generation.model_fields.keys() & data.keys()):
                raise ValueError(f"write {misplaced[0]} as `generation: {{{misplaced[0]}: ...}}`")
        return data

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write a whole address, such as http://127.0.0.1:8000/v1")
        names = [pair.partition("=")[0] for pair in parts.query.split("&")]
        if parts.username or any(name == "key" or _SECRET_NAME.search(name) for name in names):
            raise ValueError("a secret in the address would be stored. Use `api_key_env`")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return parts._replace(path=path, fragment="").geturl()

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if sum(bool(source) for source in (self.hosted, self.base_url, self.column)) != 1:
            raise ValueError("give exactly one of hosted, base_url and column")
        for kind, keys in _ONLY_FOR.items():
            if not getattr(self, kind) and (stray := sorted(keys & self.model_fields_set)):
                raise ValueError(f"{stray[0]} applies only to a model with `{kind}`")
        if self.column and (stray := sorted(self.model_fields_set - {"column"})):
            raise ValueError(f"{stray[0]} does not apply to outputs read from a column")
        if self.gpus and self.gpus > 1 and not self.gpus.is_integer():
            raise ValueError("gpus above 1 must be a whole number")
        if self.gpus and self.gpus < SMALLEST_SHARE:
            raise ValueError(f"gpus is 0 for the CPU, or at least {SMALLEST_SHARE}")
        return self

    @property
    def is_glob(self) -> bool:
        """Whether it stands for several checkpoint folders."""
        return "*" in (self.hosted or "")

    def inheriting(self, run: CallSettings) -> Self:
        """Return this candidate with the run's settings where it has none of its own."""
        if self.column:
            return self
        other_kind = _ONLY_FOR["base_url" if self.hosted else "hosted"]
        update = {}
        for key in (run.model_fields_set & CallSettings.model_fields.keys()) - other_kind:
            inherited, own = getattr(run, key), getattr(self, key)
            if isinstance(inherited, dict):
                update[key] = {**inherited, **own}
            elif key not in self.model_fields_set and key != "generation":
                update[key] = inherited
        return self.model_copy(update=update)
