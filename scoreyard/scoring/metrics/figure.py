"""One figure from an outside harness's metrics.json."""

import json
from typing import Literal

from scoreyard.core.errors import InputError, ItemError, suggest
from scoreyard.core.records import Item, Response, Score
from scoreyard.scoring.metric import Metric
from scoreyard.scoring.services import Services


class Figure(Metric):
    """A figure from an outside harness, scaled from 0 at its worse end to 1 at the better."""

    type: Literal["figure"] = "figure"
    key: str | None = None
    """Its name in the file. Default: the metric's name."""
    range: tuple[float, float]
    better: Literal["higher", "lower"]

    needs_reference = False

    def inspect(self, item: Item) -> None:
        if "command" not in item.fields:
            raise InputError("`figure` is for a dataset with a `command`.")
        if self.range[0] >= self.range[1]:
            raise InputError("write the range as [low, high].")

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        if self.key is None:
            return Score(1.0)  # Stands in where no figure is declared: the harness finished.
        figures, (low, high) = json.loads(response.output), self.range
        if self.key not in figures:
            raise ItemError(f"metrics.json has no {self.key!r}. {suggest(self.key, figures)}")
        if not low <= (figure := figures[self.key]) <= high:
            raise ItemError(f"{self.key} is {figure}, outside {low:g}..{high:g}")
        above = figure - low if self.better == "higher" else high - figure
        return Score(above / (high - low), steps={"figure": figure})
