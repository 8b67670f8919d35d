"""Keeps a run's spending under its budget, by reserving each call's worst cost beforehand."""

import itertools
import time

from scoreyard.core.errors import RunStoppedError
from scoreyard.core.results import Usages
from scoreyard.spec.plan import Plan

_SILENCE_SECONDS = 15


class BudgetTracker:
    """The driver's account of what a run has spent, and of what calls in flight may still cost."""

    def __init__(self, plan: Plan, usages: Usages) -> None:
        self._plan, self._limit, self._spent = plan, plan.budget or 0.0, 0.0
        self._reserved: dict[int, tuple[str, float]] = {}
        self._heard: dict[str, float] = {}
        self._numbers = itertools.count()
        self._dearest = 0.0
        """The highest mean cost of a call, which a continued run knows from its store."""
        self.settle("", [], usages)

    def reserve(self, worker: str, amount: float | None) -> int | None:
        """Return a reservation, or None if calls in flight must end first.

        A call of unknown cost reserves all that is left, so it runs alone. Raises RunStoppedError
        once no further call fits.
        """
        now = self._heard[worker] = time.monotonic()
        for number, (holder, held) in list(self._reserved.items()):
            if now - self._heard[holder] > _SILENCE_SECONDS:
                # Its worker died, and the call may have been billed.
                self._spent += held
                del self._reserved[number]
        left = self._limit - self._spent
        amount = max(left, 2 * self._dearest) if amount is None else amount
        if left > 0 and amount <= left - sum(held for _, held in self._reserved.values()):
            self._reserved[number := next(self._numbers)] = worker, amount
            return number
        if self._reserved:
            return None
        raise RunStoppedError(
            f"the next call could pass the budget of {self._limit:g} ({self._spent:.4g} is spent). "
            "Raise `budget` to go on."
        )

    def settle(self, worker: str, reservations: list[int], usages: Usages) -> None:
        """Replace a worker's reservations with what its calls really cost."""
        self._heard[worker] = time.monotonic()
        for number in reservations:
            self._reserved.pop(number, None)
        for role, model in self._plan.participants():
            if usage := usages.get((role, model.name)):
                cost = model.cost(usage.input_tokens, usage.output_tokens) or 0
                self._spent += cost
                self._dearest = max(self._dearest, cost / max(usage.calls, 1))
