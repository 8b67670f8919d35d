"""Decides which number one sentence asserts."""

import re
from collections.abc import Sequence

from scoreyard.scoring.extraction.numerals import Numeral, in_digits, in_words
from scoreyard.scoring.extraction.statements import REFUSAL, sentence_end

NO_NUMBER = Numeral(None)
DIGIT = re.compile(r"[0-9]")
EQUALS = re.compile(r"=|≈|\\approx|等于")

_ASIDE = re.compile(r"(?<![\\=])[(（][^()（）]*[)）]|\[\d+\]|<<[^<>]*>>|https?://\S+")
_NEGATION = re.compile(
    r"(?:\bnot|is (?:greater|less) than|n't(?: be)?|rather than|instead of"
    r"|不是|而非|并非|不等于)[ *$]*$"
)
_OPERATOR = re.compile(r"(?:[+×÷]|\\times|\\cdot|\\div|[\dxyn)] (?:[-*x] )|[\d)][*x]) ?\$?$")
_SIDE_BY_SIDE = re.compile(
    r"[*$ ]*(?:(?P<either>,? ?or(?: maybe| possibly)?|或者?是?|还是)"
    r"|(?P<loose>,|and|-)|to|[和、/])[*$ ]*"
)
_LIST_GOES_ON = re.compile(r"[*$ ]*(?:[.。,，、)\]\n]|or\b|$)")
_GOES_ON = re.compile(
    r"[,;] |[，；+×÷≈]|\\(?:approx|times|cdot)|\d ?[*x] ?\$?\d| - |或"
    r"|\b(?:so|then|or|leaving|giving|gives|plus|minus|which|and (?:s?he|they|we|the total))\b"
)
_BETWEEN = re.compile(r"\bbetween\b|介于|之间")
# A number that only says when, which or for how many.
_SETTING_BEFORE = re.compile(
    r"(?:\b(?:for|after|over|within|during|per|every|each|the|all|those|these|out of|across|among"
    r"|step|day|week|question|page|part|figure|table"
    r"|january|february|march|april|june|july|august|september"
    r"|october|november|december) |[第每这#]|步骤|经过"
    r"|\b(?:more|less|fewer) than |(?<=[a-z]) to (?:make|buy|get|fill|cook|clean|feed|bake) )$",
    re.IGNORECASE,
)
_SETTING_AROUND = re.compile(
    r"\bin (?:\d+ (?:second|minute|hour|day|week|month|year|step))"
    r"|\d+(?:st|nd|rd|th)\b|\d+-[a-z]|\d+天[后内]"
)
_COUNT_IN_YEAR = re.compile(r"\b(?:had|has|was|were|sold) \$?\d.* in (?:19|20)\d\d\W?$")
_DATE_OR_TIME = re.compile(r"[:年]|, |[-/].*[-/]")
_BOLD = re.compile(r"\*\*(?![\s.,])([^*\n]{1,120})\*\*")
_HEADING = re.compile(r"(?i:step|part|case)\b|\d+[.)、] |第|步骤|.*[:：]$")
# Chinese numerals are also parts of words (一共, 十分, 万一), so short ones must count something.
_COUNTING = re.compile(
    r"(?!一.[^\s*。.!！]|十分[^钟])[^\x00-\x7f]{1,2}?"
    r"(?:[个只本元块人名天岁米张条辆件次倍颗棵支页度克斤吨年小分秒种位台箱千公]|[\s*。.!！]*$)"
)
_BEFORE_ONE = re.compile(r"(?:^|\b(?:is|has|have|only|just|exactly|be) )[\s*]*$")


def numerals_in(sentence: str) -> list[Numeral]:
    """Return a sentence's numbers. Spelled-out ones count only where there are no digits."""
    return list(in_digits(sentence)) or [
        numeral for numeral in in_words(sentence) if _is_meant(sentence, numeral)
    ]


def _is_meant(sentence: str, spelled: Numeral) -> bool:
    if spelled.text.lower() == "one":
        before = _BEFORE_ONE.search(sentence[: spelled.start][-12:])
        return bool(before) and len(sentence[spelled.end :].split()) <= 2
    return len(spelled.text) > 2 or bool(_COUNTING.match(sentence, spelled.start))


