"""Refuses, in a spec sent over HTTP, any metric or option that is not declared safe there."""

from collections.abc import Mapping
from typing import Any

from scoreyard.core.errors import InputError, suggest
from scoreyard.scoring.registry import http_metrics, http_options, metric_class
from scoreyard.web.errors import ForbiddenError
from scoreyard.web.submissions.expansion import check_template

REGISTER_IT = "The operator can register it in the service's config, and `use` then names it."

GENERATION_OPTIONS = {
    *("max_tokens", "temperature", "top_p", "top_k", "repetition_penalty"),
    *("do_sample", "stop", "seed", "n", "likelihood"),
}
WEIGHT_OPTIONS = {"weight", "threshold"}

_TEMPLATES = "output", "reference", "prompt", "system_prompt"


def check_metric(options: Mapping[str, Any]) -> None:
    """Raise unless the metric's type, options and templates are all allowed over HTTP."""
    kind = options.get("type")
    if not isinstance(kind, str):
        raise InputError("a metric needs a `type`, or `use` with a stored metric's name.")
    if (allowed := http_options(kind)) is None:
        hint = suggest(kind, http_metrics())
        raise ForbiddenError(
            "the type {type!r} can't be used over HTTP. {hint} {advice}",
            code="refused_metric_type",
            type=kind,
            hint=hint,
            advice=REGISTER_IT,
        )
    known = sorted({"type", *WEIGHT_OPTIONS, *allowed})
    for key in options:
        if key not in known:
            raise ForbiddenError(
                "{type} takes no {option!r} over HTTP. {hint}",
                code="refused_metric_option",
                type=kind,
                option=key,
                hint=suggest(key, known),
            )
    if not isinstance(options.get("schema"), dict | None):
        raise ForbiddenError("give the `schema` itself, as an object.", code="schema_not_inline")
    for key in _TEMPLATES:
        if isinstance(source := options.get(key), str):
            check_template(source)
    if (rule := nested_rule(options)) is not None:
        check_metric(rule)
        if metric_class(rule["type"]).may_hang:  # A rule runs in a thread, which can't be killed.
            raise ForbiddenError(
                f"{rule['type']} can't be a `rule` over HTTP. Make it a metric of its own."
            )


def nested_rule(options: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Return the options of a judged metric's `rule`, which may be written as just a type."""
    rule = options.get("rule")
    return rule if isinstance(rule, Mapping | None) else {"type": rule}
