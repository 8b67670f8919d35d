"""ROUGE-L: the F1 of the longest common subsequence of words."""

from typing import Literal

from rapidfuzz.distance import LCSseq

from scoreyard.scoring.text.overlap import WordOverlap, f_measure
from scoreyard.scoring.text.sides import SIDE_OPTIONS


class RougeL(WordOverlap):
    """The F1 of the longest subsequence of words shared with a reference."""

    http_options = SIDE_OPTIONS | {"tokenizer"}

    type: Literal["rouge_l"] = "rouge_l"

    def similarity(self, own: list[str], wanted: list[str]) -> float:
        return f_measure(LCSseq.similarity(own, wanted), len(own), len(wanted))
