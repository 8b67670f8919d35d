"""The scheduler, on simulated clusters that keep their own count of every card."""

import random
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from scoreyard.cluster.placement.capacity import ClusterCapacity, Node
from scoreyard.cluster.placement.scheduler import (
    EngineState,
    ModelTask,
    SchedulerState,
    next_actions,
    without,
)
from scoreyard.cluster.placement.sizing import GIB, ModelRequirements, lay_out
from scoreyard.core.errors import InputError


def machines(count=1, cards=1, card=80, cores=16, memory=256, name="node", **more):
    sizes = cards, card * GIB, cards, memory * GIB, cores
    return [Node(f"{name}-{number}", *sizes, **more) for number in range(count)]


def sized(name, billions, nodes, family=None, **more):
    weights, ids = int(billions * 2e9), frozenset(node.id for node in nodes)
    return ModelRequirements(name, family or name, ids, weights, 2 * weights, **more)


def judged(candidates, *panels, baseline=None):
    """Return the tasks of candidates that every panel judges. An endpoint is None."""
    tasks = []
    for place, name in enumerate(candidates):
        tasks += [ModelTask(place, frozenset(filter(None, [name])), answers=True), ModelTask(place)]
        tasks += (ModelTask(place, frozenset(p), False, frozenset(p), baseline) for p in panels)
    return list(dict.fromkeys(tasks))


