"""Whether a response is JSON that fits a schema."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field

from scoreyard.core.errors import InputError, ItemError, suggest
from scoreyard.core.records import Item, Response, Score
from scoreyard.replies.fences import split_fences
from scoreyard.replies.json_text import decode, json_spans, strict_json
from scoreyard.scoring.metric import Metric, MetricContext
from scoreyard.scoring.services import Services
from scoreyard.spec.base import read_yaml

_PATTERN_SECONDS = 30
_MAX_FAILURE_CHARACTERS = 500


class JsonSchema(Metric):
    """Passes a response whose JSON is valid under a JSON Schema."""

    type: Literal["json_schema"] = "json_schema"
    threshold: float | None = 1
    source: dict[str, Any] | str | None = Field(None, alias="schema")
    """The schema for every item, or the path of a JSON or YAML file that holds it."""
    column: str | None = None
    """The column with each item's own schema. Without either option, the column `schema`."""
    bare: bool = False
    """Accept nothing around the JSON: no fence and no prose."""

    needs_reference = False
    takes_objects = True
    may_hang = True  # A schema's references can multiply its work without limit.
    http_options = frozenset({"bare", "column", "schema"})

    def bind(self, context: MetricContext) -> None:
        if self.source is None:
            return
        if self.column is not None:
            raise InputError("give either `schema` or `column`, not both.")
        schema = self.source
        if isinstance(schema, str) and not schema.lstrip().startswith("{"):
            schema = read_yaml(context.folder / schema)
        self.source = json.loads(_checked(schema))

    def inspect(self, item: Item) -> None:
        self._schema(item)

    def _schema(self, item: Item) -> str:
        if self.source is not None:
            return _checked(self.source)
        column = self.column or "schema"
        if item.fields.get(column) in (None, ""):
            hint = "" if column in item.fields else suggest(column, item.fields)
            raise InputError(
                "there is no `schema` option, and none in column {column!r}. {hint}",
                code="no_schema",
                column=column,
                hint=hint,
            )
        return _checked(item.fields[column])

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        schema = self._schema(item)
        text = response.output.strip() if self.bare else _answer(response.output.strip())
        if '"pattern' in schema:  # A regular expression can take for ever on the wrong text.
            failure = await services.pool.run(_failure, schema, text, timeout=_PATTERN_SECONDS)
        else:
            failure = _failure(schema, text)
        if failure:
            return Score(0.0, steps={"json": text, "failure": failure[:_MAX_FAILURE_CHARACTERS]})
        return Score(1.0, steps={"json": text})


def _answer(reply: str) -> str:
    """The whole reply if it is JSON, else its last JSON block, else the last value in its prose."""
    with suppress(ValueError):
        strict_json(reply)
        return reply
    pieces = split_fences(reply)
    for language in "json", "":
        if blocks := [piece.text.strip() for piece in pieces if piece.language == language]:
            return blocks[-1]
    spans = list(json_spans(reply))
    objects = [span for span in spans if "{" in span]  # Unlike a citation such as [1].
    return objects[-1] if objects else max(reversed(spans), key=len, default=reply)


def _failure(schema: str, text: str) -> str:
    from jsonschema.exceptions import best_match

    try:
        value = strict_json(text)
    except ValueError as error:
        return f"not JSON: {error}"
    try:
        fault = best_match(_validator(schema).iter_errors(value))
    except (RecursionError, ArithmeticError) as error:
        raise ItemError(f"the JSON could not be checked: {error}") from None
    found = f"{fault.json_path}: {fault.message}" if fault else ""
    return found.encode(errors="replace").decode()  # JSON can spell half a surrogate pair.


def _checked(schema: object) -> str:
    """Return a usable schema as JSON text, or raise InputError."""
    try:
        schema = decode(schema) if isinstance(schema, str) else schema
        text = json.dumps(schema)
    except (ValueError, TypeError) as error:
        raise InputError(
            "the schema is not valid JSON: {reason}.", code="schema_not_json", reason=str(error)
        ) from None
    if not isinstance(schema, dict):
        raise InputError(
            'the schema must be a mapping, such as {{"type": "object"}}.', code="schema_not_object"
        )
    _validator(text)
    return text


@lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
    from referencing.jsonschema import specification_with

    schema = json.loads(text)
    draft: Any = Draft202012Validator
    if isinstance(schema.get("$schema"), str):
        draft = validator_for(schema, default=draft)
    try:
        draft.check_schema(schema)
    except SchemaError as error:
        raise InputError(
            "the schema is invalid at {path}: {reason}.",
            code="invalid_schema",
            path=error.json_path,
            reason=error.message,
        ) from None
    root = specification_with(draft.META_SCHEMA["$schema"]).create_resource(schema)
    _require_references(root, REGISTRY.resolver_with_root(root), set())
    # Given a registry, jsonschema fetches nothing.
    return draft(schema, registry=REGISTRY)


def _require_references(resource: Any, resolver: Any, seen: set[int]) -> None:
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not isinstance(resource.contents, dict) or id(resource.contents) in seen:
        return
    seen.add(id(resource.contents))
    for inner in resource.subresources():
        _require_references(inner, resolver.in_subresource(inner), seen)
    for reference in filter(None, map(resource.contents.get, ("$ref", "$dynamicRef"))):
        try:
            target = resolver.lookup(str(reference))
        except Unresolvable:
            raise InputError(
                "the schema refers to {reference!r}, which is not inside it. Nothing is fetched: "
                "copy that schema under `$defs`.",
                code="external_schema",
                reference=reference,
            ) from None
        if str(reference).startswith("#"):
            _require_references(DRAFT202012.create_resource(target.contents), target.resolver, seen)
