"""Chooses each candidate's solver for a dataset."""

from collections.abc import Sequence
from functools import cache

from scoreyard.core.plugins import plugin_classes
from scoreyard.solvers.base import Solver
from scoreyard.spec.plan import PlannedDataset, PlannedModel


def build_solvers(models: Sequence[PlannedModel], dataset: PlannedDataset) -> list[Solver]:
    """Return one solver for each of a plan's candidates."""
    solvers = []
    for model, generation in zip(models, dataset.generations, strict=True):
        offered = (kind(model, dataset, generation) for kind in _solver_classes())
        # A subclass is the special case, so it comes before the solver that it extends.
        solvers.append(next(solver for solver in offered if solver.applies()))
    return solvers


@cache
def _solver_classes() -> list[type[Solver]]:
    return sorted(plugin_classes(__package__, Solver), key=lambda kind: -len(kind.__mro__))
