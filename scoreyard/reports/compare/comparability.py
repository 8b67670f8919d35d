"""Whether two runs asked the same items and measured the same things."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from scoreyard.core.keys import digest
from scoreyard.core.records import Item, encode
from scoreyard.core.translation import Translatable, joined
from scoreyard.data.layouts.columns import assign_roles
from scoreyard.scoring.registry import traits
from scoreyard.spec.plan import Plan, PlannedDataset, PlannedMetric
from scoreyard.spec.prompt_template import as_text

_APPLIED_LATER = {"weight", "threshold"}


def item_keys(
    plan: Plan, metrics: Sequence[PlannedMetric], items: Iterable[Item], *, wording: bool
) -> Iterator[bytes]:
    """Yield keys that are equal for items with the same question and the same right answers.

    Outputs that the data holds are no part of an item. With `wording`, the instructions and
    examples around the question are.
    """
    held = {model.options.get("column") for model in plan.models}
    mentioned = encode([list(metric.options.values()) for metric in metrics])
    all_count = any(traits(metric).reads_any_column for metric in metrics)

    @cache
    def counts(column: str) -> bool:
        named = re.search(rf"(?<!\w){re.escape(encode(column)[1:-1])}(?!\w)", mentioned, re.ASCII)
        return column not in held and role_of(column) != "output" and bool(all_count or named)

    for item in items:
        # The question and its answers are compared below, whatever their columns are called.
        known = {"", item.prompt, *item.references}
        texts = {name: as_text(value) for name, value in item.fields.items() if counts(name)}
        read = {name: text for name, text in texts.items() if not (text in known and role_of(name))}
        asked = item.messages if wording or not item.prompt or _is_dialogue(item) else None
        core = item.prompt, item.references, item.followups, item.options, item.tools
        yield digest(core, asked, sorted(read.items()))


@lru_cache(maxsize=1000)
def role_of(column: str) -> str | None:
    """Return the role that a column of this name plays by default."""
    return next(iter(assign_roles([column], {}, strict=False).roles), None)


def _is_dialogue(item: Item) -> bool:
    """Whether the row itself, and no template, gave the turns before the question."""
    turns = [m.text for m in (item.messages or [])[:-1] if m.role != "system"]
    return bool(turns) and encode(turns[-1])[1:-1] in "".join(map(_as_json, item.fields.values()))


def _as_json(value: Any) -> str:
    return encode(value) + (value if isinstance(value, str) else "")


def data_key(plan: Plan, dataset: PlannedDataset, items: Iterable[Item]) -> str:
    """Return a key of all the items, in whatever order."""
    keys = item_keys(plan, dataset.metrics, items, wording=True)
    return f"{sum(map(int.from_bytes, keys)) % 2**128:x}"


def name_differences(kind: str, wanted: Sequence[str], found: Sequence[str]) -> list[str]:
    """Say which datasets or metrics are missing from `found`, and which are extra."""
    noun = Translatable(kind)
    missing = (name for name in wanted if name not in found)
    extra = (name for name in found if name not in wanted)
    return [
        *(Translatable("the {kind} {name} is missing", kind=noun, name=name) for name in missing),
        *(Translatable("the {kind} {name} is extra", kind=noun, name=name) for name in extra),
    ]


def metric_differences(
    wanted: PlannedDataset, wanted_plan: Plan, found: PlannedDataset, found_plan: Plan
) -> list[str]:
    """Say how the metrics that share a name differ in meaning."""
    theirs, differences = {metric.name: metric for metric in found.metrics}, list[str]()
    for metric in wanted.metrics:
        if (other := theirs.get(metric.name)) is None:
            continue
        if other.identity != metric.identity:
            changes = _changes(metric, other)
        elif _baseline(metric, wanted_plan) != _baseline(other, found_plan):
            changes = Translatable("another model as its baseline")
        else:
            continue
        name = f"{wanted.name}.{metric.name}"
        differences.append(
            Translatable("the metric {name} has {changes}", name=name, changes=changes)
        )
    return differences


def metric_names(dataset: PlannedDataset) -> list[str]:
    """Return `DATASET.METRIC` for each of the dataset's metrics."""
    return [f"{dataset.name}.{metric.name}" for metric in dataset.metrics]


def _baseline(metric: PlannedMetric, plan: Plan) -> object:
    if metric.baseline is None:
        return None
    model = plan.models[metric.baseline]
    return model.identity, model.options.get("system_prompt")


def _changes(wanted: PlannedMetric, found: PlannedMetric) -> str:
    ours, theirs = wanted.options, found.options
    keys = ["type"] if ours["type"] != theirs["type"] else sorted({*ours, *theirs} - _APPLIED_LATER)
    changed = [
        Translatable(
            "{option} {found}, not {wanted}",
            option=key,
            found=_brief(theirs.get(key)),
            wanted=_brief(ours.get(key)),
        )
        for key in keys
        if ours.get(key) != theirs.get(key)
    ]
    other = Translatable("another judge") if wanted.judges else Translatable("another version")
    return joined("; ", changed or [other])


def _brief(value: Any) -> str:
    text = encode(value)
    return text if len(text) <= 60 else f"{text[:40]}…{text[-19:]}"
