"""Text generation with transformers, on the CPU or one GPU."""

import asyncio
import gc
import logging
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from scoreyard.core.errors import InputError, ItemError
from scoreyard.core.records import Request, Response
from scoreyard.models.engines.base import LoadOptions, ModelFiles
from scoreyard.models.engines.batching.model_thread import BatchRunner, ModelThread
from scoreyard.models.engines.batching.packed import PackedRunner
from scoreyard.models.engines.batching.padded import PaddedRunner
from scoreyard.models.engines.batching.sequence import Sequence
from scoreyard.models.engines.chat.codec import CANNOT_EMBED, ChatCodec
from scoreyard.models.engines.lora import Lora
from scoreyard.models.engines.pretrained import cpu_cache_bytes, loading, make_ready, model_args

_log = logging.getLogger(__name__)
_LIMITS = {"max_num_seqs": 64, "max_num_batched_tokens": 512, "kv_cache_memory_bytes": None}


class TransformersEngine:
    """Generates text with continuous batching, or padded batches if the model needs them."""

    def __init__(self, files: ModelFiles, load: LoadOptions) -> None:
        self._load = load
        self._lora: Lora | None = None
        self._load_files(files, keep_base=False)

    async def generate(self, request: Request) -> Response:
        response: Response = await self._worker.run(Sequence(self.chat, self.chat.prepare(request)))
        return response

    async def embed(self, texts: list[str]) -> list[list[float]]:
        raise ItemError(CANNOT_EMBED)

    async def swap(self, files: ModelFiles, *, same_base: bool) -> None:
        await self._worker.close()  # Which empties the prefix cache.
        keep_base = same_base and (self._lora is None or self._lora.removable)
        if not keep_base:
            self._free_weights()
        await asyncio.to_thread(self._load_files, files, keep_base)

    def check_health(self) -> None:
        self._worker.check_health()

    async def close(self) -> None:
        await self._worker.close()
        self._free_weights()

    def _load_files(self, files: ModelFiles, keep_base: bool) -> None:
        with loading(files.folder):
            self.chat = ChatCodec(files.folder, self._load, files.adapter)
            if not keep_base:
                self.runner = _runner(files.folder, self._load, self.chat)
            elif self._lora:
                self._lora.remove()
            self._lora = Lora(self.runner.model, files.adapter) if files.adapter else None
        self._worker: ModelThread[Sequence] = ModelThread(self.runner, self._load.threads)

    def _free_weights(self) -> None:
        """There may be no room for two sets of weights."""
        self.runner.model = self._lora = None
        if self._load.gpus:
            gc.collect()
            torch.cuda.empty_cache()


def load(folder: Path, load: LoadOptions, adapter: Path | None = None) -> TransformersEngine:
    """Load a text model, with its LoRA adapter if it has one."""
    return TransformersEngine(ModelFiles(folder, adapter), load)


def _runner(folder: Path, load: LoadOptions, chat: ChatCodec) -> BatchRunner[Sequence]:
    arguments = dict(load.engine_args)
    rows, step_tokens, cache_bytes = (_take_limit(arguments, name) for name in _LIMITS)
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, output_loading_info=True, **model_args(load) | arguments
    )
    model = make_ready(model, load, report["missing_keys"])
    try:
        return PackedRunner(model, rows, step_tokens, cache_bytes or _cache_bytes(load))
    except NotImplementedError as reason:
        _log.info("Using padded batches for %s. %s", type(model).__name__, reason)
        return PaddedRunner(model, rows, chat.max_model_len)


def _take_limit(arguments: dict[str, Any], name: str) -> Any:
    if name not in arguments:
        return _LIMITS[name]
    if not isinstance(value := arguments.pop(name), int) or value < 1:
        raise InputError(f"`engine_args.{name}` must be a whole number above 0, not {value!r}.")
    return value


def _cache_bytes(load: LoadOptions) -> int:
    if load.gpus:
        free, total = torch.cuda.mem_get_info()
        return int(0.7 * min(free, total * load.gpus - torch.cuda.memory_allocated()))
    return cpu_cache_bytes()
