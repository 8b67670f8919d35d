"""Loads a hosted model's engine, in a replica or in this process."""

import os
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec

from scoreyard.core.errors import InputError
from scoreyard.models.engines.base import Engine, LoadOptions, ModelFiles
from scoreyard.models.engines.node_sharing import gpu_load_lock
from scoreyard.models.weights import model_files
from scoreyard.spec.model import ModelSpec
from scoreyard.spec.plan import PlannedModel


@dataclass(frozen=True)
class EngineConfig:
    """All that a node needs to load a hosted model. Equal configs give the same engine."""

    source: str
    """For an adapter, its base."""
    fingerprint: str
    engine: str
    load: LoadOptions
    adapter: tuple[str, str] | None = None
    """Its source and its fingerprint."""

    @classmethod
    def of(cls, model: PlannedModel, gpus: float, threads: int | None = None) -> EngineConfig:
        """Return the config of a planned model that is given these resources."""
        spec = ModelSpec.model_validate(model.options)
        load = LoadOptions(
            max_model_len=spec.max_model_len,
            dtype=spec.dtype,
            quantization=spec.quantization,
            gpus=gpus,
            threads=threads,
            engine_args=spec.engine_args,
            chat_template_args=spec.chat_template_args,
        )
        engine, own = "embedding" if model.embeds else spec.engine, spec.hosted or ""
        if spec.base:
            return cls(spec.base, model.base_weights, engine, load, (own, model.weights))
        return cls(own, model.weights, engine, load)

    def fetch(self) -> ModelFiles:
        """Download or check the model's files, and return where they are on this node."""
        fetch = partial(model_files.fetch, with_code=model_files.trusts_code(self.load.engine_args))
        folder = fetch(self.source, self.fingerprint)
        return ModelFiles(folder, fetch(*self.adapter) if self.adapter else None)

    def start(self) -> Engine:
        """Load the engine, which blocks. Raises InputError with the reason if it can't."""
        # Read as torch loads. By default its threads spin for milliseconds while they wait for each
        # other, which makes them many times slower whenever another process wants a core.
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
        engine, load = self.engine, self.load
        if engine == "auto":
            engine = "vllm" if load.gpus and find_spec("vllm") else "transformers"
        extra, packages = (
            ("vllm", ["vllm"]) if engine == "vllm" else ("local", ["torch", "transformers"])
        )
        packages += ["sentence_transformers"] * (engine == "embedding")
        if not all(map(find_spec, packages + ["peft"] * bool(self.adapter and extra == "local"))):
            raise InputError(f"the {engine} engine needs the `{extra}` extra of Scoreyard.")
        from scoreyard.models.engines.pretrained import require_gpu  # Which imports torch.

        require_gpu(load)
        # Files and imports come first, since they needn't wait for another engine on the GPU.
        folder, adapter = self.fetch()
        module = import_module(f"scoreyard.models.engines.{engine}")
        if engine == "vllm":
            import_module("vllm.v1.engine.async_llm")
        with gpu_load_lock(self.load.gpus):
            loaded: Engine = module.load(folder, load, *filter(None, [adapter]))
        return loaded
