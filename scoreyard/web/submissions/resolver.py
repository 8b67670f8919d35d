"""Turns a spec sent over HTTP into a library spec, by looking up the names that it uses."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from scoreyard.core.errors import InputError, at, in_dataset, in_metric, suggest
from scoreyard.core.translation import Translatable
from scoreyard.data.benchmarks.catalogue import benchmark_files
from scoreyard.scoring.registry import build_metric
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
            raise type(error)(_without(f"{scratch}/", error.message)) from None


def _without(folder: str, value: Any) -> Any:
    """Take a temporary folder out of the file names in a message or in its parameters."""
    if isinstance(value, Translatable):
        parameters = {name: _without(folder, each) for name, each in value.parameters.items()}
        return Translatable(value.template, value.code, value.plural, **parameters)
    return str(value).replace(folder, "") if isinstance(value, str | Path) else value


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
            with at(in_dataset(name)):
                spec["datasets"][name] = self.dataset(name, dataset)
        spec["models"] = self._models("models", sent.models, self.config.models)
        spec["judges"] = self._judges(sent, spec["datasets"])
        place = Translatable("The spec", code="the_spec")
        return SpecSource(validate(Spec, spec, place), self.config.folder)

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
                raise InputError(
                    "its file has just been replaced or deleted. Try again.", code="file_changed"
                )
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
            with at(in_metric(name)):
                resolved[name] = self.metric(options)
        return resolved

    def _judges(self, sent: SentSpec, datasets: Mapping[str, Any]) -> dict[str, Any]:
        """A registered model that a metric names need not be listed under `judges` too."""
        offered, judges = self.config.models | self.config.embedders, dict(sent.judges)
        for metric in (m for each in datasets.values() for m in each["metrics"].values()):
            for name in _named_judges(metric):
                if name in offered and name not in sent.models:
                    judges.setdefault(name, ModelChoice())
        for kind, name in _embedders(datasets):
            if name in self.config.embedders:
                judges.setdefault(name, ModelChoice())
            # Any other name would be taken for a model to download.
            if name not in judges or (judges[name].use or name) not in self.config.embedders:
                raise ForbiddenError(
                    "{type} needs a registered embedder as its `model`. {hint}",
                    code="unregistered_embedder",
                    type=kind,
                    hint=suggest(name, self.config.embedders),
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
                    "{place}: there is no model {name!r}. {hint} {advice}",
                    code="unregistered_model",
                    place=f"{section}.{name}",
                    name=choice.use or name,
                    hint=suggest(choice.use or name, offered),
                    advice=REGISTER_IT,
                )
        return models

    def _stored(
        self, kind: definitions.Kind, name: str, others: Mapping[str, Any] = {}
    ) -> definitions.Entry:
        if name.isprintable() and (found := definitions.read_entries(self.store, kind, name)):
            return found[name]
        known = [*definitions.read_entries(self.store, kind), *others]
        raise InputError(
            "there is no {kind} {name!r}. {hint}",
            code="no_stored_entry",
            kind=kind,
            name=name,
            hint=suggest(name, known),
        )


def _named_judges(metric: Mapping[str, Any]) -> Iterator[str]:
    for part in (metric, *metric.get("steps", ())):
        named = part.get("judge")
        yield from map(str, named if isinstance(named, list) else [named] if named else [])


def _embedders(datasets: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each embedding model that a metric uses, after the type of that metric or its rule."""
    for dataset, settings in datasets.items():
        for name, options in settings["metrics"].items():
            with at(in_dataset(dataset)), at(in_metric(name)):
                embedders = build_metric(options).embedder_names()
            yield from (((nested_rule(options) or options)["type"], each) for each in embedders)
