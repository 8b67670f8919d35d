"""Embeddings with sentence-transformers.

Its `encode` cuts long texts and batches only within one call. So texts are split into windows here,
and the windows of all concurrent calls go through the model's modules in shared batches.
"""

import asyncio
from collections import deque
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Normalize
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from scoreyard.core.errors import InputError, ItemError
from scoreyard.core.records import Request, Response
from scoreyard.models.engines.base import LoadOptions
from scoreyard.models.engines.batching.model_thread import (
    BatchRunner,
    EngineRequest,
    ModelThread,
    admit_similar,
)
from scoreyard.models.engines.pretrained import TRUST_ADVICE, loading, make_ready, model_args
from scoreyard.models.weights.model_files import read_settings, trusts_code

_ROWS = 64
_BATCH_TOKENS = 4096


class _Encoder(BatchRunner[EngineRequest]):
    def __init__(self, modules: Any) -> None:
        super().__init__(modules.transformers_model, _ROWS)
        self._modules = modules
        self._padding = modules.tokenizer.pad_token_id or 0

    def step(self, running: list[EngineRequest], waiting: deque[EngineRequest], rows: int) -> None:
        admit_similar(running, waiting, rows, _BATCH_TOKENS)
        tokens = [torch.tensor(job.tokens, device=self.model.device) for job in running]
        features = {
            "input_ids": pad_sequence(tokens, batch_first=True, padding_value=self._padding),
            "attention_mask": pad_sequence(list(map(torch.ones_like, tokens)), batch_first=True),
        }
        vectors = self._modules(features)["sentence_embedding"].cpu()
        for job, vector in zip(running, vectors, strict=True):
            job.answer(vector)


class EmbeddingEngine:
    """Embeds texts of any length: a long one gets the token-weighted mean of its windows."""

    def __init__(self, folder: Path, load: LoadOptions) -> None:
        modules = _load_modules(folder, load)
        self._tokenizer = modules.tokenizer
        self._unit_length = isinstance(modules[-1], Normalize)
        limits = (
            load.max_model_len or modules.max_seq_length,
            get_tokenizer_config(folder).get("model_max_length"),
            getattr(modules.transformers_model.config, "max_position_embeddings", None),
        )
        self._window = min(filter(None, limits))
        self._worker = ModelThread(_Encoder(modules), load.threads)

    async def generate(self, request: Request) -> Response:
        raise ItemError("This is an embedding model, so it can't write text.")

    async def embed(self, texts: list[str]) -> list[list[float]]:
        windows = [self._windows(text) for text in texts]
        return await asyncio.gather(*map(self._embed_windows, windows))

    def check_health(self) -> None:
        self._worker.check_health()

    async def close(self) -> None:
        await self._worker.close()

    def _windows(self, text: str) -> list[list[int]]:
        try:
            windows: list[list[int]] = self._tokenizer(
                [text.strip()],
                truncation=True,
                max_length=self._window,
                return_overflowing_tokens=True,
            )["input_ids"]
        except (TypeError, ValueError) as error:
            raise ItemError("The text to embed is not valid Unicode.") from error
        return windows

    async def _embed_windows(self, windows: list[list[int]]) -> list[float]:
        vectors = await asyncio.gather(
            *(self._worker.run(EngineRequest(window)) for window in windows)
        )
        lengths = torch.tensor([len(window) for window in windows])
        vector = (lengths / lengths.sum()) @ torch.stack(vectors)
        return list((normalize(vector, dim=0) if self._unit_length else vector).tolist())


def load(folder: Path, load: LoadOptions) -> EmbeddingEngine:
    """Load an embedding model. Raises InputError with the reason if it can't be."""
    with loading(folder):
        return EmbeddingEngine(folder, load)


def _load_modules(folder: Path, load: LoadOptions) -> Any:
    # In both of these cases the library would make up a mean pooling.
    if not (folder / "modules.json").is_file():
        raise InputError("it has no modules.json, so it is no sentence-transformers model.")
    if (settings := folder / "config_sentence_transformers.json").is_file():
        kind = read_settings(settings).get("model_type")
        if kind not in (None, "SentenceTransformer"):
            raise InputError(f"it is a {kind}, which gives no dense embeddings.")
    trusted = trusts_code(load.engine_args)
    for path in [] if trusted else folder.glob("*/config.json"):
        # The library would use Tanh in its place, and only warn.
        if not read_settings(path).get("activation_function", "torch.").startswith("torch."):
            raise InputError(f"{path.parent.name} has an activation of its own. {TRUST_ADVICE}")
    fetching = {"local_files_only": not trusted}  # Trusted code may be in another repository.
    modules = SentenceTransformer(
        str(folder),
        device="cpu",
        local_files_only=True,
        trust_remote_code=trusted,
        model_kwargs=fetching | model_args(load) | load.engine_args,
        config_kwargs=fetching,
    )
    # The library drops transformers' loading report. This flag marks the weights that were read.
    weights = modules.transformers_model.named_parameters()
    missing = [name for name, each in weights if not getattr(each, "_is_hf_initialized", False)]
    make_ready(modules.transformers_model, load, missing)
    # Pool in float32: a sum over many tokens loses too much in 16 bits.
    transformer, *rest = modules.to(modules.transformers_model.device).eval()
    transformer.register_forward_hook(_states_to_float32)
    for module in rest:
        module.float()
    return modules


def _states_to_float32(_module: Any, _inputs: Any, features: dict[str, Any]) -> None:
    features["token_embeddings"] = features["token_embeddings"].float()
