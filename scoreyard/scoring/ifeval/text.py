"""Words, sentences and language, found without downloads and the same on every run."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

# Han and kana are written without spaces, so each character counts as a word.
_HAN = "\u3400-\u4dbf\u4e00-\u9fff"
_KANA = "\u3041-\u30fa"
_SPACED = rf"[^\W{_HAN}{_KANA}]"
_WORD = re.compile(rf"{_SPACED}+|\w")
# As in the Penn Treebank: `U.S.` and `WELL-KNOWN` are one token, and `DON'T` is two.
_TOKEN = re.compile(r"\w+(?:[-./'’]\w+)*")
_CLITIC = re.compile(r"(?=n't$|'(?:s|m|d|ll|re|ve)$)", re.I)
_SENTENCE_END = re.compile(
    r"""(?<![.?!])(?P<mark>[.?!]+)(?:["'”’)\]}]*\s+|["')\]}]*(?=[*;:@({\[]))(?=(?P<next>\w+|\S))"""
    r"|[。？！]+[”’」』）]*+\s*(?=\S)"
)
_LAST_WORD = re.compile(r"[\w.]*$")
_ABBREVIATIONS = {
    *("mr", "mrs", "ms", "dr", "prof", "st", "sr", "jr", "vs", "gen", "sen", "rep", "mt"),
    *("inc", "ltd", "co", "corp", "ft", "jan", "feb", "aug", "sept", "oct", "nov", "dec"),
}
# After an abbreviation, a capital may begin a name. These words rarely do.
_OPENERS = {
    *("The", "This", "That", "These", "There", "It", "He", "She", "They", "We", "You", "I"),
    *("But", "However", "And", "So", "In", "If", "When", "While", "As", "For", "Please"),
}
_INITIALS = re.compile(r"[A-Z]|(?:[A-Za-z]{1,2}\.)+[A-Za-z]")


def count_words(text: str) -> int:
    """Count words, taking each Han or kana character as one."""
    return len(_WORD.findall(text))


def has_word(text: str, word: str) -> bool:
    """Whether `word` occurs as a whole word, in any case."""
    before = f"(?<!{_SPACED})" if re.match(_SPACED, word) else ""
    after = f"(?!{_SPACED})" if re.match(_SPACED, word[-1]) else ""
    return bool(re.search(before + re.escape(word) + after, text, re.I))


def count_capital_words(text: str) -> int:
    """Count the words that are written wholly in capitals."""
    return sum(part.isupper() for token in _TOKEN.findall(text) for part in _CLITIC.split(token))


def count_sentences(text: str) -> int:
    """Count sentences, allowing for abbreviations, initials and ellipses."""
    return 1 + sum(map(_ends_sentence, _SENTENCE_END.finditer(text)))


def _ends_sentence(end: re.Match[str]) -> bool:
    if not end["mark"] or end["mark"][-1] != ".":
        return True
    if end["mark"] != ".":
        return False  # An ellipsis.
    word = _LAST_WORD.findall(end.string[max(0, end.start() - 20) : end.start()])[0]
    if word.lower() in _ABBREVIATIONS or _INITIALS.fullmatch(word):
        return end["next"] in _OPENERS
    return not ((word.isdigit() or len(word) == 1) and end["next"].islower())


@lru_cache(maxsize=64)
def language_of(text: str) -> str | None:
    """Return an ISO 639-1 code, or None if the text has no letters to go by."""
    from langdetect import LangDetectException

    # The detector often takes Chinese for Korean.
    han = len(re.findall(f"[{_HAN}]", text))
    if 2 * han > count_words(text) and not re.search(f"[{_KANA}]", text):
        return "zh"
    detector = _detectors().create()
    detector.append(text)
    try:
        return str(detector.detect()).partition("-")[0]
    except LangDetectException:
        return None


def _profiles() -> list[Path]:
    from langdetect import PROFILES_DIRECTORY

    return sorted(Path(PROFILES_DIRECTORY).iterdir())


@cache
def known_languages() -> list[str]:
    """Return the ISO 639-1 codes that `language_of` can detect."""
    return sorted({path.name.partition("-")[0] for path in _profiles()})


@cache
def _detectors() -> Any:
    from langdetect import DetectorFactory

    factory = DetectorFactory()
    factory.load_json_profile([path.read_text("utf-8") for path in _profiles()])
    factory.set_seed(0)
    return factory
