"""Turns a spec sent over HTTP into a library spec, by looking up the names that it uses."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from scoreyard.core.errors import InputError, at, suggest
from scoreyard.data.benchmarks.catalogue import benchmark_files
from scoreyard.spec.base import validate
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.run import Spec, SpecSource
from scoreyard.store import definitions
from scoreyard.store.database import Store
from scoreyard.web.config import Config
from scoreyard.web.errors import ForbiddenError
from scoreyard.web.submissions.allowed import REGISTER_IT, WEIGHT_OPTIONS, check_metric, nested_rule
from scoreyard.web.submissions.expansion import check_template
from scoreyard.web.submissions.schemas import DatasetChoice, ModelChoice, SentSpec
from scoreyard.web.submissions.templating import with_template


@contextmanager
def resolving(store: Store, config: Config) -> Iterator[SpecResolver]:
    """Yield a resolver. The dataset files that it writes are deleted after the block."""
    with TemporaryDirectory(prefix="scoreyard-") as scratch:
        try:
            yield SpecResolver(store, config, Path(scratch))
        except InputError as error:
            raise type(error)(str(error).replace(f"{scratch}/", "")) from None


@dataclass
class SpecResolver:
    """Replaces names with the registered or stored things that they stand for."""

    store: Store
    config: Config
    scratch: Path

    def source(self, sent: SentSpec) -> SpecSource:
        """Return the library spec for a whole sent spec."""
        if sent.template:
            sent = with_template(self._stored("template", sent.template), sent)
        elif sent.baseline or sent.variables:
            raise InputError("`baseline` and `variables` go with a `template`.")
        spec = sent.given("datasets", "template", "baseline", "variables")
        spec["name"] = sent.name or "evaluation"
        spec["datasets"] = {}
        for name, dataset in sent.datasets.items():
            with at(f"datasets.{name}"):
                spec["datasets"][name] = self.dataset(name, dataset)
        metrics = [m for dataset in spec["datasets"].values() for m in dataset["metrics"].values()]
        spec["models"] = self._models("models", sent.models, self.config.models)
        spec["judges"] = self._judges(sent, metrics)
        return SpecSource(validate(Spec, spec, "The spec"), self.config.folder)

    def dataset(self, name: str, choice: DatasetChoice) -> dict[str, Any]:
        """Return a dataset's entry in a library spec."""
        check_template(choice.prompt or "")
        base = self._data(name, choice)
        own = choice.given("use", "builtin", "items", "metrics")
        if columns := {**base.get("columns", {}), **choice.columns}:
            own["columns"] = columns
        metrics = self._metrics(choice.metrics) or base.get("metrics", {})
        return {**base, **own, "metrics": metrics}

    def metric(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return a metric's checked options, with any `use` looked up."""
        if "use" not in options:
            check_metric(options)
            return dict(options)
        name, own = str(options["use"]), {k: v for k, v in options.items() if k != "use"}
        if registered := self.config.metrics.get(name):
            if locked := sorted(own.keys() - WEIGHT_OPTIONS):
                raise ForbiddenError(f"the {locked[0]!r} of a registered metric is the operator's.")
            return registered.model_dump(exclude_unset=True) | own
        stored = self._stored("metric", name, self.config.metrics)["options"] | own
        check_metric(stored)
        return dict(stored)

    def upload(self, name: str, entry: definitions.Entry) -> dict[str, Any]:
        """Write a stored file out, and return the dataset that reads it."""
        with self._new_file(name + entry["suffix"]).open("wb") as file:
            definitions.copy_upload(self.store, entry["upload"], file)
            if file.tell() != entry["bytes"]:
                raise InputError("its file has just been replaced or deleted. Try again.")
        return {**entry["settings"], "path": file.name}

    def _data(self, name: str, choice: DatasetChoice) -> dict[str, Any]:
        if choice.items:
            path = self._new_file("items.jsonl")
            path.write_bytes(msgspec.json.Encoder().encode_lines(choice.items))
            return {"path": str(path), "encoding": "utf-8"}
        if choice.builtin is not None:
            if choice.builtin not in (known := benchmark_files()):
                hint = suggest(choice.builtin, known)
                raise ForbiddenError(f"there is no benchmark {choice.builtin!r}. {hint}")
            return {"builtin": choice.builtin}
        name = choice.use or name
        if registered := self.config.datasets.get(name):
            return registered.model_dump(mode="json", exclude_unset=True)
        dataset = self.upload(name, self._stored("dataset", name, self.config.datasets))
        overridden = bool(choice.metrics)
        return {**dataset, "metrics": {} if overridden else self._metrics(dataset.get("metrics"))}

    def _new_file(self, name: str) -> Path:
        path = self.scratch / name
        while path.exists():
            path = path.parent / "again" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _metrics(self, metrics: Mapping[str, Any] | None) -> dict[str, Any]:
        resolved = {}
        for name, options in (metrics or {}).items():
            with at(f"metric {name}"):
                resolved[name] = self.metric(options)
        return resolved

    def _judges(self, sent: SentSpec, metrics: list[Mapping[str, Any]]) -> dict[str, Any]:
        """A registered model that a metric names need not be listed under `judges` too."""
        offered, judges = self.config.models | self.config.embedders, dict(sent.judges)
        for metric in metrics:
            for name in _named_judges(metric):
                if name in offered and name not in sent.models:
                    judges.setdefault(name, ModelChoice())
        for metric in (each for m in metrics for each in (m, nested_rule(m) or {})):
            if metric.get("type") == "cosine":
                name = str(metric.get("model", ""))
                if name in self.config.embedders:
                    judges.setdefault(name, ModelChoice())
                # Any other name would be taken for a model to download.
                if name not in judges or (judges[name].use or name) not in self.config.embedders:
                    hint = suggest(name, self.config.embedders)
                    raise ForbiddenError(
                        f"cosine needs a registered embedder as its `model`. {hint}"
                    )
        return self._models("judges", judges, offered)

    def _models(
        self, section: str, choices: Mapping[str, ModelChoice], offered: Mapping[str, ModelSpec]
    ) -> dict[str, Any]:
        models = {}
        for name, choice in choices.items():
            if choice.column is not None:
                models[name] = choice.given()
            elif model := offered.get(choice.use or name):
                generation = model.generation.overlaid(choice.generation)
                models[name] = model.model_dump(exclude_unset=True) | choice.given("use")
                models[name]["generation"] = generation.model_dump(exclude_none=True)
            else:
                raise ForbiddenError(
                    f"{section}.{name}: there is no model {choice.use or name!r}. "
                    f"{suggest(choice.use or name, offered)} {REGISTER_IT}"
                )
        return models

    def _stored(
        self, kind: definitions.Kind, name: str, others: Mapping[str, Any] = {}
    ) -> definitions.Entry:
        if name.isprintable() and (found := definitions.read_entries(self.store, kind, name)):
            return found[name]
        known = [*definitions.read_entries(self.store, kind), *others]
        raise InputError(f"there is no {kind} {name!r}. {suggest(name, known)}")


def _named_judges(metric: Mapping[str, Any]) -> Iterator[str]:
    for part in (metric, *metric.get("steps", ())):
        named = part.get("judge")
        yield from map(str, named if isinstance(named, list) else [named] if named else [])
