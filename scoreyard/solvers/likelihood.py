"""Answers a multiple-choice item with its likeliest letter, from one forward pass."""

from msgspec.structs import replace

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item, Request
from scoreyard.models.providers.base import Capability
from scoreyard.solvers.generation import GenerationSolver


class LikelihoodSolver(GenerationSolver):
    """Asks as generation does, but for the probabilities of the options' letters."""

    needs = {Capability.WEIGH: "`likelihood` needs models that report their tokens' probabilities."}

    def applies(self) -> bool:
        return self.generation.likelihood

    def check(self, item: Item, takes_objects: bool) -> None:
        super().check(item, takes_objects)
        if not item.options:
            raise InputError("`likelihood` needs an item with options to choose from.")

    def request(self, item: Item, sample: int) -> Request:
        return replace(super().request(item, sample), tools=[], choices=item.letters, weigh=True)

    def estimate(self, item: Item, sample: int, reply_tokens: int) -> tuple[list[int], int]:
        return super().estimate(item, sample, 1)
