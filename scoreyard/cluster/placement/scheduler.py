"""Decides what a sweep does next. A pure function of the work left and the engines that are up.

Candidates are loaded in turn, each once. Judges stay beside them if that leaves room for every
candidate, and otherwise come after. An engine with nothing left to do passes its seat on.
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
    judges: frozenset[str] = frozenset()
    baseline: int | None = None


@dataclass(frozen=True)
class DataPass:
    """One stream of the items through some candidates and judges."""

    models: frozenset[int]
    judges: frozenset[str]
    engines: ModelGroup
    tasks: frozenset[ModelTask]


@dataclass(frozen=True)
class EngineState:
    phase: Literal["waiting", "loading", "ready"]
    """It waits while others hold its seat, or while a node comes up."""
    spots: Placements


@dataclass(frozen=True)
class SchedulerState:
    tasks: Collection[ModelTask]
    """All that are not finished, those of running passes included."""
    passes: Collection[DataPass] = ()
    engines: Mapping[str, EngineState] = field(default_factory=dict)
    leaving: Collection[tuple[ReplicaResources, Placements]] = ()
    """Released, and not yet gone."""
    crowded: bool = False
    """Whether others have kept this run waiting, so that it should hold nothing ahead of need."""


@dataclass
class SchedulerActions:
    passes: list[DataPass] = field(default_factory=list)
    releases: list[str] = field(default_factory=list)
    """These come before the handovers."""
    handovers: dict[str, str] = field(default_factory=dict)
    """By the model that is finished: the one that takes its engine."""
    starts: dict[str, Placements] = field(default_factory=dict)


def next_actions(layout: ClusterLayout, state: SchedulerState) -> SchedulerActions:
    moves = SchedulerActions(_new_passes(layout, state))
    needed = {identity for task in state.tasks for identity in task.engines}
    needed = needed.union(*(each.engines for each in state.passes))
    gangs = _gangs_in_order(layout, state)
    spent = [identity for identity in state.engines if identity not in needed]
    _hand_over(layout, state, gangs, spent, moves)
    moves.releases += (identity for identity in spent if identity not in moves.handovers)
    _start(layout, state, gangs, spent, moves)
    under_way = state.passes or state.leaving or moves != SchedulerActions()
    if gangs and not under_way and all(each.phase == "ready" for each in state.engines.values()):
        # Idle judges are in the way. Every gang fits an empty cluster, so this always gets on.
        others = [identity for identity in state.engines if identity not in gangs[0]]
        moves.releases = others or list(state.engines)
    return moves


def without(tasks: Collection[ModelTask], failed: str) -> list[ModelTask]:
    """Return the tasks that can still be done now that a model can't be loaded."""
    silent = {task.model for task in tasks if task.answers and failed in task.engines}
    return [t for t in tasks if failed not in t.engines and not {t.model, t.baseline} & silent]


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
        if state.engines[identity].phase == "loading" and layout.needs[identity].seat.gpus % 1 == 0
    }
    groups: dict[ModelGroup, set[int]] = {}
    for task in doable:
        if task.answers and not (task.engines and task.model in awaited):
            groups.setdefault(task.engines, set()).add(task.model)
    unfit = busy | {task.model for task in state.tasks if task.answers}
    late = [task for task in doable if not {task.model, task.baseline} & unfit]
    behind = {model for task in late for model in (task.model, task.baseline) if model is not None}
    return [_pass(models, doable) for models in (*groups.values(), behind) if models]


def _pass(models: set[int], doable: Iterable[ModelTask]) -> DataPass:
    tasks = [task for task in doable if task.model in models and task.baseline in (None, *models)]
    return DataPass(
        frozenset(models),
        frozenset(judge for task in tasks for judge in task.judges),
        frozenset(identity for task in tasks for identity in task.engines),
        frozenset(tasks),
    )


