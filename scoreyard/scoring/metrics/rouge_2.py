"""ROUGE-2: the F1 of shared pairs of neighbouring words."""

from typing import Literal

from scoreyard.scoring.text.overlap import WordOverlap, ngram_f_measure
from scoreyard.scoring.text.sides import SIDE_OPTIONS


class Rouge2(WordOverlap):
    """The F1 of the bigrams shared with a reference."""

    http_options = SIDE_OPTIONS | {"tokenizer"}

    type: Literal["rouge_2"] = "rouge_2"

    def similarity(self, own: list[str], wanted: list[str]) -> float:
        return ngram_f_measure(own, wanted, 2)
