"""Tracks a cluster's free resources, GPU by GPU, as Ray's scheduler counts them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_CARD = 10_000
"""Ray counts a resource in this many parts."""


@dataclass(frozen=True)
class Node:
    """A Ray node's resources. A card is one GPU."""

    id: str
    cards: int = 0
    card_bytes: int = 0
    """The memory of each card. 0 if it is unknown."""
    free_cards: float = 0
    """How many GPUs other jobs leave free when the run starts."""
    memory: int = 0
    cores: int = 0
    resources: Mapping[str, float] = field(default_factory=dict)
    up: bool = True
    """False for a node that the autoscaler is expected to start."""


@dataclass(frozen=True)
class ReplicaResources:
    """A deployment's resource demand. Models with equal demands can use one deployment in turn."""

    gpus: float
    """For each replica, as are `memory` and `resources`."""
    nodes: frozenset[str]
    """The nodes that a replica may run on."""
    replicas: int = 1
    memory: int = 0
    """Counted only for an engine on the CPU, which also takes one core."""
    resources: tuple[tuple[str, float], ...] = ()
    labels: tuple[tuple[str, str], ...] = ()
    threads: int | None = None
    """The cores of the smallest of its nodes."""


class Placement(NamedTuple):
    """The node, and the GPUs on it, that one replica is expected to get."""

    node: str
    cards: tuple[int, ...]


Placements = tuple[Placement, ...]
"""One for each replica."""


class ClusterCapacity:
    """What is free on each node, given the demands that are placed already."""

    def __init__(
        self, nodes: Iterable[Node], taken: Iterable[tuple[ReplicaResources, Placements]] = ()
    ) -> None:
        self._cards: dict[str, list[int]] = {}
        self._left: dict[str, dict[str, float]] = {}
        for node in nodes:
            self._cards[node.id] = [_CARD] * node.cards
            self._left[node.id] = {**node.resources, "memory": node.memory, "CPU": node.cores}
        for demand, placements in taken:
            for placement in placements:
                self._count(demand, placement, -1)

    def take(self, demands: Sequence[ReplicaResources]) -> list[Placements] | None:
        """Reserve resources for all the demands and return where, or for none and return None."""
        found: list[list[Placement]] = [[] for _ in demands]
        for place, demand in sorted(enumerate(demands), key=lambda pair: _placing_order(pair[1])):
            for _ in range(demand.replicas):
                if (placement := self._best_fit(demand)) is None:
                    self._release(demands, found)
                    return None
                self._count(demand, placement, -1)
                found[place].append(placement)
        return [tuple(placements) for placements in found]

    def fits(self, demands: Sequence[ReplicaResources]) -> bool:
        """Whether all the demands can be placed together. Reserves nothing."""
        if (found := self.take(demands)) is not None:
            self._release(demands, found)
        return found is not None

    def _release(
        self, demands: Sequence[ReplicaResources], found: Sequence[Sequence[Placement]]
    ) -> None:
        for demand, placements in zip(demands, found, strict=True):
            for placement in placements:
                self._count(demand, placement, +1)

    def _best_fit(self, demand: ReplicaResources) -> Placement | None:
        """Filling what is partly used keeps whole cards and whole nodes for large models."""
        share, count, others = _share(demand), _card_count(demand), _others(demand)
        options = []
        for node in demand.nodes:
            cards, left = self._cards[node], self._left[node]
            by_free = sorted((free, card) for card, free in enumerate(cards) if free >= share)
            fitting = by_free[:count]
            if len(fitting) == count and all(left.get(k, 0) >= v for k, v in others.items()):
                slack = (fitting[0][0], sum(cards)) if count else (0, -left["CPU"])
                options.append((slack, Placement(node, tuple(card for _, card in fitting))))
        return min(options)[1] if options else None

    def _count(self, demand: ReplicaResources, placement: Placement, sign: int) -> None:
        for card in placement.cards:
            self._cards[placement.node][card] += sign * _share(demand)
        for name, amount in _others(demand).items():
            left = self._left[placement.node]
            left[name] = round(left[name] + sign * amount, 4)


def _placing_order(demand: ReplicaResources) -> tuple[float, ...]:
    return len(demand.nodes), -demand.gpus, -demand.memory, -demand.replicas


def _share(demand: ReplicaResources) -> int:
    return int(min(demand.gpus, 1) * _CARD)


def _card_count(demand: ReplicaResources) -> int:
    return max(1, int(demand.gpus)) if demand.gpus else 0


def _others(demand: ReplicaResources) -> dict[str, float]:
    return dict(demand.resources) | ({} if demand.gpus else {"memory": demand.memory, "CPU": 1})
