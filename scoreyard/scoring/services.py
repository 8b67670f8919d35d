"""What a worker provides to metrics, so that scoring needs no knowledge of engines or Ray."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, cast

from scoreyard.core.messages import Message
from scoreyard.core.records import Response
from scoreyard.isolation.pool import ProcessPool


class Judge(Protocol):
    """A model from `judges`. Its calls raise ItemError once their own retries are spent."""

    @property
    def constrained(self) -> bool:
        """Whether its output can be constrained to `choices`."""

    @property
    def max_retries(self) -> int:
        """How often to ask again after an unreadable reply."""

    async def ask(
        self, messages: list[Message], *, choices: Sequence[str] = (), weigh: bool = False
    ) -> Response:
        """Return the judge's reply. With `weigh`, it has each choice's probability.

        An endpoint ignores `choices` unless `weigh` is set.
        """

    async def embed(self, texts: list[str]) -> list[list[float]]:
        """Return a vector for each text."""


class Resource(Protocol):
    """Something that a worker's metrics share, and that is closed when the worker ends."""

    async def close(self) -> None: ...


@dataclass
class Services:
    """What a metric can use while scoring: judges, a baseline's response, shared resources."""

    judges: Mapping[str, Judge] = field(default_factory=dict)
    baseline: Callable[[str], Awaitable[Response]] | None = None
    """Gives the named candidate's response to the item being scored, or raises ItemError."""
    model: str = ""
    """The candidate being scored. Like `baseline`, set only for metrics that have a baseline."""
    _resources: dict[Any, Resource] = field(default_factory=dict)

    def shared[R: Resource](self, make: Callable[[], R]) -> R:
        """Return the worker's one instance of something costly, making it on first use."""
        if make not in self._resources:
            self._resources[make] = make()
        return cast(R, self._resources[make])

    @property
    def pool(self) -> ProcessPool:
        """The child processes for work that needs a time limit, or that may crash."""
        return self.shared(ProcessPool)

    def comparing(self, model: str, baseline: Callable[[str], Awaitable[Response]]) -> Self:
        """Return a copy for a pairwise metric, which can fetch the baseline's response."""
        return replace(self, model=model, baseline=baseline)

    async def close(self) -> None:
        """Close the shared resources."""
        while self._resources:
            await self._resources.popitem()[1].close()
