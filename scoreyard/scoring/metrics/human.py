"""People give each response a label, which passes or fails. See `scoreyard.review`."""

from typing import Literal

from pydantic import Field, field_validator

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.records import Item, Response, Score
from scoreyard.core.translation import Translatable
from scoreyard.scoring.metric import AwaitingLabelError, Metric
from scoreyard.scoring.metrics.judge_label import Labels
from scoreyard.scoring.services import Services
from scoreyard.spec.base import OneOrMore


class Human(Metric):
    """The share of people's labels for a response that are passing ones."""

    needs_reference = False
    by_people = True
    reads_any_column = False
    http_options = frozenset({"guideline", "labels", "overlap", "overlap_share", "show"})

    type: Literal["human"] = "human"
    threshold: float | None = Field(0.5, ge=0, le=1)
    labels: Labels = Field({"pass": "Pass", "fail": "Fail"}, validate_default=True)
    guideline: str = ""
    """What labellers read beside each response."""
    overlap: int = Field(1, ge=1, le=20)
    """How many people label each response. Its value is the share of their labels that pass."""
    overlap_share: float = Field(1.0, gt=0, le=1)
    """The share of the items that get the overlap. The others are labelled once."""
    show: OneOrMore[str] = []
    """More columns for labellers to see, such as a passage."""

    @field_validator("labels")
    @classmethod
    def _need_both_kinds(cls, labels: Labels) -> Labels:
        if not labels.failing:
            raise ValueError(
                Translatable(
                    "give failing labels too, as in `{{pass: [Good], fail: [Bad]}}`",
                    code="no_failing_labels",
                )
            )
        return labels

    def inspect(self, item: Item) -> None:
        for column in self.show:
            if column not in item.fields:
                raise InputError(f"there is no column {column!r}. {suggest(column, item.fields)}")

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        if response.output.strip() or response.tool_calls:
            raise AwaitingLabelError
        return Score(0.0, steps={"note": "the answer is empty, so nobody was asked"})
