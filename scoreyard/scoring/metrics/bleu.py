"""BLEU-4, with sacreBLEU's tokenizers, statistics and smoothing."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal

from pydantic import PrivateAttr

from scoreyard.core.records import Item, Score
from scoreyard.scoring.text.corpus import CorpusMetric
from scoreyard.scoring.text.overlap import ngrams, shared
from scoreyard.scoring.text.sides import SIDE_OPTIONS
from scoreyard.scoring.text.tokens import OTHER_UNSPACED, Scripts

ORDERS = (1, 2, 3, 4)

_HAN_RUN = re.compile("([\u4e00-\u9fa5]+)")
_UNSPACED = re.compile(f"([{OTHER_UNSPACED}])")


class Bleu(CorpusMetric):
    """Sentence BLEU for each response, and corpus BLEU for the dataset."""

    type: Literal["bleu"] = "bleu"
    tokenizer: Literal["13a", "zh", "char", "mixed"] | None = None
    """Chosen from the references unless given."""

    cpu_bound = True
    http_options = SIDE_OPTIONS | {"references_per_item", "tokenizer"}

    _scripts: Scripts = PrivateAttr(default_factory=Scripts)

    def inspect_references(self, references: list[str], item: Item) -> None:
        super().inspect_references(references, item)
        scripts = self._scripts
        for reference in references:
            scripts.add(reference)

    def finalize(self) -> None:
        if self.tokenizer:
            return
        scripts = self._scripts
        # A stray foreign reference must not move the figure of all the others.
        stray = scripts.references / 100
        if scripts.other_unspaced > scripts.references * 0.8:
            self.tokenizer = "char"
        elif scripts.other_unspaced > stray or not scripts.references:
            self.tokenizer = "mixed"
        else:
            self.tokenizer = "zh" if scripts.chinese > stray else "13a"

    def compare(self, text: str, references: list[str], item: Item) -> Score:
        split = _SPLITTERS[self.tokenizer or "mixed"]
        own, wanted = split(text.rstrip()), [split(each.rstrip()) for each in references]
        closest = min((abs(len(each) - len(own)), len(each)) for each in wanted)[1]
        matches = [shared(ngrams(own, n), *[ngrams(each, n) for each in wanted]) for n in ORDERS]
        counts = [len(own), closest, *matches, *[max(0, len(own) - n + 1) for n in ORDERS]]
        # The logarithms would leave a perfect match a hair away from 1.
        value = 1.0 if own and own in wanted else min(1.0, _bleu(counts, sentence=True) / 100)
        return Score(value, steps=self.steps(text), counts=counts)

    def corpus_score(self, counts: Sequence[int]) -> float:
        return _bleu(counts, sentence=False)

    def settings(self) -> str:
        return f"eff:no|tok:{self.tokenizer}|smooth:exp"


@cache
def _sacrebleu(tokenizer: str) -> Any:
    from sacrebleu.metrics.bleu import BLEU

    return BLEU(tokenize=tokenizer)


def _bleu(counts: Sequence[int], sentence: bool) -> float:
    matches, totals = list(counts[2:6]), list(counts[6:])
    compute = _sacrebleu("13a").compute_bleu
    return float(compute(matches, totals, *counts[:2], "exp", effective_order=sentence).score)


def _split_13a(text: str) -> list[str]:
    """No rule of 13a reaches across a space, so only words with punctuation need it."""
    tokenize = _sacrebleu("13a").tokenizer
    if "-\n" in text:
        return list(tokenize(text).split())
    tokens = []
    for word in text.split():
        if word.isalnum():
            tokens.append(word)
        else:
            tokens += tokenize(word).split()
    return tokens


def _split_zh(text: str) -> list[str]:
    """Only what lies between Chinese characters needs the tokenizer, and that repeats a lot."""
    tokenize = _sacrebleu("zh").tokenizer
    pieces = _HAN_RUN.split(text)
    tokens: list[str] = []
    for position, piece in enumerate(pieces):
        if position % 2:
            tokens += piece
        elif piece:
            # Its rules differ at the ends of a line, so a stand-in keeps each neighbour's place.
            left, right = position > 0, position < len(pieces) - 1
            between = tokenize("中" * left + piece + "中" * right).split()
            tokens += between[left : len(between) - right]
    return tokens


_SPLITTERS: dict[str, Callable[[str], list[str]]] = {
    "13a": _split_13a,
    "zh": _split_zh,
    "char": lambda text: list("".join(text.split())),
    "mixed": lambda text: _split_zh(_UNSPACED.sub(r" \1 ", text)),
}
