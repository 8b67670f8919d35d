"""What all parts of a spec share: strict keys, YAML reading and readable errors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from scoreyard.core.errors import InputError, located, suggest
from scoreyard.core.translation import Translatable, joined
from scoreyard.spec.descriptions import field_descriptions

MAX_YAML_BYTES = 2**20
MAX_YAML_VALUES = 200_000


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


class _OrOne:
    """Tells editors that a list may be written as its one element."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        listed = handler(schema)
        return {"anyOf": [listed, listed.get("items", {})]}


type OneOrMore[T] = Annotated[list[T], BeforeValidator(_listed), _OrOne()]


def _refuse_decimal(value: object) -> object:
    if isinstance(value, float):
        raise ValueError("put it in quotation marks: as a number, 1.10 is the same as 1.1")
    return value


Verbatim = Annotated[str, BeforeValidator(_refuse_decimal)]


class Section(BaseModel):
    """A mapping in a spec. A key that it doesn't know is an error, never ignored."""

    model_config = ConfigDict(
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        if isinstance(data, Mapping) and cls.model_config.get("extra") == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise ValueError(f"unknown key {key!r}. {suggest(str(key), known)}")
        return data

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Any:
        schema, described = handler(core_schema), field_descriptions(cls)
        properties = handler.resolve_ref_schema(schema)["properties"]
        for name, field in cls.model_fields.items():
            if described.get(name) and (shown := field.alias or name) in properties:
                properties[shown]["description"] = described[name]
        return schema


def validate[S: BaseModel](section: type[S], data: object, where: str) -> S:
    """Build a section, or raise one error that lists each fault with its place."""
    try:
        return section.model_validate(data)
    except ValidationError as error:
        # Input values are left out: a misplaced API key must not be echoed.
        faults = [describe_fault(fault) for fault in error.errors(include_input=False)]
    if len(faults) == 1:
        raise InputError(located(where, faults[0]))
    listed = joined("\n  ", faults)
    raise InputError("{place}:\n  {faults}", code="several_faults", place=where, faults=listed)


def describe_fault(fault: Mapping[str, Any]) -> str:
    """Return one of a `ValidationError`'s faults as translatable text, after its place."""
    context, message = fault.get("ctx", {}), fault["msg"].removeprefix("Value error, ")
    if fault["type"] != "value_error":
        limits: dict[str, Any] = {
            key: each for key, each in context.items() if isinstance(each, int | float)
        }
        message = Translatable(
            "{reason}", code=f"pydantic.{fault['type']}", reason=message, **limits
        )
    elif (raised := getattr(context.get("error"), "args", ())) == (message,):
        message = raised[0]  # The same text, but it may be a `Translatable`.
    place = ".".join(map(str, fault["loc"]))
    return located(place, message) if place else message


def read_yaml(path: Path) -> Any:
    """Read YAML 1.2 (so `No` is text) or JSON. A repeated key is an error."""
    try:
        with path.open("rb") as file:
            return parse_yaml(file.read(MAX_YAML_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def parse_yaml(source: bytes, where: str) -> Any:
    """Parse YAML of limited size. Raise InputError, naming `where`, for any fault."""
    if len(source) > MAX_YAML_BYTES:
        raise InputError(f"{where} is over the limit of {MAX_YAML_BYTES // 2**20} MiB for a spec.")
    try:
        data = YAML(typ="safe", pure=True).load(source)
    except RecursionError:
        raise InputError(f"{where} is nested too deeply.") from None
    except (YAMLError, ValueError, TypeError) as error:
        if mark := getattr(error, "problem_mark", None):
            problem = str(getattr(error, "problem", "")).partition(" with value")[0]
            raise InputError(f"{where}, line {mark.line + 1}: {problem}.") from None
        reason = str(error).splitlines()[0]
        raise InputError(f"{where} is not YAML in UTF-8 or UTF-16: {reason}") from None
    _refuse_expansion(data, where)
    return data


def _refuse_expansion(data: object, where: str) -> None:
    """Aliases let a small file stand for an enormous or endless structure."""
    waiting = [data]
    for _ in range(MAX_YAML_VALUES):
        if not waiting:
            return
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        if len(waiting) > MAX_YAML_VALUES:
            break
    raise InputError(f"{where} expands to more than {MAX_YAML_VALUES:,} values.")
