"""A cluster's room for engines, counted card by card as Ray counts it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_CARD = 10_000
"""Ray counts a resource in this many parts."""


@dataclass(frozen=True)
class Node:
    id: str
    cards: int = 0
    card_bytes: int = 0
    """The memory of each card. 0 if it is unknown."""
    free_cards: float = 0
    """What others leave of them at the start."""
    memory: int = 0
    cores: int = 0
    resources: Mapping[str, float] = field(default_factory=dict)
    up: bool = True
    """False for one that an autoscaler is hoped to start."""


@dataclass(frozen=True)
class ReplicaResources:
    """What each of an engine's replicas holds. One model can take over another's equal seat."""

    gpus: float
    nodes: frozenset[str]
    """Where it may be."""
    replicas: int = 1
    memory: int = 0
    """Counted only for an engine on the CPU, which also takes one core."""
    resources: tuple[tuple[str, float], ...] = ()
    labels: tuple[tuple[str, str], ...] = ()
    threads: int | None = None
    """The cores of the smallest of its nodes."""


class Placement(NamedTuple):
    node: str
    cards: tuple[int, ...]


Placements = tuple[Placement, ...]
"""One for each replica."""


class ClusterCapacity:
    def __init__(
        self, nodes: Iterable[Node], taken: Iterable[tuple[ReplicaResources, Placements]] = ()
    ) -> None:
        self._cards: dict[str, list[int]] = {}
        self._left: dict[str, dict[str, float]] = {}
        for node in nodes:
            self._cards[node.id] = [_CARD] * node.cards
            self._left[node.id] = {**node.resources, "memory": node.memory, "CPU": node.cores}
        for seat, spots in taken:
            for spot in spots:
                self._count(seat, spot, -1)

    def take(self, seats: Sequence[ReplicaResources]) -> list[Placements] | None:
        """Find room for all the seats, the hardest to place first, or for none."""
        found: list[list[Placement]] = [[] for _ in seats]
        for place, seat in sorted(enumerate(seats), key=lambda pair: _ease(pair[1])):
            for _ in range(seat.replicas):
                if (spot := self._tightest(seat)) is None:
                    self._give_back(seats, found)
                    return None
                self._count(seat, spot, -1)
                found[place].append(spot)
        return [tuple(spots) for spots in found]

    def fits(self, seats: Sequence[ReplicaResources]) -> bool:
        if (found := self.take(seats)) is not None:
            self._give_back(seats, found)
        return found is not None

    def _give_back(
        self, seats: Sequence[ReplicaResources], found: Sequence[Sequence[Placement]]
    ) -> None:
        for seat, spots in zip(seats, found, strict=True):
            for spot in spots:
                self._count(seat, spot, +1)

    def _tightest(self, seat: ReplicaResources) -> Placement | None:
        """Filling what is partly used keeps whole cards and whole nodes for large models."""
        share, count, others = _share(seat), _card_count(seat), _others(seat)
        options = []
        for node in seat.nodes:
            cards, left = self._cards[node], self._left[node]
            roomy = sorted((free, card) for card, free in enumerate(cards) if free >= share)[:count]
            if len(roomy) == count and all(left.get(k, 0) >= v for k, v in others.items()):
                slack = (roomy[0][0], sum(cards)) if count else (0, -left["CPU"])
                options.append((slack, Placement(node, tuple(card for _, card in roomy))))
        return min(options)[1] if options else None

    def _count(self, seat: ReplicaResources, spot: Placement, sign: int) -> None:
        for card in spot.cards:
            self._cards[spot.node][card] += sign * _share(seat)
        for name, amount in _others(seat).items():
            left = self._left[spot.node]
            left[name] = round(left[name] + sign * amount, 4)


def _ease(seat: ReplicaResources) -> tuple[float, ...]:
    return len(seat.nodes), -seat.gpus, -seat.memory, -seat.replicas


def _share(seat: ReplicaResources) -> int:
    return int(min(seat.gpus, 1) * _CARD)


def _card_count(seat: ReplicaResources) -> int:
    return max(1, int(seat.gpus)) if seat.gpus else 0


def _others(seat: ReplicaResources) -> dict[str, float]:
    return dict(seat.resources) | ({} if seat.gpus else {"memory": seat.memory, "CPU": 1})
