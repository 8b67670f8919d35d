"""Whether two runs asked the same items and measured the same things."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from scoreyard.core.keys import digest
from scoreyard.core.records import Item, encode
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
    missing = [f"the {kind} {name} is missing" for name in wanted if name not in found]
    return missing + [f"the {kind} {name} is extra" for name in found if name not in wanted]


def metric_differences(
    wanted: PlannedDataset, wanted_plan: Plan, found: PlannedDataset, found_plan: Plan
) -> list[str]:
    """Say how the metrics that share a name differ in meaning."""
    theirs, differences = {metric.name: metric for metric in found.metrics}, []
    for metric in wanted.metrics:
        if (other := theirs.get(metric.name)) is None:
            continue
        name = f"the metric {wanted.name}.{metric.name}"
        if other.identity != metric.identity:
            differences.append(f"{name} has {_changes(metric, other)}")
        elif _rival(metric, wanted_plan) != _rival(other, found_plan):
            differences.append(f"{name} has another model as its baseline")
    return differences


def metric_names(dataset: PlannedDataset) -> list[str]:
    return [f"{dataset.name}.{metric.name}" for metric in dataset.metrics]


def _rival(metric: PlannedMetric, plan: Plan) -> object:
    if metric.baseline is None:
        return None
    model = plan.models[metric.baseline]
    return model.identity, model.options.get("system_prompt")


def _changes(wanted: PlannedMetric, found: PlannedMetric) -> str:
    ours, theirs = wanted.options, found.options
    keys = ["type"] if ours["type"] != theirs["type"] else sorted({*ours, *theirs} - _APPLIED_LATER)
    changed = [
        f"{key} {_brief(theirs.get(key))}, not {_brief(ours.get(key))}"
        for key in keys
        if ours.get(key) != theirs.get(key)
    ]
    return "; ".join(changed) or ("another judge" if wanted.judges else "another version")


def _brief(value: Any) -> str:
    text = encode(value)
    return text if len(text) <= 60 else f"{text[:40]}…{text[-19:]}"


def listed(differences: Sequence[str]) -> str:
    return "".join(f"\n  - {difference}" for difference in differences)
