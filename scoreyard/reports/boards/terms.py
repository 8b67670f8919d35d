"""The data, metrics and weights under which scores may be ranked together."""

from collections.abc import Callable, Iterable
from functools import partial

import msgspec

from scoreyard.core.keys import digest
from scoreyard.core.phrases import count_items
from scoreyard.core.records import Item
from scoreyard.core.translation import Translatable
from scoreyard.reports.compare import comparability
from scoreyard.reports.run.items import stored_items
from scoreyard.spec.plan import Plan, PlannedDataset
from scoreyard.store.database import Store

ItemSource = Callable[[PlannedDataset], Iterable[Item]]


class Terms(msgspec.Struct):
    """The data, metrics and weights of a leaderboard. They outlive the run that gave them."""

    plan: Plan
    data_keys: dict[str, str]
    """By dataset."""

    def weights(self) -> dict[str, float]:
        """Return every weight, by `DATASET` and `DATASET.METRIC`."""
        datasets = self.plan.datasets
        metrics = {f"{d.name}.{m.name}": m.weight for d in datasets for m in d.metrics}
        return metrics | {dataset.name: dataset.weight for dataset in datasets}

    def weights_key(self) -> str:
        """Return a digest of the weights, under which totals are cached."""
        return digest(sorted(self.weights().items())).hex()

    def differences(self, plan: Plan, items: ItemSource) -> list[str]:
        """Say how a run differs. Its items are read only if they are not stored as the same."""
        theirs = {dataset.name: dataset for dataset in plan.datasets}
        found = comparability.name_differences("dataset", list(self.data_keys), list(theirs))
        for wanted in self.plan.datasets:
            if (other := theirs.get(wanted.name)) is None:
                continue
            names = comparability.metric_names(wanted), comparability.metric_names(other)
            metrics = comparability.name_differences("metric", *names)
            metrics += comparability.metric_differences(wanted, self.plan, other, plan)
            found += metrics
            if other.size != wanted.size:
                found.append(
                    Translatable(
                        "the dataset {name} has {items}, not {size:,}",
                        name=other.name,
                        items=count_items(other.size, other.limit is not None),
                        size=wanted.size,
                    )
                )
            elif (
                other.snapshot != wanted.snapshot
                and not metrics
                and comparability.data_key(plan, other, items(other)) != self.data_keys[other.name]
            ):
                found.append(
                    Translatable(
                        "the dataset {name} has other items, or words them anew", name=other.name
                    )
                )
        return found


def stored(store: Store) -> ItemSource:
    """Return a function that reads a dataset's items from the store."""
    return partial(stored_items, store)


def terms_of(store: Store, plan: Plan) -> Terms:
    """Return the terms that a stored run sets."""
    keys = {d.name: comparability.data_key(plan, d, stored_items(store, d)) for d in plan.datasets}
    return Terms(plan, keys)
