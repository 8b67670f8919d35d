"""Batches through `model.generate`, for architectures that can't be packed."""

from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from scoreyard.models.engines.batching.model_thread import BatchRunner, admit_similar
from scoreyard.models.engines.batching.probe import agree, probe_tokens, scales_positions
from scoreyard.models.engines.batching.sequence import Sequence

# A batch's finished rows stay in it, so it is formed anew once half of them are.
_LIVE_SHARE = 0.5
# The most tokens that a batch starts with, and the most that it may add.
_PROMPT_TOKENS = 8192
_WRITTEN_TOKENS = 16384


class PaddedRunner(BatchRunner[Sequence]):
    """Runs left-padded batches of similar length, or single sequences if padding changes logits."""

    def __init__(self, model: Any, rows: int, max_model_len: int) -> None:
        super().__init__(model, rows)
        self._max_model_len = max_model_len
        model.generation_config = GenerationConfig()  # Or its defaults would apply.
        if scales_positions(model) or not self._ignores_padding():
            self.rows = 1

    def step(self, running: list[Sequence], waiting: deque[Sequence], rows: int) -> None:
        waiting.extendleft(reversed(running))
        running.clear()
        admit_similar(running, waiting, rows, _PROMPT_TOKENS)

        def pick(logits: torch.Tensor) -> list[int] | None:
            for sequence, row in zip(running, logits, strict=True):
                if not sequence.over:
                    sequence.advance(row)
            live = sum(not sequence.over for sequence in running)
            if self.closing or live <= _LIVE_SHARE * len(running):
                return None
            return [sequence.tokens[-1] for sequence in running]

        # No row may outgrow the model, not even a finished one.
        tokens_left = self._max_model_len - max(len(sequence.tokens) for sequence in running)
        steps = min(tokens_left, _WRITTEN_TOKENS // len(running))
        self._generate([sequence.tokens for sequence in running], steps, pick)

    def _generate(
        self, prompts: list[list[int]], steps: int, pick: Callable[[torch.Tensor], list[int] | None]
    ) -> None:
        """Give `pick` each step's logits, and feed the model its tokens until it returns None."""
        device, width = self.model.device, max(map(len, prompts))
        stopped = False

        def force(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            nonlocal stopped
            tokens = pick(logits.float().cpu())
            stopped = tokens is None
            picked = torch.tensor(tokens or [0] * len(prompts), device=device)
            return torch.zeros_like(logits).scatter_(1, picked[:, None], 1)

        def stop(*_: Any, **__: Any) -> torch.Tensor:
            return torch.full((len(prompts),), stopped, device=device)

        def pad(rows: list[list[int]]) -> torch.Tensor:
            return torch.tensor([[0] * (width - len(row)) + row for row in rows], device=device)

        self.model.generate(
            input_ids=pad(prompts),
            attention_mask=pad([[1] * len(prompt) for prompt in prompts]),
            max_new_tokens=steps,
            do_sample=False,
            logits_processor=LogitsProcessorList([force]),
            stopping_criteria=StoppingCriteriaList([stop]),
        )

    def _ignores_padding(self) -> bool:
        tokens = probe_tokens(self.model)

        def first_row(prompts: list[list[int]]) -> torch.Tensor:
            seen = []

            def pick(logits: torch.Tensor) -> list[int]:
                seen.append(logits[0])
                return [tokens[-1]] * len(prompts)

            self._generate(prompts, 2, pick)
            return torch.stack(seen)

        alone = first_row([tokens[:2]])
        try:
            return agree(first_row([tokens[:2], tokens]), alone, self.model.dtype)
        except Exception:  # Such a model can still take one sequence at a time.
            return False
