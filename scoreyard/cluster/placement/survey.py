"""What the planner is told: the cluster's nodes, the models' sizes and the work that is left."""

import subprocess
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import ray
from ray._private.state import available_resources_per_node
from ray._raylet import node_labels_match_selector  # type: ignore[attr-defined]
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from scoreyard.cluster.placement.capacity import ClusterCapacity, Node
from scoreyard.cluster.placement.scheduler import ModelTask
from scoreyard.cluster.placement.sizing import GIB, ClusterLayout, ModelRequirements, lay_out
from scoreyard.core.errors import InputError
from scoreyard.core.keys import digest
from scoreyard.models.engines.config import EngineConfig
from scoreyard.models.weights import inspection, model_files
from scoreyard.spec.plan import PlannedModel

CARD_MEMORY_LABEL = "scoreyard/gpu-memory"
# `ray up` and KubeRay put this on the nodes that they start.
_MANAGED_LABEL = "ray.io/node-group"
_PROBE_SECONDS = 30
_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2}


def survey(models: Mapping[str, PlannedModel], tasks: Collection[ModelTask]) -> ClusterLayout:
    """Raises InputError unless each task's models can be up together."""
    found = [node for node in ray.nodes() if node["Alive"]]
    sized = any("gpus" not in model.options for model in models.values())
    cards, free = _card_bytes(found) if sized else {}, available_resources_per_node()
    nodes = [
        Node(
            id=node["NodeID"],
            cards=int(node["Resources"].get("GPU", 0)),
            card_bytes=cards.get(node["NodeID"], 0),
            free_cards=free.get(node["NodeID"], {}).get("GPU", 0),
            memory=int(node["Resources"].get("memory", 0)),
            cores=int(node["Resources"].get("CPU", 0)),
            resources=node["Resources"],
        )
        for node in found
    ]
    wishes = {identity: _wish(model, found) for identity, model in models.items()}
    gangs = {task.engines: task.answers for task in sorted(tasks, key=lambda task: task.answers)}
    grows = any(_MANAGED_LABEL in node["Labels"] for node in found)
    laid = lay_out(wishes, nodes, gangs, grows=grows)
    room = ClusterCapacity(laid.nodes)
    for gang, answers in gangs.items():
        if not room.fits([laid.needs[identity].seat for identity in sorted(gang)]):
            who = "`stop_when` needs all its models" if answers else "A metric needs its judges"
            names = ", ".join(sorted(models[identity].name for identity in gang))
            raise InputError(
                f"{who} loaded at the same time, and the cluster has no room for {names} together. "
                "Give each a smaller `gpus`, or use fewer."
            )
    return laid


def _wish(model: PlannedModel, nodes: list[dict[str, Any]]) -> ModelRequirements:
    options, engine_config = model.options, EngineConfig.of(model, gpus=0)
    config, saved, shape = {}, 0, engine_config.fingerprint
    # A checkpoint that was deleted since the run began fails when it is loaded, and alone.
    with suppress(InputError):
        folder = model_files.settings_folder(engine_config.source, engine_config.fingerprint)
        config = model_files.read_settings(folder / model_files.CONFIG)
        saved = model_files.saved_bytes(engine_config.source, engine_config.fingerprint)
        shape = inspection.architecture(folder) or shape
    width = _BYTES.get(str(config.get("dtype") or config.get("torch_dtype")), 2)
    on_gpu = 1 if engine_config.load.quantization else _BYTES.get(engine_config.load.dtype, width)
    on_cpu = _BYTES.get(engine_config.load.dtype, 4)
    if "quantization_config" in config:
        on_gpu = on_cpu = width
    labels = options.get("labels", {})
    return ModelRequirements(
        name=model.name,
        family=digest(shape, engine_config.engine, engine_config.load).hex(),
        nodes=frozenset(
            node["NodeID"] for node in nodes if node_labels_match_selector(node["Labels"], labels)
        ),
        gpu_bytes=saved * on_gpu // width,
        cpu_bytes=saved * on_cpu // width,
        gpus=options.get("gpus"),
        replicas=options.get("replicas", 1),
        resources=tuple(sorted(options.get("resources", {}).items())),
        labels=tuple(sorted(labels.items())),
        embeds=model.embeds,
    )


def _card_bytes(nodes: list[dict[str, Any]]) -> dict[str, int]:
    """Ray knows how many cards a node has, but not how large they are."""
    sizes, probes = {}, {}
    for node in nodes:
        key, declared = node["NodeID"], node["Labels"].get(CARD_MEMORY_LABEL, "")
        if declared.isdigit():
            sizes[key] = int(declared) * GIB
        elif node["Resources"].get("GPU"):
            there = NodeAffinitySchedulingStrategy(key, soft=False)
            probe = ray.remote(_smallest_card).options(num_cpus=0, scheduling_strategy=there)
            probes[probe.remote()] = key
    for answer in ray.wait(list(probes), num_returns=len(probes), timeout=_PROBE_SECONDS)[0]:
        with suppress(Exception):  # Each model then gets a whole card.
            sizes[probes[answer]] = ray.get(answer)
    return sizes


def _smallest_card() -> int:
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    return min(map(int, subprocess.check_output(query, timeout=_PROBE_SECONDS).split())) * 2**20
