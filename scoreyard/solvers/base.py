"""What every solver is: one way of turning an item into a response."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from scoreyard.core.errors import ItemError
from scoreyard.core.keys import digest
from scoreyard.core.records import Item, Request, Response
from scoreyard.models.calling.client import ModelClient
from scoreyard.models.providers.base import Capability
from scoreyard.spec.plan import PlannedDataset, PlannedGeneration, PlannedModel

# Stored keys name none of these.
_IMPLIED_BY_THE_PLAN = {"GenerationSolver", "LikelihoodSolver", "StoredSolver", "HarnessSolver"}

type Solution = tuple[Response, float | None]
"""A response, and the seconds that the model took over it if it was called."""


@dataclass(frozen=True)
class SolverContext:
    """What a worker lends to one candidate's solver."""

    candidate: ModelClient | None
    """None if this run makes no call to it."""
    note: Callable[[str], None]
    """Shows a line to whoever started the run."""

    @property
    def client(self) -> ModelClient:
        """The candidate's client. Raises ItemError if it may not be called."""
        if self.candidate is None:
            raise ItemError("the run that is being rescored has no response here")
        return self.candidate


class Solver:
    """Serves one candidate on one dataset. It is built from the plan, in any process."""

    needs: ClassVar[dict[Capability, str]] = {}
    """What the provider must be able to do, each with the error for one that can't."""

    def __init__(
        self, model: PlannedModel, dataset: PlannedDataset, generation: PlannedGeneration
    ) -> None:
        self.model, self.dataset, self.generation = model, dataset, generation

    def applies(self) -> bool:
        """Whether the plan calls for this solver. A subclass is asked before its base."""
        raise NotImplementedError

    def check(self, item: Item, takes_objects: bool) -> None:
        """Raise InputError, before the run, for an item that it could not solve.

        `takes_objects` says whether some metric can score an output that is a JSON object.
        """

    def request(self, item: Item, sample: int) -> Request | None:
        """Return the first request that the model gets, or None if it is not called."""
        return None

    def identity(self) -> str:
        """Return what sets this solver's responses apart from another's. It is stored in the plan.

        Add to it any setting or file that changes a response.
        """
        name = type(self).__name__
        return "" if name in _IMPLIED_BY_THE_PLAN else name

    def inputs(self, item: Item, sample: int) -> tuple[object, ...]:
        """Return all that a response depends on, apart from the model and the solver."""
        raise NotImplementedError

    def key(self, item: Item, sample: int) -> bytes:
        """Return the digest under which a response is stored and reused."""
        solver = [self.generation.solver] if self.generation.solver else []
        return digest(self.model.identity, *self.inputs(item, sample), *solver)

    def is_current(self, item: Item, stored: str) -> bool:
        """Whether a response that is stored under the item's key may be reused."""
        return True

    def estimate(self, item: Item, sample: int, reply_tokens: int) -> tuple[list[int], int]:
        """Return the likely input tokens of each call, and the likely length of the response."""
        raise NotImplementedError

    async def solve(self, item: Item, sample: int, context: SolverContext) -> Solution:
        """Return the response. Raise ItemError if there is none."""
        raise NotImplementedError
