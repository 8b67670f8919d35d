"""The share of characters that two texts have in common, in order."""

from typing import Literal

from rapidfuzz.distance import Indel

from scoreyard.core.records import Item, Score
from scoreyard.scoring.extraction.phrases import normalised
from scoreyard.scoring.text.sides import SIDE_OPTIONS, ReferenceMetric


class Fuzzy(ReferenceMetric):
    """The similarity of output and reference, by characters inserted and deleted."""

    http_options = SIDE_OPTIONS | {"ignore_case"}

    type: Literal["fuzzy"] = "fuzzy"
    ignore_case: bool = True

    def compare(self, text: str, references: list[str], item: Item) -> Score:
        own, *wanted = (normalised(each, self.ignore_case) for each in [text, *references])
        value = max(Indel.normalized_similarity(own, each) for each in wanted) if own else 0.0
        return Score(value, steps=self.steps(text))
