"""What the metrics that count shared words have in common."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import reduce
from itertools import repeat
from operator import or_
from typing import Literal

from pydantic import PrivateAttr

from scoreyard.core.records import Item, Score
from scoreyard.scoring.text.sides import ReferenceMetric
from scoreyard.scoring.text.tokens import Scripts, characters, english_words, unicode_words


def ngrams(tokens: Sequence[str], order: int) -> Sequence[Hashable]:
    """Return every run of `order` consecutive tokens."""
    if order == 1:
        return tokens
    return list(zip(*[tokens[start:] for start in range(order)], strict=False))


def shared(own: Sequence[Hashable], *references: Sequence[Hashable]) -> int:
    """Count the clipped matches: each n-gram at most as often as any one reference has it."""
    distinct = set(own)
    if len(distinct) == len(own):
        return len(distinct) - len(distinct.difference(*references))
    allowed: Counter[Hashable] = reduce(or_, map(Counter, references))
    counts = Counter(own)
    return sum(map(min, counts.values(), map(allowed.get, counts, repeat(0)), strict=False))


def f_measure(matches: int, own: int, wanted: int) -> float:
    """Return the F1 of `matches` between an output and a reference of these lengths."""
    return 2 * matches / (own + wanted) if matches else 0.0


def ngram_f_measure(own: list[str], wanted: list[str], order: int) -> float:
    """Return the F1 of the n-grams that an output and a reference share."""
    own_grams, wanted_grams = ngrams(own, order), ngrams(wanted, order)
    return f_measure(shared(own_grams, wanted_grams), len(own_grams), len(wanted_grams))


class WordOverlap(ReferenceMetric):
    """A metric that splits the output and a reference into words, and measures the overlap."""

    tokenizer: Literal["english", "unicode"] | None = None
    """Chosen from the references unless given."""

    _scripts: Scripts = PrivateAttr(default_factory=Scripts)

    def inspect_references(self, references: list[str], item: Item) -> None:
        scripts = self._scripts
        for reference in references:
            scripts.add(reference)

    def finalize(self) -> None:
        english = self._scripts.references and self._scripts.english
        self.tokenizer = self.tokenizer or ("english" if english else "unicode")

    def compare(self, text: str, references: list[str], item: Item) -> Score:
        # A single word has no pairs to count, but is still identical to itself.
        if text.strip() in map(str.strip, references):
            return Score(1.0, steps=self.steps(text))
        value = max(self.similarity(*self._split(text, each)) for each in references)
        return Score(value, steps=self.steps(text))

    def _split(self, text: str, reference: str) -> tuple[list[str], list[str]]:
        own, wanted = self.words(text, reference)
        return (own, wanted) if wanted else (characters(text), characters(reference))

    def words(self, text: str, reference: str) -> tuple[list[str], list[str]]:
        """Split the output and a reference with the dataset's tokenizer."""
        split = english_words if self.tokenizer == "english" else unicode_words
        return split(text), split(reference)

    def similarity(self, own: list[str], wanted: list[str]) -> float:
        """Return the overlap of the output's and a reference's words, from 0 to 1."""
        raise NotImplementedError
