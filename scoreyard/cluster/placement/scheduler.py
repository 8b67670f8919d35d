"""Decides what a sweep does next: a pure function of the work left and the running engines.

Candidates are loaded in turn, each once. Judges are loaded beside them if every candidate still
fits, and otherwise afterwards. When a model finishes, its replicas keep their GPUs and load the
next model: a handover.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from scoreyard.cluster.placement.capacity import ClusterCapacity, Placements, ReplicaResources
from scoreyard.cluster.placement.sizing import ClusterLayout

ModelGroup = frozenset[str]
"""The identities of hosted models that must be up at the same time."""


@dataclass(frozen=True)
class ModelTask:
    """One candidate's responses, or those of its scores that need the same judges."""

    model: int
    engines: ModelGroup = frozenset()
    answers: bool = False
    """True for the responses, False for scores."""
    judges: frozenset[str] = frozenset()
    baseline: int | None = None


@dataclass(frozen=True)
class DataPass:
    """One Ray Data stream of the items through some candidates and judges."""

    models: frozenset[int]
    judges: frozenset[str]
    engines: ModelGroup
    tasks: frozenset[ModelTask]


@dataclass(frozen=True)
class EngineState:
    """How far a hosted model's deployment has got, and where its replicas are."""

    phase: Literal["waiting", "loading", "ready"]
    """It waits while other jobs hold its resources, or while a node comes up."""
    placements: Placements


@dataclass(frozen=True)
class SchedulerState:
    """All that the scheduler decides from."""

    tasks: Collection[ModelTask]
    """All that are not finished, those of running passes included."""
    passes: Collection[DataPass] = ()
    engines: Mapping[str, EngineState] = field(default_factory=dict)
    stopping: Collection[tuple[ReplicaResources, Placements]] = ()
    """Deleted deployments that still hold their resources."""
    contended: bool = False
    """Whether other jobs have kept this run waiting, so that it should load no judge early."""


@dataclass
class SchedulerActions:
    """What to do now: passes to start, and deployments to delete, hand over or create."""

    passes: list[DataPass] = field(default_factory=list)
    releases: list[str] = field(default_factory=list)
    """The models whose deployments to delete, before the handovers."""
    handovers: dict[str, str] = field(default_factory=dict)
    """From a finished model to the one that its deployment loads next."""
    starts: dict[str, Placements] = field(default_factory=dict)


def next_actions(layout: ClusterLayout, state: SchedulerState) -> SchedulerActions:
    """Return what to do in this state. Nothing, if the run can only wait."""
    actions = SchedulerActions(_new_passes(layout, state))
    needed = {identity for task in state.tasks for identity in task.engines}
    needed = needed.union(*(each.engines for each in state.passes))
    groups = _groups_to_load(layout, state)
    unneeded = [identity for identity in state.engines if identity not in needed]
    _hand_over(layout, state, groups, unneeded, actions)
    actions.releases += (identity for identity in unneeded if identity not in actions.handovers)
    _start(layout, state, groups, unneeded, actions)
    under_way = state.passes or state.stopping or actions != SchedulerActions()
    if groups and not under_way and all(each.phase == "ready" for each in state.engines.values()):
        # Idle judges are in the way. Every group fits an empty cluster, so this ends the wait.
        others = [identity for identity in state.engines if identity not in groups[0]]
        actions.releases = others or list(state.engines)
    return actions


def without(tasks: Collection[ModelTask], failed: str) -> list[ModelTask]:
    """Return the tasks that can still be done now that a model can't be loaded."""
    unanswered = {task.model for task in tasks if task.answers and failed in task.engines}
    return [t for t in tasks if failed not in t.engines and not {t.model, t.baseline} & unanswered]


def _new_passes(layout: ClusterLayout, state: SchedulerState) -> list[DataPass]:
    """A candidate is in one pass at a time, so that no result can be written twice."""
    busy = {model for each in state.passes for model in each.models}
    ready = {identity for identity, each in state.engines.items() if each.phase == "ready"}
    doable = [task for task in state.tasks if task.model not in busy and task.engines <= ready]
    # A judge that loads on cards of its own is about ready, and can then work alongside.
    awaited = {
        task.model
        for task in state.tasks
        for identity in task.engines & state.engines.keys()
        if state.engines[identity].phase == "loading"
        and layout.allocations[identity].demand.gpus % 1 == 0
    }
    groups: dict[ModelGroup, set[int]] = {}
    for task in doable:
        if task.answers and not (task.engines and task.model in awaited):
            groups.setdefault(task.engines, set()).add(task.model)
    not_ready = busy | {task.model for task in state.tasks if task.answers}
    scoring = [task for task in doable if not {task.model, task.baseline} & not_ready]
    to_score = {m for task in scoring for m in (task.model, task.baseline) if m is not None}
    return [_pass(models, doable) for models in (*groups.values(), to_score) if models]