def is_negated(text: str, start: int) -> bool:
    """Whether words such as "not" or "rather than" come just before this position."""
    return bool(_NEGATION.search(text, max(0, start - 20), start))


def asserted(sentence: str) -> Numeral | None:
    """Return a sentence's last number that isn't in brackets, negated or mere context."""
    outside = _ASIDE.sub(" ", sentence)
    if outside == sentence or not DIGIT.search(outside) or outside.rstrip().endswith("="):
        return _last_asserted(sentence)
    chosen = _last_asserted(outside)
    return chosen and with_rounding(chosen, numerals_in(sentence))


def _last_asserted(sentence: str) -> Numeral | None:
    numerals = [each for each in numerals_in(sentence) if not is_negated(sentence, each.start)]
    if not numerals or REFUSAL.search(sentence):
        return None
    if len(numerals) > 1:
        if bold := last_bold(sentence):
            return bold
        numerals = _up_to_result(sentence, numerals) or (
            [each for each in numerals if not _is_setting(sentence, each)] or numerals
        )
    last = numerals[-1]
    if _OPERATOR.search(sentence, max(0, last.start - 8), last.start) and len(numerals) > 1:
        return NO_NUMBER
    gap = alternatives(sentence, *numerals[-2:]) if len(numerals) > 1 else None
    if gap and (gap["either"] or _BETWEEN.search(sentence)):
        return NO_NUMBER
    return with_rounding(last, numerals[-2:])


def _up_to_result(sentence: str, numerals: list[Numeral]) -> list[Numeral]:
    """In "4 * 3 = 12 eggs for 6 cakes" the numbers after the result only describe it."""
    equals = sentence.rfind("=")
    if equals < 0 or _GOES_ON.search(sentence, equals):
        return []
    return numerals[: 1 + sum(each.start < equals for each in numerals)]


def alternatives(sentence: str, first: Numeral, second: Numeral) -> re.Match[str] | None:
    """Return what joins two numbers that are offered side by side. "1/2 or 0.5" is one number."""
    gap = _SIDE_BY_SIDE.fullmatch(sentence, first.end, second.start)
    if not gap or _restates(first, second) or _restates(second, first):
        return None
    listed = _LIST_GOES_ON.match(sentence, second.end) or _BETWEEN.search(sentence)
    return gap if listed or not gap["loose"] else None


def with_rounding(chosen: Numeral, neighbours: Sequence[Numeral]) -> Numeral:
    """Keep both sides of 1/3 ≈ 0.33, since a reference may be either."""
    for other in neighbours:
        for exact, decimal in ((chosen, other), (other, chosen)):
            if exact.value != decimal.value and not decimal.percent and _restates(exact, decimal):
                return exact._replace(rounded=decimal.value)
    return chosen


def _restates(exact: Numeral, decimal: Numeral) -> bool:
    if exact.value is None or decimal.value is None:
        return False
    value = exact.value * (100 if decimal.percent and not exact.percent else 1)
    if value == decimal.value:
        return True
    places = len(decimal.text.partition(".")[2].rstrip("\\% "))
    is_fraction = "/" in exact.text or "frac" in exact.text
    return is_fraction and places > 0 and bool(abs(value - decimal.value) * 10**places < 1)


def last_bold(text: str) -> Numeral | None:
    """Return the last number in bold, unless more working follows it."""
    if "**" not in text:
        return None
    for bold in reversed(list(_BOLD.finditer(text))):
        if DIGIT.search(bold[1]) and not _HEADING.match(bold[1]):
            works_on = EQUALS.search(text, sentence_end(text, bold.end()))
            return None if works_on or is_negated(text, bold.start()) else asserted(bold[1])
    return None


def _is_setting(sentence: str, numeral: Numeral) -> bool:
    if numeral.value is None:
        return bool(_DATE_OR_TIME.search(numeral.text))
    return numeral.text[0].isdecimal() and bool(
        _SETTING_BEFORE.search(sentence, max(0, numeral.start - 14), numeral.start)
        or _SETTING_AROUND.match(sentence, numeral.start)
        or _SETTING_AROUND.match(sentence, max(0, numeral.start - len("in ")))
        or _COUNT_IN_YEAR.search(sentence[: numeral.end + 1])
    )
