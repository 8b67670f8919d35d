"""Works out each hosted model's resource demand from its size and the cluster's GPUs."""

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
    """A hosted model's size, and what its spec says about where it runs."""

    name: str
    family: str
    """Equal for models that one running engine can take in turn."""
    nodes: frozenset[str]
    """The nodes that have its labels."""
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
    """The resources that a model will be given."""

    demand: ReplicaResources
    family: str
    max_engines: int
    """The most engines that its family should have at once: one a card, or one a CPU node."""


@dataclass(frozen=True)
class ClusterLayout:
    """The cluster's nodes, and the allocation of each model that a run must load."""

    nodes: tuple[Node, ...]
    allocations: Mapping[str, ModelAllocation]
    """By model identity, in the order in which to load them."""


def lay_out(
    models: Mapping[str, ModelRequirements],
    nodes: Sequence[Node],
    groups: Collection[frozenset[str]] = (),
    *,
    autoscales: bool = False,
) -> ClusterLayout:
    """Size every model. Raises InputError for one that can never be placed.

    The models of each of the `groups` must be loaded at the same time.
    """
    together = {identity for group in groups if len(group) > 1 for identity in group}
    concurrent = {key if key in together else model.family: model for key, model in models.items()}
    largest = max((sum(models[key].replicas for key in group) for group in groups), default=1)
    demands = {}
    for identity, model in models.items():
        shares = _MOST_SHARES if identity in together else _USUAL_SHARES
        demand = _demand(model, nodes, concurrent.values(), shares)
        cores = min((node.cores for node in nodes if node.id in demand.nodes), default=0)
        demands[identity] = replace(demand, threads=cores or None)
    # Engines that must be up together may outnumber the cores.
    nodes = [replace(node, cores=node.cores and max(node.cores, largest)) for node in nodes]
    if autoscales:
        nodes, demands = _with_future_nodes(nodes, demands, models)
    capacity, allocations = ClusterCapacity(nodes), {}
    families = list(dict.fromkeys(model.family for model in models.values()))
    for identity in sorted(models, key=lambda key: families.index(models[key].family)):
        model, demand = models[identity], demands[identity]
        if not capacity.fits([demand]):
            hint = " To have the autoscaler start a node, give it `gpus`." * autoscales
            raise InputError(f"{model.name}: {_shortage(model, demand, nodes)}{hint}")
        places = sum(node.cards if demand.gpus else 1 for node in nodes if node.id in demand.nodes)
        allocations[identity] = ModelAllocation(
            demand, model.family, max(1, places // demand.replicas)
        )
    return ClusterLayout(tuple(nodes), allocations)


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


def _demand(
    model: ModelRequirements,
    nodes: Sequence[Node],
    concurrent: Collection[ModelRequirements],
    most_shares: int,
) -> ReplicaResources:
    allowed = [
        node
        for node in nodes
        if node.id in model.nodes and all(node.resources.get(k, 0) >= v for k, v in model.resources)
    ]
    gpu_nodes = [node for node in allowed if node.cards]
    demand = ReplicaResources(
        model.gpus or 0, frozenset(), model.replicas, 0, model.resources, model.labels
    )
    if model.gpus:
        return replace(demand, nodes=frozenset(n.id for n in gpu_nodes if n.cards >= model.gpus))
    if not (gpu_nodes and _takes_cards(model)):
        return _on_cpu(model, demand, [node for node in allowed if node.cores])
    least = {node.id: least_gpus(model.gpu_bytes, node.card_bytes) for node in gpu_nodes}
    able = [node for node in gpu_nodes if least[node.id] <= node.cards]
    ids = {node.id for node in able}
    competing = sum(
        other.replicas for other in concurrent if _takes_cards(other) and other.nodes & ids
    )
    pool = sum(node.free_cards for node in able) or sum(node.cards for node in able)
    fair = 1 / _power_above(max(1, competing / pool)) if pool else 1
    gpus = max(min(least[node.id] for node in able or gpu_nodes), fair, 1 / most_shares)
    return replace(demand, gpus=gpus, nodes=frozenset(key for key in ids if least[key] <= gpus))


def _takes_cards(model: ModelRequirements) -> bool:
    if model.gpus is not None:
        return model.gpus > 0
    return not (model.embeds and 0 < model.gpu_bytes < _TINY_EMBEDDER)


def _on_cpu(
    model: ModelRequirements, demand: ReplicaResources, nodes: Sequence[Node]
) -> ReplicaResources:
    most = int(_USABLE * max((node.memory for node in nodes), default=0))
    # Ray counts only the memory that was free at its start, so a model near that is tried alone.
    able = [node for node in nodes if model.cpu_bytes <= 2 * node.memory]
    memory = min(int(1.2 * model.cpu_bytes) + GIB, most)
    return replace(demand, memory=memory, nodes=frozenset(node.id for node in able))


def _with_future_nodes(
    nodes: Sequence[Node],
    demands: Mapping[str, ReplicaResources],
    models: Mapping[str, ModelRequirements],
) -> tuple[list[Node], dict[str, ReplicaResources]]:
    """An autoscaler starts a node only for a pending replica, so assume a new node for each."""
    # Where only the cards could tell what a model needs, there is nothing to ask for.
    given = {key: demands[key] for key, model in models.items() if model.gpus is not None}
    asking = Counter(demand for demand in given.values() if demand.gpus or not demand.nodes)
    grown, more = {}, list(nodes)
    for demand, count in asking.items():
        ids = [f"to come {len(more) + number}" for number in range(count * demand.replicas)]
        cards, resources = math.ceil(demand.gpus), dict(demand.resources)
        more += (Node(key, cards, 0, 0, demand.memory, 1, resources, up=False) for key in ids)
        grown[demand] = replace(demand, nodes=demand.nodes | set(ids))
    return more, {identity: grown.get(demand, demand) for identity, demand in demands.items()}


def _shortage(model: ModelRequirements, demand: ReplicaResources, nodes: Sequence[Node]) -> str:
    if not model.nodes:
        return f"no node of the cluster has the labels {dict(model.labels)}."
    allowed = [node for node in nodes if node.id in model.nodes]
    for name, amount in model.resources:
        if all(node.resources.get(name, 0) < amount for node in allowed):
            return f"no node of the cluster has {amount:g} of the resource {name!r}."
    if demand.nodes:
        return f"the cluster has no room for {demand.replicas} replicas of it. Lower `replicas`."
    most = max(node.cards for node in allowed)
    if model.gpus and not most and any(node.cards for node in nodes):
        return (
            f"it asks for {model.gpus:g} GPUs, and no node with the labels {dict(model.labels)} "
            "has any. Change `labels`, or set `gpus: 0` to use the CPU."
        )
    if model.gpus and not most:
        return (
            f"it asks for {model.gpus:g} GPUs, and Ray finds none. Check that `nvidia-smi` lists "
            "the cards. To use the CPU, set `gpus: 0` and `engine: transformers`."
        )
    if model.gpus:
        return f"it asks for {model.gpus:g} GPUs, and no node has more than {most}."
    if demand.gpus:
        return (
            f"its {model.gpu_bytes / GIB:.0f} GiB of weights need {demand.gpus:g} GPUs, and no "
            f"node has more than {most}. Choose a `quantization`, or set `gpus` to try all the "
            "same."
        )
    return (
        f"no node has a CPU and {model.cpu_bytes / GIB:.1f} GiB of memory for its weights. "
        "Choose a smaller `dtype`, or add a node with a GPU."
    )
