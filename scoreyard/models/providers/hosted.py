"""Models whose weights Scoreyard loads itself."""

from pathlib import Path
from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.core.records import Request, Response
from scoreyard.models.providers.base import Capability, Provider, ProviderContext
from scoreyard.models.weights import adapters, model_files
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.plan import PlannedModel

# Twice vLLM's largest batch, so that the next requests are always waiting inside the engine.
_CALLS_A_REPLICA = 2048
_SWITCHES = "trust_", "enable_", "disable_", "enforce_", "use_"


class HostedProvider(Provider):
    """Calls an engine that the executor has loaded, in this process or in a Serve replica."""

    capabilities = frozenset(Capability)
    identifying = frozenset(
        {"engine", "dtype", "quantization", "engine_args", "chat_template_args", "max_model_len"}
    )
    default_timeout = 3600
    finds_own_outages = True

    def __init__(self, model: PlannedModel, context: ProviderContext) -> None:
        super().__init__(model, context)
        self._engines = context.engines

    @classmethod
    def plan(cls, name: str, spec: ModelSpec, folder: Path, embeds: bool) -> PlannedModel:
        _check_switches(spec.engine_args | spec.chat_template_args)
        options = spec.model_dump(mode="json", exclude_defaults=True)
        source = options["hosted"] = model_files.locate(options["hosted"], folder)
        code = model_files.trusts_code(spec.engine_args)
        weights, base = model_files.fingerprint(source, spec.revision, with_code=code), ""
        own_base = spec.base and model_files.locate(spec.base, folder)
        if applies_to := adapters.find_base(source, weights, own_base, with_code=code):
            options["base"], base = applies_to
            if embeds:
                raise InputError("an adapter can't be an embedding model.")
        identity = cls.identity(options, embeds, weights + base)
        return PlannedModel(name, options, identity, True, weights, embeds, base)

    @classmethod
    def default_concurrency(cls, model: PlannedModel) -> int:
        return _CALLS_A_REPLICA * int(model.options.get("replicas", 1))

    @classmethod
    def describe(cls, model: PlannedModel) -> str:
        return f"weights {model.weights[:12]}"

    async def generate(self, request: Request) -> Response:
        return await self._engines[self.model.identity].generate(request)

    async def embed(self, texts: list[str]) -> list[list[float]]:
        return await self._engines[self.model.identity].embed(texts)


def _check_switches(arguments: dict[str, Any]) -> None:
    """YAML reads `no` and `off` as text, which an engine or a template would take for true."""
    for key, value in arguments.items():
        if key.startswith(_SWITCHES) and not isinstance(value, bool | None):
            raise InputError(f"`{key}` must be true or false, without quotes, not {value!r}.")
