"""Reads the cluster's nodes and the models' sizes, and makes a layout of them."""

import subprocess
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from scoreyard.cluster import ray_compat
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
    """Size the models. Raises InputError unless each task's models fit together."""
    found = ray_compat.live_nodes()
    sized = any("gpus" not in model.options for model in models.values())
    cards, free = _card_bytes(found) if sized else {}, ray_compat.free_resources()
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
    requirements = {identity: _requirements(model, found) for identity, model in models.items()}
    groups = {task.engines: task.answers for task in sorted(tasks, key=lambda task: task.answers)}
    autoscales = any(_MANAGED_LABEL in node["Labels"] for node in found)
    layout = lay_out(requirements, nodes, groups, autoscales=autoscales)
    capacity = ClusterCapacity(layout.nodes)
    for group, answers in groups.items():
        if not capacity.fits([layout.allocations[identity].demand for identity in sorted(group)]):
            who = "`stop_when` needs all its models" if answers else "A metric needs its judges"
            names = ", ".join(sorted(models[identity].name for identity in group))
            raise InputError(
                f"{who} loaded at the same time, and the cluster has no room for {names} together. "
                "Give each a smaller `gpus`, or use fewer."
            )
    return layout


def _requirements(model: PlannedModel, nodes: list[dict[str, Any]]) -> ModelRequirements:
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
            node["NodeID"] for node in nodes if ray_compat.labels_match(node["Labels"], labels)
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
        with suppress(RayError):  # Each model then gets a whole card.
            sizes[probes[answer]] = ray.get(answer)
    return sizes


def _smallest_card() -> int:
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    return min(map(int, subprocess.check_output(query, timeout=_PROBE_SECONDS).split())) * 2**20
