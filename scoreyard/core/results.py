"""Results on their way from a worker to the store."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import msgspec

from scoreyard.core.records import Response, Score, encode

ModelRole = Literal["candidate", "judge"]


class ResponseId(NamedTuple):
    """Where a response belongs in its run. Datasets and models go by their places in the plan."""

    dataset: int
    position: int
    model: int
    sample: int


class Usage(msgspec.Struct):
    """What one model's calls have used."""

    calls: int = 0
    retries: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    gpu_seconds: float = 0.0


Usages = dict[tuple[ModelRole, str], Usage]


def storable(text: str | None) -> str | None:
    """Return the text without NUL and lone surrogates, which databases refuse."""
    return text and text.replace("\0", "\ufffd").encode(errors="replace").decode()


@dataclass
class ResultRows:
    """Rows in their tables' column order, less the run, and the items that they complete."""

    responses: list[tuple[Any, ...]] = field(default_factory=list)
    scores: list[tuple[Any, ...]] = field(default_factory=list)
    inferred: int = 0
    ended: Counter[tuple[str, Literal["done", "failed"]]] = field(default_factory=Counter)
    """Items, by model and outcome."""

    def add_response(
        self, place: ResponseId, key: bytes, response: Response, seconds: float | None
    ) -> str:
        """Return the response as it is stored."""
        body = encode(response)
        self.responses.append((*place, key, response.cut_off, seconds, None, body))
        return body

    def add_failure(self, place: ResponseId, error: str) -> None:
        """Add a response that could not be had."""
        self.responses.append((*place, None, False, None, storable(error), None))

    def add_score(self, place: ResponseId, metric: int, key: bytes | None, score: Score) -> None:
        """Add a score. Without a `key`, it is never reused."""
        counts = encode(score.counts) if score.counts else None
        steps = encode(score.steps) if score.steps else None
        label, error = storable(score.label), storable(score.error)
        self.scores.append((*place, metric, key, score.value, label, counts, error, steps))

    def __bool__(self) -> bool:
        return bool(self.responses or self.scores or self.inferred or self.ended)
