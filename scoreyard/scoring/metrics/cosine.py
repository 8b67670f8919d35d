"""Closeness in meaning: the cosine of two texts' embeddings."""

import math
from typing import Literal

from scoreyard.core.errors import InputError, ItemError, suggest
from scoreyard.core.records import Item, Response, Score
from scoreyard.scoring.metric import MetricContext
from scoreyard.scoring.services import Services
from scoreyard.scoring.text.sides import SIDE_OPTIONS, ReferenceMetric


class Cosine(ReferenceMetric):
    """The cosine similarity of the output's and a reference's embeddings, clipped to 0..1."""

    http_options = SIDE_OPTIONS | {"model"}

    type: Literal["cosine"] = "cosine"
    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """A name from `judges`, or the hub id of an embedding model to host."""

    def embedder_names(self) -> list[str]:
        return [self.model]

    def bind(self, context: MetricContext) -> None:
        super().bind(context)
        if "/" not in self.model and self.model not in context.judges:
            raise InputError(
                f"the model {self.model!r} is neither a hub id nor among `judges`. "
                + suggest(self.model, context.judges)
            )

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        text, references = self.sides(item, response)
        steps = self.steps(text)
        texts = [each.strip() for each in [text, *references]]
        if not texts[0] or not references:
            return Score(0.0, steps=steps)
        if texts[0] in texts[1:]:
            return Score(1.0, steps=steps)
        vectors = await services.judges[self.model].embed(texts)
        if len(vectors) != len(texts):
            raise ItemError(f"{self.model} gave {len(vectors)} embeddings for {len(texts)} texts")
        cosine = max(self._cosine(vectors[0], vector) for vector in vectors[1:])
        return Score(min(1.0, max(0.0, cosine)), steps={**steps, "cosine": cosine})

    def _cosine(self, left: list[float], right: list[float]) -> float:
        lengths = math.hypot(*left) * math.hypot(*right)
        if len(left) != len(right) or not 0 < lengths < math.inf:
            raise ItemError(f"{self.model} gave embeddings that are empty, uneven or not finite")
        return math.sumprod(left, right) / lengths
