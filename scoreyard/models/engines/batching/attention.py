"""Attention over sequences laid end to end, without padding, for transformers' own models.

Each sequence attends to its own span. A shared span is read once, for all of its readers
together, and the parts are merged by their log-sum-exp, which gives exactly the softmax of all.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from scoreyard.models.engines.batching.cache import Span

NAME = "scoreyard_packed"


@dataclass
class _Read:
    """Some of a step's tokens looking at one span."""

    span: Span
    positions: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    """For each token, the position at which its view of the span ends."""
    _masks: dict[tuple[int, int | None], Tensor | None] = field(default_factory=dict)

    def attend(
        self, layer: int, query: Tensor, scale: float, window: int | None
    ) -> tuple[Tensor, Tensor]:
        """Take queries as (1, key heads, tokens x group, width). Return outputs and log-sums."""
        keys, values = self.span.read(layer, max(self.ends))
        kind = query.shape[2] // len(self.ends), window
        if kind not in self._masks:
            self._masks[kind] = self._mask(query, *kind)
        kernel = _fused if query.is_cpu else _unfused
        return kernel(query, keys, values, self._masks[kind], scale)

    def _mask(self, query: Tensor, group: int, window: int | None) -> Tensor | None:
        window = window or max(self.positions) + 1
        if min(self.ends) == max(self.ends) and max(self.positions) - window < self.span.start:
            return None
        at = torch.arange(self.span.start, max(self.ends))
        ends, positions = torch.tensor([self.ends, self.positions])[:, :, None]
        hidden = ((at >= ends) | (at <= positions - window)).to(query.device)
        # Finite, so that a span wholly outside the window gets no weight instead of NaN.
        mask = query.new_zeros(hidden.shape).masked_fill_(hidden, torch.finfo(query.dtype).min)
        return mask.repeat_interleave(group, 0)


class Packing:
    """The tokens of one forward pass: the last `count` of each span."""

    def __init__(self, counts: dict[Span, int], windows: list[int | None]) -> None:
        self.positions: list[int] = []
        self.layers_run = 0
        self._windows = windows
        self._counts = list(counts.values())
        self._own: list[_Read] = []
        shared: dict[Span, _Read] = {}
        readers: dict[Span, list[int]] = defaultdict(list)
        for span, count in counts.items():
            positions = list(range(span.end - count, span.end))
            self._own.append(_Read(span, positions, [position + 1 for position in positions]))
            for ancestor, end in span.ancestors():
                read = shared.setdefault(ancestor, _Read(ancestor))
                read.positions += positions
                read.ends += [end] * count
                readers[ancestor] += range(len(self.positions), len(self.positions) + count)
            self.positions += positions
        self._shared = [(read, torch.tensor(readers[span])) for span, read in shared.items()]

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        """Run the next layer's attention. All three are (1, heads, tokens, width)."""
        layer = self.layers_run
        if window != self._windows[layer]:
            raise NotImplementedError("The model and its config disagree on a sliding window.")
        self.layers_run += 1
        states = torch.stack([key, value]).split(self._counts, 3)
        for read, new in zip(self._own, states, strict=True):
            read.span.write(layer, new)

        # Query heads that share a key head become rows, so that each key is read once.
        query = query.unflatten(1, (key.shape[1], -1)).transpose(2, 3)
        group = query.shape[3]
        parts = query.flatten(2, 3).split([count * group for count in self._counts], 2)
        results = [
            read.attend(layer, part, scale, window)
            for read, part in zip(self._own, parts, strict=True)
        ]
        output, mass = (
            torch.cat(each, 2).unflatten(2, (-1, group)).float()
            for each in zip(*results, strict=True)
        )
        for read, rows in self._shared:
            more, more_mass = (
                each.unflatten(2, (-1, group)).float()
                for each in read.attend(layer, query[:, :, rows].flatten(2, 3), scale, window)
            )
            share = (more_mass - mass[:, :, rows]).sigmoid().unsqueeze(-1)
            output[:, :, rows] = output[:, :, rows].lerp(more, share)
            mass[:, :, rows] = mass[:, :, rows].logaddexp(more_mass)
        return output.transpose(1, 2).flatten(2, 3).to(query.dtype)


def _fused(
    query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float
) -> tuple[Tensor, Tensor]:
    # The kernel behind scaled_dot_product_attention, which itself discards the log-sums.
    output, mass = torch._scaled_dot_product_flash_attention_for_cpu(
        query, keys, values, attn_mask=mask, scale=scale
    )
    return output, mass


def _unfused(
    query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float
) -> tuple[Tensor, Tensor]:
    scores = (query * scale @ keys.mT).float()
    if mask is not None:
        scores += mask
    return scores.softmax(-1).to(values.dtype) @ values, scores.logsumexp(-1)


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    packing: Packing | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    extras = (attention_mask, *map(options.get, ("softcap", "s_aux", "position_bias")))
    if any(extra is not None for extra in extras):
        raise NotImplementedError("This model changes its attention scores.")
    if packing is None:  # A call that only checks that the model is alive.
        return query.transpose(1, 2).contiguous(), None
    scale = scaling or query.shape[-1] ** -0.5
    return packing.attend(query, key, value, scale, options.get("sliding_window")), None


AttentionInterface.register(NAME, _attention)