def _gangs_in_order(layout: ClusterLayout, state: SchedulerState) -> list[ModelGroup]:
    """Return those that are wanted and not up yet, the most urgent first."""
    order = {identity: place for place, identity in enumerate(layout.needs)}
    placed = {identity for identity, each in state.engines.items() if each.phase != "waiting"}

    def unplaced(gangs: Iterable[ModelGroup]) -> list[ModelGroup]:
        found = {gang for gang in gangs if not gang <= placed}
        return sorted(found, key=lambda gang: sorted(map(order.__getitem__, gang)))

    judging = _judging(state)
    judges = unplaced(task.engines for task in state.tasks if not task.answers)
    candidates = unplaced(task.engines for task in state.tasks if task.answers)
    # One that also judges stays once it is loaded, so it comes as a companion or else last.
    candidates = [gang for gang in candidates if not gang & judging] or candidates
    if not candidates:
        return judges
    room, companions, beside = ClusterCapacity(layout.nodes), [], judging & state.engines.keys()
    for gang in () if state.crowded else judges:
        kinds = {tuple(_seats(layout, each - beside - gang)) for each in candidates}
        if all(room.fits([*_seats(layout, beside | gang), *kind]) for kind in kinds):
            companions.append(gang)
            beside |= gang
    return list(dict.fromkeys([candidates[0], *companions, *candidates]))


def _judging(state: SchedulerState) -> set[str]:
    return {identity for task in state.tasks if not task.answers for identity in task.engines}


def _seats(layout: ClusterLayout, identities: Collection[str]) -> list[ReplicaResources]:
    return [layout.needs[identity].seat for identity in sorted(identities)]


def _hand_over(
    layout: ClusterLayout,
    state: SchedulerState,
    gangs: Sequence[ModelGroup],
    spent: Sequence[str],
    moves: SchedulerActions,
) -> None:
    """Swapping weights is much quicker than starting an engine, so a family's own come first."""
    placed = {identity for identity, each in state.engines.items() if each.phase != "waiting"}
    heirs = list(dict.fromkeys(min(gang - placed) for gang in gangs if len(gang - placed) == 1))
    for same_family in (True, False):
        for identity in spent:
            if identity in moves.handovers or state.engines[identity].phase != "ready":
                continue
            own, busy = layout.needs[identity], _lanes_in_use(layout, state, moves, spent)
            for heir in heirs:
                need = layout.needs[heir]
                has_lane = heir in state.engines or busy[need.family] < need.lanes
                if (
                    need.seat == own.seat
                    and (need.family == own.family) == same_family
                    and has_lane
                ):
                    moves.handovers[identity] = heir
                    moves.releases += [heir] if heir in state.engines else []
                    heirs.remove(heir)
                    break


def _lanes_in_use(
    layout: ClusterLayout, state: SchedulerState, moves: SchedulerActions, spent: Collection[str]
) -> Counter[str]:
    """A judge doesn't pass its engine on, so it takes up none of its family's lanes."""
    up = {*state.engines, *moves.handovers.values()} - {*spent, *_judging(state)}
    return Counter(layout.needs[identity].family for identity in up)


def _start(
    layout: ClusterLayout,
    state: SchedulerState,
    gangs: Sequence[ModelGroup],
    spent: Sequence[str],
    moves: SchedulerActions,
) -> None:
    held = [(layout.needs[identity].seat, each.spots) for identity, each in state.engines.items()]
    room, full = ClusterCapacity(layout.nodes, [*held, *state.leaving]), set()
    busy, judging = _lanes_in_use(layout, state, moves, spent), _judging(state)
    for gang in gangs:
        missing = sorted(gang - {*state.engines, *moves.handovers.values(), *moves.starts})
        needs, seats = [layout.needs[key] for key in missing], tuple(_seats(layout, missing))
        alone = len(gang) == 1 and not gang & judging
        if seats in full or (alone and any(busy[need.family] >= need.lanes for need in needs)):
            continue
        if (found := room.take(seats)) is None:
            full.add(seats)
            continue
        moves.starts |= zip(missing, found, strict=True)
        busy.update(layout.needs[key].family for key in missing if key not in judging)
