"""Outputs that the data already holds."""

from scoreyard.models.providers.base import Provider
from scoreyard.spec.plan import PlannedModel


class StoredProvider(Provider):
    """A model that can't be called, so `StoredSolver` reads its responses from the items."""

    identifying = frozenset({"column"})

    @classmethod
    def describe(cls, model: PlannedModel) -> str:
        return "outputs are in the data"
