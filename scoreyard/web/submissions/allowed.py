"""The metrics and options that a spec sent over HTTP may use. All others are refused.

Before listing one, make sure that it can't run unconfined code, read a file or call an address.
"""

from collections.abc import Mapping
from typing import Any

from scoreyard.core.errors import InputError, suggest
from scoreyard.web.errors import ForbiddenError
from scoreyard.web.submissions.expansion import check_template

REGISTER_IT = "The operator can register it in the service's config, and `use` then names it."

GENERATION = {
    *("max_tokens", "temperature", "top_p", "top_k", "repetition_penalty"),
    *("do_sample", "stop", "seed", "n", "likelihood"),
}
WEIGHING = {"weight", "threshold"}

_SIDES = {"output", "reference", "extract"}
_JUDGED = {"judge", "rubric", "prompt", "system_prompt", "language", "mode", "instruction"}
METRICS: dict[str, set[str]] = {
    "bleu": {*_SIDES, "references_per_item", "tokenizer"},
    "choice": {*_SIDES, "options", "last_letter"},
    "chrf": {*_SIDES, "references_per_item"},
    "cosine": {*_SIDES, "model"},
    "f1": {*_SIDES, "tokenizer"},
    "fuzzy": {*_SIDES, "ignore_case"},
    "human": {"labels", "guideline", "overlap", "overlap_share", "show"},
    "instructions": {"loose"},
    "json_schema": {"schema", "column", "bare"},
    "judge_label": {*_JUDGED, "rule", "labels", "aliases"},
    "judge_pair": {*_JUDGED, "baseline", "baseline_is"},
    "judge_score": {*_JUDGED, "rule", "range"},
    "match": {*_SIDES, "op", "ignore_case"},
    "math": _SIDES,
    "number": {*_SIDES, "tolerance"},
    "regex": {*_SIDES, "pattern", "op", "ignore_case"},
    "rouge_1": {*_SIDES, "tokenizer"},
    "rouge_2": {*_SIDES, "tokenizer"},
    "rouge_l": {*_SIDES, "tokenizer"},
    "tool_call": set(),
}
_TEMPLATES = "output", "reference", "prompt", "system_prompt"


def check_metric(options: Mapping[str, Any]) -> None:
    kind = options.get("type")
    if not isinstance(kind, str):
        raise InputError("a metric needs a `type`, or `use` with a stored metric's name.")
    if kind not in METRICS:
        raise ForbiddenError(
            f"the type {kind!r} can't be used over HTTP. {suggest(kind, METRICS)} {REGISTER_IT}"
        )
    known = sorted({"type", *WEIGHING, *METRICS[kind]})
    for key in options:
        if key not in known:
            raise ForbiddenError(f"{kind} takes no {key!r} over HTTP. {suggest(key, known)}")
    if not isinstance(options.get("schema"), dict | None):
        raise ForbiddenError("give the `schema` itself, as an object.")
    for key in _TEMPLATES:
        if isinstance(source := options.get(key), str):
            check_template(source)
    if (rule := nested_rule(options)) is not None:
        if rule.get("type") == "json_schema":  # A rule runs where nothing can end it.
            raise ForbiddenError(
                "json_schema can't be a `rule` over HTTP. Make it a metric of its own."
            )
        check_metric(rule)


def nested_rule(options: Mapping[str, Any]) -> Mapping[str, Any] | None:
    rule = options.get("rule")
    return rule if isinstance(rule, Mapping | None) else {"type": rule}
