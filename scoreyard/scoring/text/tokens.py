"""Splits text into words. Each dataset's tokenizer is chosen from its references."""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from scoreyard.scoring.extraction.phrases import normalised

SAMPLE_LENGTH = 160

HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Kana, Thai, Lao, Tibetan, Myanmar and Khmer, which also put no spaces between words.
OTHER_UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"

_HAN = re.compile(f"[{HAN}]+")
_OTHER_UNSPACED = re.compile(f"[{OTHER_UNSPACED}]+")
_ACCENTED = re.compile("[À-ÖØ-öø-ɏ\u0300-\u036f\u1e00-\u1eff]")
_BEYOND_LATIN = re.compile(r"[^\W\x00-ɏ\u1e00-\u1eff]+")
_ENGLISH = bytes(
    byte if chr(byte) in string.ascii_lowercase + string.digits else ord(" ") for byte in range(256)
)
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


@dataclass
class Scripts:
    """A tally of the scripts that a dataset's references are written in."""

    references: int = 0
    chinese: int = 0
    other_unspaced: int = 0
    beyond_latin: int = 0
    characters: int = 0
    accented: int = 0

    def add(self, reference: str) -> None:
        """Count one reference, judging by its first `SAMPLE_LENGTH` characters."""
        sample = reference[:SAMPLE_LENGTH]
        self.references += 1
        self.characters += len(sample)
        if sample.isascii():
            return
        # A foreign name in an English sentence doesn't make the sentence foreign.
        enough = len(sample) / 8
        if _covered(_OTHER_UNSPACED, sample) >= enough:
            self.other_unspaced += 1
        elif _covered(_HAN, sample) >= enough:
            self.chinese += 1
        elif _covered(_BEYOND_LATIN, sample) >= enough:
            self.beyond_latin += 1
        else:
            self.accented += len(_ACCENTED.findall(sample))

    @property
    def english(self) -> bool:
        """Whether all are in Latin script, with hardly any accents."""
        foreign = self.chinese + self.other_unspaced + self.beyond_latin
        return not foreign and self.accented <= 0.002 * self.characters


def _covered(script: re.Pattern[str], text: str) -> int:
    return len("".join(script.findall(text)))


@cache
def _find_words() -> Callable[[str], list[str]]:
    import regex

    # Unlike `re`, `regex` knows that a vowel sign belongs to its word.
    single = rf"[[{HAN}{OTHER_UNSPACED}]--\p{{P}}]\p{{M}}*|\p{{Emoji_Presentation}}"
    spaced = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{HAN}{OTHER_UNSPACED}\ufe0f]]+"
    return regex.compile(f"{single}|{spaced}", regex.VERSION1).findall


def english_words(text: str) -> list[str]:
    """The tokens of rouge-score: runs of a-z and 0-9."""
    return text.lower().encode("ascii", "replace").translate(_ENGLISH).decode().split()


def unicode_words(text: str) -> list[str]:
    """Words in scripts that have spaces; characters in those that don't."""
    return english_words(text) if text.isascii() else _find_words()(normalised(text))


def squad_words(text: str, english: bool, keep_articles: bool = False) -> list[str]:
    """SQuAD's normalisation: no case, punctuation or articles."""
    text = (text.lower() if english else normalised(text)).translate(_NO_PUNCTUATION)
    if not keep_articles:
        text = _ARTICLE.sub(" ", text)
    return text.split() if english else unicode_words(text)


def characters(text: str) -> list[str]:
    """Split into characters, for a reference that has no words, such as an emoji or a sign."""
    return list("".join(normalised(text).split()))
