"""Resolves a spec's candidates and judges to what each of them really is."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from scoreyard.core.errors import InputError, at, suggest
from scoreyard.core.records import digest
from scoreyard.models.weights import adapters, model_files
from scoreyard.models.weights.checkpoints import expand_globs
from scoreyard.spec.generation import Generation
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.plan import PlannedModel
from scoreyard.spec.run import SpecSource

OWN_OUTPUTS = "output"

_READERS = 8
_SWITCHES = "trust_", "enable_", "disable_", "enforce_", "use_"
_LOADING = {"engine", "dtype", "quantization", "engine_args", "chat_template_args", "max_model_len"}
# Some services choose the model by the key.
_ANSWERING = {
    *("base_url", "model", "revision", "extra_body", "column"),
    *("headers", "headers_env", "api_key_env"),
}


class ModelResolver:
    def __init__(self, source: SpecSource) -> None:
        self._source, spec = source, source.spec
        self._models = expand_globs(spec.models, source.folder)
        self.candidates = {name: model.inheriting(spec) for name, model in self._models.items()}
        self.judges: dict[str, PlannedModel] = {}
        """Only those that some metric has asked for."""

    def plan_candidates(self) -> list[PlannedModel]:
        if not self.candidates:
            return [PlannedModel(OWN_OUTPUTS, {}, digest(OWN_OUTPUTS).hex(), pinned=True)]
        # Reading a sweep's weights for their fingerprints would take minutes on one thread.
        with ThreadPoolExecutor(_READERS) as readers:
            named = self.candidates.items()
            return list(readers.map(lambda pair: self._plan("models", *pair), named))

    def judge(self, name: str, *, embeds: bool = False) -> PlannedModel:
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
        for twin in self.candidates.values():
            if judge.hosted and (twin.hosted, twin.revision) == (judge.hosted, judge.revision):
                unset = _LOADING - judge.model_fields_set
                return judge.model_copy(update={key: getattr(twin, key) for key in unset})
        return judge

    def _plan(self, section: str, name: str, spec: ModelSpec, embeds: bool = False) -> PlannedModel:
        options: dict[str, Any] = spec.model_dump(mode="json", exclude_defaults=True)
        found, base = "", ""
        if spec.hosted:
            with at(f"{section}.{name}"):
                _check_switches(spec.engine_args | spec.chat_template_args)
                options["hosted"] = model_files.locate(spec.hosted, self._source.folder)
                source, code = options["hosted"], model_files.trusts_code(spec.engine_args)
                found = model_files.fingerprint(source, spec.revision, with_code=code)
                own_base = spec.base and model_files.locate(spec.base, self._source.folder)
                if applies_to := adapters.find_base(source, found, own_base, with_code=code):
                    options["base"], base = applies_to
                    if embeds:
                        raise InputError("an adapter can't be an embedding model.")
        elif spec.base_url:
            options.setdefault("model", name)
        telling = sorted((_LOADING if spec.hosted else _ANSWERING) & options.keys())
        identity = digest(found + base, embeds, [(key, options[key]) for key in telling]).hex()
        pinned = not spec.base_url or bool(spec.revision)
        return PlannedModel(name, options, identity, pinned, found, embeds, base)


def _check_switches(arguments: dict[str, Any]) -> None:
    """YAML reads `no` and `off` as text, which an engine or a template would take for true."""
    for key, value in arguments.items():
        if key.startswith(_SWITCHES) and not isinstance(value, bool | None):
            raise InputError(f"`{key}` must be true or false, without quotes, not {value!r}.")
