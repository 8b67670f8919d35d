"""Continuous batching: each step decodes all running sequences and reads in some new prompts."""

from collections import deque
from itertools import accumulate
from typing import Any

import torch

from scoreyard.models.engines.batching import attention
from scoreyard.models.engines.batching.cache import PrefixCache, Span
from scoreyard.models.engines.batching.model_thread import BatchRunner
from scoreyard.models.engines.batching.probe import (
    PROBE_LENGTH,
    agree,
    probe_tokens,
    scales_positions,
)
from scoreyard.models.engines.batching.sequence import Sequence


class PackedRunner(BatchRunner[Sequence]):
    """Runs sequences end to end in one forward pass, with a KV cache that shares their prefixes."""

    def __init__(self, model: Any, rows: int, step_tokens: int, cache_bytes: int) -> None:
        """Raises NotImplementedError, leaving the model as it was, if it can't be run this way."""
        super().__init__(model, rows)
        self._step_tokens = step_tokens
        self._windows = _windows(model.config.get_text_config())
        self._spans: dict[Sequence, Span] = {}
        with torch.inference_mode():
            self._cache = PrefixCache(cache_bytes // self._switch_attention())

    def step(self, running: list[Sequence], waiting: deque[Sequence], rows: int) -> None:
        self._spans = {sequence: self._spans[sequence] for sequence in running}
        while not self._cache.evict_for(self._spans.values()) and len(running) > 1:
            # The youngest gives up its memory, and later recomputes what it had.
            del self._spans[running[-1]]
            waiting.appendleft(running.pop())

        batch: dict[Span, list[int]] = {}
        budget = self._step_tokens
        while budget and (len(batch) < len(running) or self._admit(running, waiting, rows)):
            sequence = running[len(batch)]
            span = self._spans[sequence]
            batch[span] = sequence.tokens[span.end : span.end + budget]
            span.extend(len(batch[span]))
            budget -= len(batch[span])

        for sequence, logits in zip(running, self._forward(batch), strict=False):
            if self._spans[sequence].end == len(sequence.tokens):
                sequence.advance(logits)

    def forget(self) -> None:
        self._spans.clear()
        self._cache.clear()

    def _admit(self, running: list[Sequence], waiting: deque[Sequence], rows: int) -> bool:
        if not waiting or len(running) >= rows:
            return False
        span = self._cache.open(waiting[0].tokens)
        if not self._cache.evict_for([*self._spans.values(), span]) and running:
            return False
        self._cache.keep(span)
        self._spans[waiting[0]] = span
        running.append(waiting.popleft())
        return True

    def _forward(self, batch: dict[Span, list[int]]) -> torch.Tensor:
        """Return the logits that follow each span's new tokens."""
        counts = {span: len(tokens) for span, tokens in batch.items()}
        packing = attention.Packing(counts, self._windows)
        device = self.model.device
        logits = self.model(
            input_ids=torch.tensor([[t for new in batch.values() for t in new]], device=device),
            position_ids=torch.tensor([packing.positions], device=device),
            logits_to_keep=torch.tensor(list(accumulate(counts.values())), device=device) - 1,
            use_cache=False,
            packing=packing,
        ).logits[0]
        if packing.layers_run != len(self._windows) or len(logits) != len(batch):
            raise NotImplementedError("Not every layer is an attention layer.")
        return logits.float().cpu()

    def _switch_attention(self) -> int:
        """Switch to packed attention if that changes no logits. Return the bytes a token takes."""
        model, tokens, half = self.model, probe_tokens(self.model), PROBE_LENGTH // 2
        if scales_positions(model) or not model.is_backend_compatible():
            raise NotImplementedError("The model's attention can't be replaced.")
        expected = model(input_ids=torch.tensor([tokens], device=model.device)).logits[0]
        usual = model.config._attn_implementation
        try:
            model.set_attn_implementation(attention.NAME)
            whole = Span(tokens)
            whole.extend(PROBE_LENGTH)
            fork = Span(tokens, whole, half)
            fork.extend(1)
            found = self._forward({whole: tokens, fork: [tokens[half]]})
            if not agree(found, expected[[-1, half]], model.dtype):
                raise NotImplementedError("Packing changes the logits.")
        except Exception as error:
            model.set_attn_implementation(usual)
            raise NotImplementedError(str(error)) from error
        return whole.bytes_per_token


def _windows(config: Any) -> list[int | None]:
    """Return how far back each layer looks, None being all the way."""
    window = getattr(config, "sliding_window", None)
    known = {"full_attention": None, "sliding_attention": window}
    kinds = getattr(config, "layer_types", None)
    if not kinds and hasattr(config, "num_hidden_layers"):
        kinds = ["sliding_attention"] * config.num_hidden_layers
    if not kinds or set(kinds) - set(known) or getattr(config, "attention_chunk_size", None):
        raise NotImplementedError("Some layers are neither full nor sliding-window attention.")
    return [known[kind] for kind in kinds]
