"""Works out each hosted model's seat from its size and the cluster's cards."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from scoreyard.cluster.placement.capacity import ClusterCapacity, Node, ReplicaResources
from scoreyard.core.errors import InputError

GIB = 2**30
_USABLE = 0.9
# More engines than four on a card spend longer starting, one after the other, than they save.
_USUAL_SHARES = 4
_MOST_SHARES = 16
_TINY_EMBEDDER = GIB // 4


@dataclass(frozen=True)
class ModelRequirements:
    """A hosted model, as far as placing it goes."""

    name: str
    family: str
    """Equal for models that one running engine can take in turn."""
    nodes: frozenset[str]
    """Those that have its labels."""
    gpu_bytes: int = 0
    """Its weights once loaded. 0 if that is unknown."""
    cpu_bytes: int = 0
    gpus: float | None = None
    replicas: int = 1
    resources: tuple[tuple[str, float], ...] = ()
    labels: tuple[tuple[str, str], ...] = ()
    embeds: bool = False


@dataclass(frozen=True)
class ModelAllocation:
    seat: ReplicaResources
    family: str
    lanes: int
    """The most engines that its family should have at once: one a card, or one a CPU node."""


@dataclass(frozen=True)
class ClusterLayout:
    nodes: tuple[Node, ...]
    needs: Mapping[str, ModelAllocation]
    """By model identity, in the order in which to load them."""


def lay_out(
    wishes: Mapping[str, ModelRequirements],
    nodes: Sequence[Node],
    gangs: Collection[frozenset[str]] = (),
    *,
    grows: bool = False,
) -> ClusterLayout:
    """`gangs` must be up together. Raises InputError for a model that can never be placed."""
    together = {identity for gang in gangs if len(gang) > 1 for identity in gang}
    lanes = {key if key in together else wish.family: wish for key, wish in wishes.items()}
    largest = max((sum(wishes[key].replicas for key in gang) for gang in gangs), default=1)
    seats = {}
    for identity, wish in wishes.items():
        shares = _MOST_SHARES if identity in together else _USUAL_SHARES
        seat = _seat(wish, nodes, lanes.values(), shares)
        cores = min((node.cores for node in nodes if node.id in seat.nodes), default=0)
        seats[identity] = replace(seat, threads=cores or None)
    # Engines that must be up together may outnumber the cores.
    nodes = [replace(node, cores=node.cores and max(node.cores, largest)) for node in nodes]
    if grows:
        nodes, seats = _with_nodes_to_come(nodes, seats, wishes)
    room, needs = ClusterCapacity(nodes), {}
    families = list(dict.fromkeys(wish.family for wish in wishes.values()))
    for identity in sorted(wishes, key=lambda key: families.index(wishes[key].family)):
        wish, seat = wishes[identity], seats[identity]
        if not room.fits([seat]):
            hint = " To have the autoscaler start a node, give it `gpus`." * grows
            raise InputError(f"{wish.name}: {_shortage(wish, seat, nodes)}{hint}")
        places = sum(node.cards if seat.gpus else 1 for node in nodes if node.id in seat.nodes)
        needs[identity] = ModelAllocation(seat, wish.family, max(1, places // seat.replicas))
    return ClusterLayout(tuple(nodes), needs)


def least_gpus(weights: int, card: int) -> float:
    """Return the smallest part of a card, or number of cards, that holds a model."""
    if not (weights and card):
        return 1
    # A share must leave room for a cache that is worth having. A whole card need only fit.
    if (share := _power_above((1.25 * weights + 6 * GIB) / (_USABLE * card))) < 1:
        return share
    return max(1, _power_above(1.1 * weights / max(_USABLE * card - 2 * GIB, GIB)))


def _power_above(amount: float) -> float:
    """Halves and quarters pack without waste, and attention heads divide by powers of two."""
    return 2.0 ** math.ceil(math.log2(amount))


def _seat(
    wish: ModelRequirements,
    nodes: Sequence[Node],
    lanes: Collection[ModelRequirements],
    most_shares: int,
) -> ReplicaResources:
    allowed = [
        node
        for node in nodes
        if node.id in wish.nodes and all(node.resources.get(k, 0) >= v for k, v in wish.resources)
    ]
    carded = [node for node in allowed if node.cards]
    seat = ReplicaResources(
        wish.gpus or 0, frozenset(), wish.replicas, 0, wish.resources, wish.labels
    )
    if wish.gpus:
        return replace(seat, nodes=frozenset(n.id for n in carded if n.cards >= wish.gpus))
    if not (carded and _takes_cards(wish)):
        return _on_cpu(wish, seat, [node for node in allowed if node.cores])
    least = {node.id: least_gpus(wish.gpu_bytes, node.card_bytes) for node in carded}
    able = [node for node in carded if least[node.id] <= node.cards]
    ids = {node.id for node in able}
    rivals = sum(other.replicas for other in lanes if _takes_cards(other) and other.nodes & ids)
    pool = sum(node.free_cards for node in able) or sum(node.cards for node in able)
    fair = 1 / _power_above(max(1, rivals / pool)) if pool else 1
    gpus = max(min(least[node.id] for node in able or carded), fair, 1 / most_shares)
    return replace(seat, gpus=gpus, nodes=frozenset(key for key in ids if least[key] <= gpus))


def _takes_cards(wish: ModelRequirements) -> bool:
    if wish.gpus is not None:
        return wish.gpus > 0
    return not (wish.embeds and 0 < wish.gpu_bytes < _TINY_EMBEDDER)


def _on_cpu(
    wish: ModelRequirements, seat: ReplicaResources, nodes: Sequence[Node]
) -> ReplicaResources:
    most = int(_USABLE * max((node.memory for node in nodes), default=0))
    # Ray counts only the memory that was free at its start, so a model near that is tried alone.
    able = [node for node in nodes if wish.cpu_bytes <= 2 * node.memory]
    memory = min(int(1.2 * wish.cpu_bytes) + GIB, most)
    return replace(seat, memory=memory, nodes=frozenset(node.id for node in able))


def _with_nodes_to_come(
    nodes: Sequence[Node],
    seats: Mapping[str, ReplicaResources],
    wishes: Mapping[str, ModelRequirements],
) -> tuple[list[Node], dict[str, ReplicaResources]]:
    """An autoscaler starts a node only for an engine that waits, so count on one for each."""
    # Where only the cards could tell what a model needs, there is nothing to ask for.
    given = {key: seats[key] for key, wish in wishes.items() if wish.gpus is not None}
    asking = Counter(seat for seat in given.values() if seat.gpus or not seat.nodes)
    grown, more = {}, list(nodes)
    for seat, count in asking.items():
        ids = [f"to come {len(more) + number}" for number in range(count * seat.replicas)]
        cards, resources = math.ceil(seat.gpus), dict(seat.resources)
        more += (Node(key, cards, 0, 0, seat.memory, 1, resources, up=False) for key in ids)
        grown[seat] = replace(seat, nodes=seat.nodes | set(ids))
    return more, {identity: grown.get(seat, seat) for identity, seat in seats.items()}


def _shortage(wish: ModelRequirements, seat: ReplicaResources, nodes: Sequence[Node]) -> str:
    if not wish.nodes:
        return f"no node of the cluster has the labels {dict(wish.labels)}."
    allowed = [node for node in nodes if node.id in wish.nodes]
    for name, amount in wish.resources:
        if all(node.resources.get(name, 0) < amount for node in allowed):
            return f"no node of the cluster has {amount:g} of the resource {name!r}."
    if seat.nodes:
        return f"the cluster has no room for {seat.replicas} replicas of it. Lower `replicas`."
    most = max(node.cards for node in allowed)
    if wish.gpus and not most:
        return (
            f"it asks for {wish.gpus:g} GPUs, and Ray finds none. Check that `nvidia-smi` lists "
            "the cards. To use the CPU, set `gpus: 0` and `engine: transformers`."
        )
    if wish.gpus:
        return f"it asks for {wish.gpus:g} GPUs, and no node has more than {most}."
    if seat.gpus:
        return (
            f"its {wish.gpu_bytes / GIB:.0f} GiB of weights need {seat.gpus:g} GPUs, and no node "
            f"has more than {most}. Choose a `quantization`, or set `gpus` to try all the same."
        )
    return (
        f"no node has a CPU and {wish.cpu_bytes / GIB:.1f} GiB of memory for its weights. "
        "Choose a smaller `dtype`, or add a node with a GPU."
    )