class Simulation:
    """Lets things finish in a random order, and checks every action."""

    def __init__(self, layout, tasks, seed=0, broken=()):
        self.layout, self.tasks, self.broken = layout, list(tasks), broken
        self.engines, self.passes, self.stopping = {}, [], []
        self.loads, self.done, self.starts, self.most_engines = [], [], 0, 0
        self.answered, self.random = set(), random.Random(seed)
        for _ in range(20 * len(self.tasks) + 20):
            self.decide()
            if not self.tasks and not self.engines:
                return
            self.advance()
        pytest.fail("The sweep goes round in circles.")

    def decide(self):
        for _ in range(10):
            state = SchedulerState(
                self.tasks, list(self.passes), dict(self.engines), list(self.stopping)
            )
            actions = next_actions(self.layout, state)
            if actions == type(actions)():
                return
            self.apply(actions)
        pytest.fail("The scheduler never settles.")

    def apply(self, actions):
        for name in actions.releases:
            self.stopping.append(
                (self.layout.allocations[name].demand, self.engines.pop(name).placements)
            )
        for finished, successor in actions.handovers.items():
            assert (
                self.layout.allocations[finished].demand
                == self.layout.allocations[successor].demand
            )
            assert successor not in self.engines
            self.engines[successor] = replace(self.engines.pop(finished), phase="loading")
            self.loads.append(successor)
        for name, placements in actions.starts.items():
            assert name not in self.engines
            self.engines[name] = EngineState("waiting", placements)
        self.passes += actions.passes
        working = [model for each in self.passes for model in each.models]
        assert len(working) == len(set(working))
        assert all(self.engines[n].phase == "ready" for each in self.passes for n in each.engines)
        self.most_engines = max(self.most_engines, len(self.engines))
        self.check_capacity()

    def check_capacity(self):
        nodes, used = {node.id: node for node in self.layout.nodes}, defaultdict(float)
        held = [
            (self.layout.allocations[name].demand, each.placements)
            for name, each in self.engines.items()
        ]
        for demand, placements in held + self.stopping:
            assert len(placements) == demand.replicas
            for key, cards in placements:
                node = nodes[key]
                assert key in demand.nodes and len(set(cards)) * min(demand.gpus, 1) == demand.gpus
                claims = [(card, min(demand.gpus, 1), card < node.cards) for card in cards]
                claims += [(k, amount, node.resources[k]) for k, amount in demand.resources]
                claims += [("memory", demand.memory, node.memory), ("cores", not cards, node.cores)]
                for what, amount, limit in claims:
                    used[key, what] += amount
                    assert used[key, what] <= limit + 1e-9

    def advance(self):
        starting = [name for name, each in self.engines.items() if each.phase != "ready"]
        events = [*starting, *self.passes, *self.stopping]
        assert events, "Nothing is under way, and work is left: a deadlock."
        for event in self.random.sample(events, self.random.randint(1, 1 + len(events) // 3)):
            if isinstance(event, str):
                self.step_engine(event)
            elif isinstance(event, tuple):
                self.stopping.remove(event)
            else:
                self.finish(event)

    def step_engine(self, name):
        engine = self.engines[name]
        if engine.phase == "waiting":
            self.engines[name] = replace(engine, phase="loading")
            self.loads.append(name)
            self.starts += 1
        elif name in self.broken:
            self.stopping.append(
                (self.layout.allocations[name].demand, self.engines.pop(name).placements)
            )
            self.tasks = without(self.tasks, name)
        else:
            self.engines[name] = replace(engine, phase="ready")

    def finish(self, each):
        self.passes.remove(each)
        self.answered |= {task.model for task in each.tasks if task.answers}
        assert each.models <= self.answered
        assert all(task.baseline in (None, *each.models) for task in each.tasks)
        self.done += each.tasks
        self.tasks = [task for task in self.tasks if task not in each.tasks]


def sweep(nodes, requirements, tasks, autoscales=False, **options):
    groups = {task.engines for task in tasks}
    layout = lay_out(
        {each.name: each for each in requirements}, nodes, groups, autoscales=autoscales
    )
    return Simulation(layout, tasks, **options)


def random_model(rng, name, nodes):
    nodes = nodes if rng.random() < 0.8 else rng.sample(nodes, 1 + len(nodes) // 2)
    own = {
        "gpus": rng.choice([None] * 6 + [0, 0.3, 0.5, 0.6, 1, 2]),
        "replicas": rng.choice([1] * 6 + [2, 3]),
        "resources": rng.choice([()] * 8 + [(("licence", 1),)]),
    }
    return sized(name, rng.choice([0.1, 1, 1, 8, 8, 30, 70]), nodes, **own)


@pytest.mark.parametrize("gpus", [0, 1, 2, 4, 8, 24, 100, 1000])
def test_random_sweeps_end_with_no_card_over_committed_and_each_candidate_loaded_once(gpus):
    for seed in range(80 if gpus < 100 else 2):
        rng, nodes = random.Random(f"{gpus} {seed}"), machines(1, 0, cores=4, name="cpu")
        while (left := gpus - sum(node.cards for node in nodes)) > 0:
            shape = min(left, rng.choice([1, 2, 4, 8, 8])), rng.choice([16, 24, 80, 80, 0])
            nodes += machines(1, *shape, name=len(nodes), resources={"licence": rng.randint(0, 2)})
        requirements = {}
        while len(requirements) < 4 + gpus // 4:
            first = random_model(rng, f"model-{len(requirements)}", nodes)
            try:
                lay_out({first.name: first}, nodes)
            except InputError:
                continue
            names = (f"{first.name}.{n}" for n in range(rng.choice([1, 1, 2, 6])))
            requirements |= {name: replace(first, name=name) for name in names}
        panels = [
            rng.sample(list(requirements), rng.choice([1, 1, 2])) for _ in range(rng.randint(0, 3))
        ]
        judges = {name for panel in panels for name in panel}
        candidates = [name for name in requirements if name not in judges or rng.random() < 0.5] + [
            None
        ]
        layout = lay_out(requirements, nodes, {frozenset(panel) for panel in panels})
        demands = {name: allocation.demand for name, allocation in layout.allocations.items()}
        panels = [
            p for p in panels if ClusterCapacity(layout.nodes).fits([demands[n] for n in sorted(p)])
        ]
        tasks = judged(candidates, *panels, baseline=rng.choice([None, None, 0]))
        broken = rng.sample(list(requirements), seed % 3 == 0)
        ended = Simulation(layout, tasks, seed, broken)
        expected = without(tasks, *broken) if broken else tasks
        assert set(expected) <= set(ended.done) and len(ended.done) == len(set(ended.done))
        assert all(ended.loads.count(name) == 1 for name in set(candidates) - judges - {None})


@pytest.mark.parametrize(
    ("billions", "card", "cards", "models", "gpus"),
    [
        (1, 80, 1, 1, 1),
        (1, 80, 1, 2, 0.5),
        (1, 80, 1, 20, 0.25),
        (1, 80, 8, 8, 1),
        (8, 80, 1, 4, 0.5),
        (8, 24, 1, 4, 1),
        (32, 80, 8, 20, 1),
        (70, 80, 8, 1, 4),
        (1, 0, 1, 4, 1),
        (1, 80, 0, 1, 0),
    ],
)
def test_the_default_share_follows_the_size_and_the_cards(billions, card, cards, models, gpus):
    nodes = machines(1, cards, card)
    layout = lay_out({str(n): sized(str(n), billions, nodes) for n in range(models)}, nodes)
    assert {allocation.demand.gpus for allocation in layout.allocations.values()} == {gpus}


def test_a_model_keeps_off_small_cards_and_fits_beside_what_others_hold():
    nodes = machines(1, 1, 24, name="small") + machines(1, 1, 80, name="large")
    assert lay_out({"m": sized("m", 30, nodes)}, nodes).allocations["m"].demand.nodes == {"large-0"}
    half_taken = [replace(nodes[1], free_cards=0.5)]
    assert lay_out({"m": sized("m", 1, half_taken)}, half_taken).allocations["m"].demand.gpus == 0.5


@pytest.mark.parametrize(
    ("billions", "more", "message"),
    [
        (400, {}, "need 16 GPUs"),
        (1, {"gpus": 4}, "no node has more than 2"),
        (1, {"replicas": 5, "gpus": 0.5}, "Lower `replicas`"),
        (1, {"resources": (("fast", 1),)}, "resource 'fast'"),
        (400, {"gpus": 0}, "of memory"),
    ],
)
def test_a_model_that_can_never_be_placed_is_refused_with_the_reason(billions, more, message):
    nodes = machines(1, 2)
    with pytest.raises(InputError, match=message):
        lay_out({"m": sized("m", billions, nodes, **more)}, nodes)


def test_labels_that_select_only_cpu_nodes_are_named_as_the_reason():
    cpu, labels = machines(1, 0, name="cpu"), (("pool", "cpu"),)
    model = {"m": sized("m", 1, cpu, gpus=1, labels=labels)}
    with pytest.raises(InputError, match=r"no node with the labels \{'pool': 'cpu'\} has any"):
        lay_out(model, cpu + machines(1, 2))
    with pytest.raises(InputError, match="Ray finds none"):
        lay_out(model, cpu)


def checkpoints(count, billions, nodes, **more):
    return [sized(f"step-{n}", billions, nodes, "tuned", **more) for n in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_checkpoints_take_turns_in_one_engine_beside_their_judge(seed):
    nodes = machines()
    steps = checkpoints(6, 8, nodes)
    names = [each.name for each in steps]
    ended = sweep(nodes, [*steps, sized("judge", 8, nodes)], judged(names, ["judge"]), seed=seed)
    assert ended.starts == 2 and Counter(ended.loads) == Counter([*names, "judge"])
    assert [name for name in ended.loads if name != "judge"] == names


def test_a_judge_that_cannot_fit_beside_the_candidates_comes_after_and_endpoints_do_not_wait():
    nodes = machines()
    requirements = [sized("both", 30, nodes, "a"), sized("a", 30, nodes), sized("b", 30, nodes)]
    tasks = judged(["both", "a", "b", None], ["both"])
    ended = sweep(nodes, requirements, tasks)
    assert ended.loads == ["a", "b", "both"] and ended.most_engines == 1
    assert [each.models for each in next_actions(ended.layout, SchedulerState(tasks)).passes] == [
        {3}
    ]


def test_a_sweep_uses_every_card():
    nodes = machines(2, 4)
    steps = checkpoints(20, 8, nodes)
    layout = lay_out({each.name: each for each in [*steps, sized("judge", 8, nodes)]}, nodes)
    starts = next_actions(
        layout, SchedulerState(judged([each.name for each in steps], ["judge"]))
    ).starts
    assert len(set(starts.values())) == 8 and "judge" in starts


@pytest.mark.parametrize(("cores", "memory", "at_once"), [(2, 256, 2), (16, 20, 3), (16, 5, 1)])
def test_cores_and_memory_bound_the_models_on_a_cpu(cores, memory, at_once):
    nodes = machines(1, 0, cores=cores, memory=memory)
    assert (
        sweep(nodes, [sized(n, 1, nodes) for n in "abcde"], judged("abcde")).most_engines == at_once
    )


def test_an_autoscaler_is_asked_for_a_gpu_that_is_not_up_yet():
    head = machines(1, 0, cores=0)
    steps = checkpoints(3, 8, head, gpus=2)
    tasks = judged([each.name for each in steps])
    assert sweep(head, steps, tasks, autoscales=True).most_engines == 3
    with pytest.raises(InputError, match="asks for 2 GPUs"):
        sweep(head, steps, tasks)
    with pytest.raises(InputError, match="give it `gpus`"):
        sweep(head, checkpoints(3, 8, head), tasks, autoscales=True)
