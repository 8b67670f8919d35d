"""Keys and values, stored once however many prompts begin the same way."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

# Reading from another span costs a call in every layer of every step.
_WORTH_SHARING = 16
_MOST_KEPT = 256
_GROWTH = 128


class Span:
    """The keys and values of one sequence from `start` to `end`. Its ancestors hold the rest."""

    def __init__(self, tokens: list[int], parent: Span | None = None, start: int = 0) -> None:
        self.tokens = np.array(tokens)
        self.parent = parent
        self.start = self.end = start
        self.capacity = len(tokens) - start + _GROWTH
        self._layers: dict[int, torch.Tensor] = {}

    def extend(self, count: int) -> None:
        """Add `count` positions, whose states each layer then writes."""
        self.end += count
        if self.end - self.start > self.capacity:
            self.capacity += max(_GROWTH, self.capacity // 4)

    def write(self, layer: int, states: torch.Tensor) -> None:
        """Store the last tokens' states, shaped (key or value, 1, heads, tokens, width)."""
        stored = self._layers.get(layer)
        if stored is None or stored.shape[3] < self.capacity:
            grown = states.new_empty((*states.shape[:3], self.capacity, states.shape[4]))
            if stored is not None:
                grown[:, :, :, : stored.shape[3]] = stored
            self._layers[layer] = stored = grown
        count = states.shape[3]
        stored.narrow(3, self.end - self.start - count, count).copy_(states)

    def read(self, layer: int, end: int) -> tuple[torch.Tensor, ...]:
        """Return the keys and the values up to the position `end`."""
        return tuple(self._layers[layer].narrow(3, 0, end - self.start).unbind())

    def ancestors(self) -> Iterator[tuple[Span, int]]:
        """Yield each ancestor, and the position up to which this sequence shares it."""
        span = self
        while span.parent:
            yield span.parent, span.start
            span = span.parent

    @property
    def bytes_per_token(self) -> int:
        return sum(stored.nbytes for stored in self._layers.values()) // self.capacity


class PrefixCache:
    """The spans of running sequences, and of finished ones while there is room."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._spans: dict[Span, None] = {}  # Least recently used first.

    def open(self, tokens: list[int]) -> Span:
        """Return a span that starts where the longest stored prefix of `tokens` ends."""
        wanted = np.array(tokens[:-1])  # The last token must run, for its logits.
        parent, start = None, 0
        for span in self._spans:
            known = min(len(wanted), len(span.tokens), span.end)
            if known > start:
                same = wanted[:known] == span.tokens[:known]
                shared = known if same.all() else int(same.argmin())
                if shared > start and shared - span.start >= _WORTH_SHARING:
                    parent, start = span, shared
        return Span(tokens, parent, start)

    def keep(self, span: Span) -> None:
        """Store a span, or mark it as the most recently used."""
        # Ancestors go last, so none is evicted before the spans that read it.
        for each in _lineage(span):
            self._spans.pop(each, None)
            self._spans[each] = None

    def evict_for(self, running: Iterable[Span]) -> bool:
        """Evict what the running spans don't need. Return whether those themselves fit."""
        needed = {each for span in running for each in _lineage(span)}
        size = sum(span.capacity for span in needed | self._spans.keys())
        for span in [span for span in self._spans if span not in needed]:
            if size <= self._capacity and len(self._spans) <= len(needed) + _MOST_KEPT:
                break
            del self._spans[span]
            size -= span.capacity
        return size <= self._capacity

    def clear(self) -> None:
        self._spans.clear()


def _lineage(span: Span) -> list[Span]:
    return [span, *(ancestor for ancestor, _ in span.ancestors())]
