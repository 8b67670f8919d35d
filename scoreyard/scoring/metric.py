"""The base class of all metrics.

Before a run, the planner calls `bind` once, `inspect` for every item, and then `finalize`. After
that the metric's fields describe it fully: they are stored with the run, and sent to the workers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item, Response, Score
from scoreyard.scoring.services import Services
from scoreyard.spec.metric import MetricSpec


@dataclass(frozen=True)
class MetricContext:
    """What a metric may know about the run before it starts."""

    folder: Path = Path()
    """Paths in the spec are relative to it."""
    models: Sequence[str] = ()
    judges: Sequence[str] = ()
    """The spec's `judges`. A candidate may be named as a judge too."""
    samples: int = 1
    """The fewest samples an item that any candidate gives."""


class AwaitingLabelError(Exception):
    """Raised by `score` when a person has to give the score, which is stored when they do."""


class Metric(MetricSpec):
    """A way to score one response. Its fields are its options in a spec."""

    model_config = ConfigDict(extra="forbid")

    version: ClassVar[int] = 1
    """Raise it when a change alters any score, so that stored scores aren't reused."""

    # Its traits. Reports, planning and the service ask for these, and never for its type.
    needs_reference: ClassVar[bool] = True
    reads_any_column: ClassVar[bool] = True
    """False if it reads a column only where its options name it."""
    takes_objects: ClassVar[bool] = False
    """Whether it can score a stored output that is a JSON object."""
    pairwise: ClassVar[bool] = False
    """Whether its value is a win, a tie or a loss against a baseline."""
    auditable: ClassVar[bool] = False
    """Whether people can check it by giving the same labels or numbers."""
    by_people: ClassVar[bool] = False
    """Whether `score` may raise `AwaitingLabelError`."""
    runs_code: ClassVar[bool] = False
    """Whether the spec supplies code that runs with the user's rights."""
    cpu_bound: ClassVar[bool] = False
    """Whether scoring takes enough CPU time to be worth spreading over several workers."""
    may_hang: ClassVar[bool] = False
    """Whether its options can make `score` block its thread for any length of time."""
    http_options: ClassVar[frozenset[str] | None] = None
    """The options that a spec sent over HTTP may set. None refuses the type altogether.

    It is not inherited. Before setting it, make sure that none of these options can run unconfined
    code, read a file or call an address.
    """

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        cls.http_options = vars(cls).get("http_options")

    @property
    def scale(self) -> tuple[float, float]:
        """The lowest and the highest value, which map to scores of 0 and 100."""
        return 0.0, 1.0

    @property
    def reducer(self) -> str:
        """How an item's samples become one value: see `scoreyard.stats.reducers`."""
        return "mean"

    def judge_names(self) -> list[str]:
        """The judges that it asks."""
        return []

    def embedder_names(self) -> list[str]:
        """The embedding models that it uses: a name from `judges`, or a hub id to host."""
        return []

    def baseline_name(self) -> str | None:
        """The candidate whose responses it compares with."""
        return None

    def bind(self, context: MetricContext) -> None:
        """Read files into fields and check what needs no item. Raise InputError if unfit."""

    def inspect(self, item: Item) -> None:
        """Look at each item before the run. Raise InputError if it could not be scored."""
        if self.needs_reference and not item.references:
            raise InputError(
                "there is no reference answer. Fill it in, or name its column with `columns: "
                "{{completion: NAME}}`. The columns are: {columns}.",
                code="no_reference",
                columns=", ".join(item.fields),
            )

    def finalize(self) -> None:
        """Set the fields that depend on the whole dataset, such as the tokenizer."""

    def definition(self) -> dict[str, Any]:
        """All that a score depends on. Weight and threshold are applied later, by the report."""
        fields = self.model_dump(mode="json", by_alias=True, exclude={"weight", "threshold"})
        return {**fields, "version": self.version}

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        """Score a response. A wrong or empty answer gets the lowest value.

        Raise ItemError if it can't be scored, which leaves it out of the mean.
        """
        raise NotImplementedError

    def audited_prompt(self, item: Item, response: Response) -> str:
        """For an `auditable` metric: what its judge was asked, which people see too."""
        raise NotImplementedError

    def figures(self, labels: Mapping[str, int], counts: Sequence[int]) -> dict[str, Any]:
        """Figures for the report beyond the mean, from label totals and summed `Score.counts`."""
        return {}
