"""Resolves a spec's candidates and judges to what each of them really is."""

from concurrent.futures import ThreadPoolExecutor

from scoreyard.core.errors import InputError, at, suggest
from scoreyard.core.keys import digest
from scoreyard.models.providers.base import Capability
from scoreyard.models.providers.registry import provider_class, require_protocol
from scoreyard.models.weights.checkpoints import expand_globs
from scoreyard.spec.generation import Generation
from scoreyard.spec.model import ModelSpec, provider_name
from scoreyard.spec.plan import PlannedModel
from scoreyard.spec.run import SpecSource

OWN_OUTPUTS = "output"

_READERS = 8


class ModelResolver:
    """Plans each model through its provider, which gives it an identity."""

    def __init__(self, source: SpecSource) -> None:
        self._source, spec = source, source.spec
        self._models = expand_globs(spec.models, source.folder)
        self.candidates = {name: model.inheriting(spec) for name, model in self._models.items()}
        self.judges: dict[str, PlannedModel] = {}
        """Only those that some metric has asked for."""

    def plan_candidates(self) -> list[PlannedModel]:
        """Return the candidates. A spec without any has one: the data's own outputs."""
        if not self.candidates:
            return [PlannedModel(OWN_OUTPUTS, {}, digest(OWN_OUTPUTS).hex(), pinned=True)]
        # Reading a sweep's weights for their fingerprints would take minutes on one thread.
        with ThreadPoolExecutor(_READERS) as readers:
            named = self.candidates.items()
            return list(readers.map(lambda pair: self._plan("models", *pair), named))

    def judge(self, name: str, *, embeds: bool = False) -> PlannedModel:
        """Return the judge or embedding model that a metric names."""
        if name not in self.judges:
            self.judges[name] = self._plan("judges", name, self._judge_spec(name, embeds), embeds)
        if self.judges[name].embeds != embeds:
            raise InputError(f"{name!r} can't be both a judge and an embedding model.")
        return self.judges[name]

    def _judge_spec(self, name: str, embeds: bool) -> ModelSpec:
        spec = self._source.spec
        if name in spec.judges:
            judge = spec.judges[name]
        elif name in self._models and not self._models[name].column:
            as_candidate = {"system_prompt": None, "generation": Generation()}
            judge = self._models[name].model_copy(update=as_candidate)
        elif embeds and "/" in name:
            judge = ModelSpec(hosted=name)
        else:
            raise InputError(f"there is no judge {name!r}. {suggest(name, spec.judges)}")
        # A judge that asks for no other way of loading shares the candidate's engine.
        for candidate in self.candidates.values():
            same_weights = (candidate.hosted, candidate.revision) == (judge.hosted, judge.revision)
            if judge.hosted and same_weights:
                unset = provider_class("hosted").identifying - judge.model_fields_set
                return judge.model_copy(update={key: getattr(candidate, key) for key in unset})
        return judge

    def _plan(self, section: str, name: str, spec: ModelSpec, embeds: bool = False) -> PlannedModel:
        with at(f"{section}.{name}"):
            require_protocol(spec.provider)
            provider = provider_class(provider_name(dict(spec)))
            if embeds and Capability.EMBED not in provider.capabilities:
                raise InputError("its provider gives no embeddings.")
            return provider.plan(name, spec, self._source.folder, embeds)
