"""SQuAD's F1 of shared words."""

from typing import Literal

from scoreyard.scoring.text.overlap import WordOverlap, ngram_f_measure
from scoreyard.scoring.text.sides import SIDE_OPTIONS
from scoreyard.scoring.text.tokens import squad_words


class F1(WordOverlap):
    """The F1 of the words shared with a reference, after SQuAD's normalisation."""

    http_options = SIDE_OPTIONS | {"tokenizer"}

    type: Literal["f1"] = "f1"

    def words(self, text: str, reference: str) -> tuple[list[str], list[str]]:
        english = self.tokenizer == "english"
        if wanted := squad_words(reference, english):
            return squad_words(text, english), wanted
        # The reference may be nothing but an article, such as "A".
        return squad_words(text, english, True), squad_words(reference, english, True)

    def similarity(self, own: list[str], wanted: list[str]) -> float:
        return ngram_f_measure(own, wanted, 1)
