"""Embeddings from a model in the sentence-transformers layout, with transformers alone."""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import linear, normalize
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer

from scoreyard.core.errors import InputError, ItemError
from scoreyard.core.records import Request, Response
from scoreyard.models.engines.base import LoadOptions
from scoreyard.models.engines.batching.model_thread import (
    BatchRunner,
    EngineRequest,
    ModelThread,
    admit_similar,
)
from scoreyard.models.engines.pretrained import load_weights, loading, reading_args

Stage = Callable[[Tensor], Tensor]

_ROWS = 64
_BATCH_TOKENS = 4096
# Each mode's name, its flag in older configs, and what it makes of one text's token states.
_POOLINGS: list[tuple[str, str, Stage]] = [
    ("cls", "cls_token", lambda states: states[0]),
    ("max", "max_tokens", lambda states: states.amax(0)),
    ("mean", "mean_tokens", lambda states: states.mean(0)),
    ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens", lambda s: s.sum(0) / len(s) ** 0.5),
    ("weightedmean", "weightedmean_tokens", lambda s: _mean(s, list(range(1, len(s) + 1)))),
    ("lasttoken", "lasttoken", lambda states: states[-1]),
]


class _Encoder(BatchRunner[EngineRequest]):
    def __init__(self, model: Any, padding: int, stages: list[Stage]) -> None:
        super().__init__(model, _ROWS)
        self._padding = padding
        self._stages = stages

    def step(self, running: list[EngineRequest], waiting: deque[EngineRequest], rows: int) -> None:
        admit_similar(running, waiting, rows, _BATCH_TOKENS)
        tokens = [torch.tensor(job.tokens, device=self.model.device) for job in running]
        states = self.model(
            input_ids=pad_sequence(tokens, batch_first=True, padding_value=self._padding),
            attention_mask=pad_sequence(list(map(torch.ones_like, tokens)), batch_first=True),
        ).last_hidden_state
        for job, row in zip(running, states.float().cpu(), strict=True):
            vector = row[: len(job.tokens)]
            for stage in self._stages:
                vector = stage(vector)
            job.answer(vector)


class EmbeddingEngine:
    def __init__(self, folder: Path, load: LoadOptions) -> None:
        if not (folder / "modules.json").is_file():
            raise InputError("it has no modules.json, so it is no sentence-transformers model.")
        modules = [
            (module["type"].rpartition(".")[2], folder / module["path"])
            for module in _read(folder / "modules.json")[1:]
        ]
        stages = [_stage(*module) for module in modules]
        self._unit_length = modules[-1][0] == "Normalize"
        self._tokenizer = AutoTokenizer.from_pretrained(folder, **reading_args(load))
        model = load_weights(AutoModel, folder, load, load.engine_args)
        path = folder / "sentence_bert_config.json"
        settings = _read(path) if path.is_file() else {}
        self._lower_case = settings.get("do_lower_case", False)
        limits = (
            load.max_model_len or settings.get("max_seq_length"),
            self._tokenizer.model_max_length,
            getattr(model.config, "max_position_embeddings", None),
        )
        self._window = min(filter(None, limits))
        encoder = _Encoder(model, self._tokenizer.pad_token_id or 0, stages)
        self._worker = ModelThread(encoder, load.threads)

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
                [text.strip().lower() if self._lower_case else text.strip()],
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
        vector = _mean(torch.stack(vectors), [len(window) for window in windows])
        return list((normalize(vector, dim=0) if self._unit_length else vector).tolist())


def load(folder: Path, load: LoadOptions) -> EmbeddingEngine:
    with loading(folder):
        return EmbeddingEngine(folder, load)


def _stage(kind: str, folder: Path) -> Stage:
    if kind == "Normalize":
        return lambda vector: normalize(vector, dim=0)
    if kind == "Pooling":
        return _pooling(_read(folder / "config.json"))
    if kind == "Dense":
        name = _read(folder / "config.json")["activation_function"].rpartition(".")[2]
        activation = getattr(torch.nn, name)()
        saved = {key: each.float() for key, each in load_file(folder / "model.safetensors").items()}
        return lambda x: activation(linear(x, saved["linear.weight"], saved.get("linear.bias")))
    raise InputError(f"its {kind} module is not supported.")


def _pooling(config: dict[str, Any]) -> Stage:
    by_name = {name: pool for name, _, pool in _POOLINGS}
    flagged = [name for name, flag, _ in _POOLINGS if config.get(f"pooling_mode_{flag}")]
    names = config.get("pooling_mode") or flagged
    names = [names] if isinstance(names, str) else names
    if not names or set(names) - set(by_name):
        raise InputError(f"its pooling is not supported: {config}.")
    return lambda states: torch.cat([by_name[name](states) for name in names])


def _mean(rows: Tensor, weights: list[int]) -> Tensor:
    return (rows.new_tensor(weights) / sum(weights)) @ rows


def _read(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))
