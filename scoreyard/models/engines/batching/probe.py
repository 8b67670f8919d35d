"""Checks, made at load, that a way of batching leaves a model's logits as they are."""

from typing import Any

import torch

PROBE_LENGTH = 12


def probe_tokens(model: Any) -> list[int]:
    """Return a short, fixed prompt of tokens from the model's vocabulary."""
    size = model.get_input_embeddings().weight.shape[0]
    return [size * (place + 1) // (2 * PROBE_LENGTH) for place in range(PROBE_LENGTH)]


def agree(found: torch.Tensor, expected: torch.Tensor, dtype: torch.dtype) -> bool:
    """Return whether two sets of logits differ by no more than rounding in `dtype`."""
    found, expected = (logits.float().cpu().log_softmax(-1) for logits in (found, expected))
    tolerance = 1e-3 if dtype == torch.float32 else 0.1
    return bool(((found - expected).std(-1) <= tolerance * expected.std(-1)).all())


def scales_positions(model: Any) -> bool:
    """Return whether position embeddings change with the longest sequence in the batch.

    A short probe can't show that.
    """
    return "longrope" in str(getattr(model.config.get_text_config(), "rope_parameters", ""))