def _pass(models: set[int], doable: Iterable[ModelTask]) -> DataPass:
    tasks = [task for task in doable if task.model in models and task.baseline in (None, *models)]
    return DataPass(
        frozenset(models),
        frozenset(judge for task in tasks for judge in task.judges),
        frozenset(identity for task in tasks for identity in task.engines),
        frozenset(tasks),
    )


def _groups_to_load(layout: ClusterLayout, state: SchedulerState) -> list[ModelGroup]:
    """Return the groups of models that are needed and not placed yet, the most urgent first."""
    order = {identity: place for place, identity in enumerate(layout.allocations)}
    placed = {identity for identity, each in state.engines.items() if each.phase != "waiting"}

    def unplaced(groups: Iterable[ModelGroup]) -> list[ModelGroup]:
        found = {group for group in groups if not group <= placed}
        return sorted(found, key=lambda group: sorted(map(order.__getitem__, group)))

    judging = _judging(state)
    judges = unplaced(task.engines for task in state.tasks if not task.answers)
    candidates = unplaced(task.engines for task in state.tasks if task.answers)
    # A candidate that also judges stays loaded, so it comes with the early judges, or else last.
    candidates = [group for group in candidates if not group & judging] or candidates
    if not candidates:
        return judges
    capacity, early_judges = ClusterCapacity(layout.nodes), []
    beside = judging & state.engines.keys()
    for group in () if state.contended else judges:
        kinds = {tuple(_demands(layout, each - beside - group)) for each in candidates}
        if all(capacity.fits([*_demands(layout, beside | group), *kind]) for kind in kinds):
            early_judges.append(group)
            beside |= group
    return list(dict.fromkeys([candidates[0], *early_judges, *candidates]))


def _judging(state: SchedulerState) -> set[str]:
    return {identity for task in state.tasks if not task.answers for identity in task.engines}


def _demands(layout: ClusterLayout, identities: Collection[str]) -> list[ReplicaResources]:
    return [layout.allocations[identity].demand for identity in sorted(identities)]


def _hand_over(
    layout: ClusterLayout,
    state: SchedulerState,
    groups: Sequence[ModelGroup],
    unneeded: Sequence[str],
    actions: SchedulerActions,
) -> None:
    """Give unneeded deployments to waiting models. The same family first: a swap is quick."""
    placed = {identity for identity, each in state.engines.items() if each.phase != "waiting"}
    lacking = (group - placed for group in groups)
    successors = list(dict.fromkeys(min(each) for each in lacking if len(each) == 1))
    for same_family in (True, False):
        for identity in unneeded:
            if identity in actions.handovers or state.engines[identity].phase != "ready":
                continue
            own = layout.allocations[identity]
            busy = _engines_by_family(layout, state, actions, unneeded)
            for successor in successors:
                other = layout.allocations[successor]
                allowed = successor in state.engines or busy[other.family] < other.max_engines
                suits = other.demand == own.demand and (other.family == own.family) == same_family
                if suits and allowed:
                    actions.handovers[identity] = successor
                    actions.releases += [successor] if successor in state.engines else []
                    successors.remove(successor)
                    break


def _engines_by_family(
    layout: ClusterLayout,
    state: SchedulerState,
    actions: SchedulerActions,
    unneeded: Collection[str],
) -> Counter[str]:
    """Count the engines that `max_engines` limits. Judges keep theirs, so they don't count."""
    up = {*state.engines, *actions.handovers.values()} - {*unneeded, *_judging(state)}
    return Counter(layout.allocations[identity].family for identity in up)


def _start(
    layout: ClusterLayout,
    state: SchedulerState,
    groups: Sequence[ModelGroup],
    unneeded: Sequence[str],
    actions: SchedulerActions,
) -> None:
    held = [(layout.allocations[k].demand, each.placements) for k, each in state.engines.items()]
    capacity, full = ClusterCapacity(layout.nodes, [*held, *state.stopping]), set()
    busy, judging = _engines_by_family(layout, state, actions, unneeded), _judging(state)
    for group in groups:
        missing = sorted(group - {*state.engines, *actions.handovers.values(), *actions.starts})
        allocations = [layout.allocations[key] for key in missing]
        demands, alone = tuple(_demands(layout, missing)), len(group) == 1 and not group & judging
        at_limit = alone and any(busy[each.family] >= each.max_engines for each in allocations)
        if demands in full or at_limit:
            continue
        if (found := capacity.take(demands)) is None:
            full.add(demands)
            continue
        actions.starts |= zip(missing, found, strict=True)
        busy.update(layout.allocations[key].family for key in missing if key not in judging)
