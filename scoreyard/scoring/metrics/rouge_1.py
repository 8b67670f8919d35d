"""ROUGE-1: the F1 of shared words."""

from typing import Literal

from scoreyard.scoring.text.overlap import WordOverlap, ngram_f_measure
from scoreyard.scoring.text.sides import SIDE_OPTIONS


class Rouge1(WordOverlap):
    """The F1 of the words shared with a reference."""

    http_options = SIDE_OPTIONS | {"tokenizer"}

    type: Literal["rouge_1"] = "rouge_1"

    def similarity(self, own: list[str], wanted: list[str]) -> float:
        return ngram_f_measure(own, wanted, 1)
