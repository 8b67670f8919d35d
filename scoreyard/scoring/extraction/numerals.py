"""Reads numbers as exact values, in digits, LaTeX, Chinese numerals and English words."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

Exact = int | Fraction

MAX_LENGTH = 400
MAX_EXPONENT = 400


class Numeral(NamedTuple):
    """A number found in a text: its exact value, its spelling and its position."""

    value: Exact | None
    """None for what only looks like a number: a date, a range, a root."""
    text: str = ""
    start: int = 0
    end: int = 0
    percent: bool = False
    rounded: Exact | None = None
    """The decimal that a reply gives beside its fraction: 1/3 ≈ 0.33."""


_ZH_DIGITS = dict(zip("零〇一二两三四五六七八九", map(int, "001223456789"), strict=True))
_ZH_UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_SMALL_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS_WORDS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL_WORDS.split())} | {
    word: 10 * value for value, word in enumerate(_TENS_WORDS.split(), 2)
}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"trillion": 10**12, "k": 10**3, "m": 10**6, "bn": 10**9}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8}

_SEPARATOR = r"(?:,(?:\\!)?|\{,\}|\\,|[\u2009\u202f]|[， ](?=0\d\d))"
_DECIMAL = (
    rf"(?:(?:\d{{1,3}}(?:(?:{_SEPARATOR}\d{{3}})++|(?:[ ]\d{{3}}){{2,}}+)(?!\d)"
    r"|\d{1,2}(?:,\d\d){1,4},\d{3}(?!\d)|\d++)(?:\.\d++)?|(?<![\w.)])\.\d++)"
)
# In 千克 and 百分点 the first character belongs to the unit.
_ZH_UNIT = r"(?:[十万萬亿億]|百(?![分帕])|千(?![克米瓦卡焦帕赫伏字]))"
_ZH_DIGIT = f"[{''.join(_ZH_DIGITS)}]"
_ZH_NUMBER = rf"(?:{_ZH_DIGIT}|十)(?:{_ZH_DIGIT}|{_ZH_UNIT})*+(?:点{_ZH_DIGIT}++{_ZH_UNIT}*+)?"
_WORD = rf"(?:{'|'.join(_WORDS)})\b"
_DIGIT_WORD = rf"(?:{'|'.join(_SMALL_WORDS.split()[:10])})\b"
_CURRENCY = r"(?:\\?\$|[¥￥€£₹])"
_PART = rf"(?:{'|'.join(_PARTS)})"
_PERCENT = r"(?P<percent>[ ]?(?:\\[, ])?\\?%|[ ]per[ ]?cent\b(?!age))?"
_VULGAR = "[¼-¾⅐-⅞]"
_ARGUMENT = rf"\{{[ ]?-?{_DECIMAL}[ ]?\}}|\d"
_IN_DIGITS = re.compile(
    rf"""
    (?=[-–负零mnN\\$¥￥€£₹.\d百¼-¾⅐-⅞])
    (?P<sign>(?<![A-Za-z0-9)%}}\-])[-–] | 负的? | 零下
      | \b[Nn]egative[ ] | (?:^|(?<=is[ ]))minus[ ])?
    (?:(?P<currency>{_CURRENCY})(?P<late_sign>-)?)?
    (?: (?P<date_or_time>
            \d++(?:[-/]\d++){{2,}} | \d++(?:\.\d++){{2,}} | \d++(?::\d++)++
          | \d++年\d++月(?:\d++[日号])? | \d\d?+(?:st|nd|rd|th)?,[ ](?:19|20)\d\d(?![\d,]|[ ]\w))
      | (?:(?P<whole>\d++)
            (?:[ ]?(?=\\[dt]?frac|{_VULGAR}) | (?:[ 又]|[ ]and[ ])(?=\d\d?/\d)))?
        (?: \\[dt]?frac[ ]?(?P<top>{_ARGUMENT})[ ]?(?P<bottom>{_ARGUMENT})
          | (?P<over>{_DECIMAL})[ ]?[/⁄][ ]?(?P<under>{_DECIMAL})
          | (?P<vulgar>{_VULGAR}))
      | (?:(?P<units>\d++)又)?(?P<parts>\d++|百)分之(?P<taken>{_DECIMAL})
      | (?P<zh>(?:{_DECIMAL}[ ]?{_ZH_UNIT}++零?)++(?:\d++(?!\.\d))?)
      | (?P<digits>{_DECIMAL})
        (?: (?:[eE] | [ ]?(?:[x×*·]|\\times|\\cdot)[ ]?10(?:\^|(?=[⁻⁰¹²³⁴-⁹])))
            (?P<tens>[{{(][-+]?\d++[}})] | [-+]?\d++ | ⁻?[⁰¹²³⁴-⁹]++)
          | \^?(?P<power>(?<=\^)(?:\{{-?\d++\}}|-?\d++) | ⁻?[⁰¹²³⁴-⁹]++))?
        (?: [ ]++(?P<scale>(?i:hundred|thousand|[mb]illion|trillion))\b
          | (?(currency)(?P<short>[kKM]|bn)\b|(?!)))?
    ){_PERCENT}""",
    re.VERBOSE | re.ASCII,
)
_IN_WORDS = re.compile(
    rf"(?P<sign>负的?|零下|\b(?:negative|minus) )?(?:(?P<half>一半)"
    rf"|(?:(?:(?P<units>{_ZH_NUMBER})又)?(?P<parts>{_ZH_NUMBER}|百)分之)?(?P<zh>{_ZH_NUMBER})"
    rf"|\b(?P<words>{_WORD}(?:[ -]{_WORD}| (?:hundred|thousand|[mb]illion)\b"
    rf"(?: and(?= {_WORD}))?)*+)"
    rf"(?:[ -](?P<part>{_PART})s?\b| point(?P<places>(?: {_DIGIT_WORD})++)(?P<scale> \w+illion)?)?"
    rf"){_PERCENT}",
    re.IGNORECASE,
)
# What follows a whole number and adds to it: 两个半小时, 三斤半, two and a half.
_AND_PART = re.compile(
    r" ?(?:[个倍年天岁斤米吨里元块圈]|小时|分钟|公[斤里]|千[克米])半(?![径圆球场价成导数夜年天])"
    rf"|[ -]and[ -](?P<taken>an?|{_DIGIT_WORD})[ -](?P<part>{_PART})s?\b(?! of\b)"
    r"(?: (?P<scale>thousand|[mb]illion))?",
    re.IGNORECASE,
)
# 1 hour 30 minutes is 90 or 1.5, by a unit that only the question knows. It is never 1 or 30.
_SMALLER_UNITS = {
    "个?小?时|点": "分",
    "分钟?": "秒",
    "元|块": "[角毛]",
    "米": "[厘分]米",
    "千米|公里": "米",
    "千克|公斤": "克",
    "年": "个月",
    "hours?|hrs?": "min(?:ute)?s?(?![a-z])",
    "minutes?": "sec(?:ond)?s?(?![a-z])",
    "years?": "month",
    "f(?:ee|oo)?t": "inch",
    "pounds?": "ounce",
    "dollars?": r"cents?\b",
}
# The group that took the larger unit picks the smaller, so the long number is compiled once.
_LARGER = "|".join(f"({unit})" for unit in _SMALLER_UNITS)
_SMALLER = "".join(f"(?({n}){unit})" for n, unit in enumerate(_SMALLER_UNITS.values(), 1))
_IN_TWO_UNITS = re.compile(
    rf" ?(?:{_LARGER})(?: and|零)? ?(?:\d++|{_ZH_NUMBER}|{_WORD}(?:-{_WORD})?) ?{_SMALLER}"
)
# Digits in a name (H2O, GPT-4), an index, or the power of a unit (cm^2).
_IN_NAME = re.compile(r"(?:(?<![0-9 ])[xX]|[A-WYZa-wyz^]|[A-Z]{2}-|\w_|[\^_]\{-?|\^-)$", re.ASCII)
_IN_FORMULA = re.compile(
    r"(?:\\sqrt(?:\[\d\])? ?\{?|√\(?|sqrt\(|根号|frac\{|\}\{|(?:pi|π) ?/ ?|±|\\pm|!/) ?$"
)
_BEFORE_FORMULA = re.compile(r" ?(?:\\sqrt|√|\\pi\b|π|pi\b|倍?根号)|\^(?!\{?\\circ)|\}\{|![/*]")
_RANGE = re.compile(rf"(?:[-–—~～到至]| [–~] ){_CURRENCY}?\d++(?:\.\d++)?")
_ZH_PIECE = re.compile(rf"{_DECIMAL}|\S", re.ASCII)
_NOT_DIGITS = re.compile(r"[^-.\d]")


def in_digits(text: str) -> Iterator[Numeral]:
    """Yield the numbers that are written with digits."""
    position = 0
    while match := _IN_DIGITS.search(text, position):
        start, position = match.span()
        before = text[max(0, start - 10) : start]
        if before[-1:] != " " and not match["currency"] and _in_name(before):
            continue
        if span := _RANGE.match(text, position):
            position = span.end()
        unfit = span or _IN_FORMULA.search(before) or _BEFORE_FORMULA.match(text, position)
        value = None if unfit or position - start > MAX_LENGTH else _digits_value(match)
        numeral = _read_on(match, value, position, match["sign"] or match["late_sign"])
        position = numeral.end
        yield numeral


def _in_name(before: str) -> bool:
    prefixes = ("\\times", "\\cdot", "\\approx", "RMB", "USD")
    return bool(_IN_NAME.search(before)) and not before.endswith(prefixes)


def in_words(text: str) -> Iterator[Numeral]:
    """Yield the numbers that are spelled out."""
    position = 0
    while match := _IN_WORDS.search(text, position):
        value = _words_value(match) if len(match[0]) <= MAX_LENGTH else None
        numeral = _read_on(match, value, match.end(), match["sign"])
        position = numeral.end
        yield numeral


def _read_on(match: re.Match[str], value: Exact | None, end: int, minus: str | None) -> Numeral:
    """Take in the words after a number that change its value."""
    text = match.string
    if more := _IN_TWO_UNITS.match(text, end):
        value, end = None, more.end()
    elif value is not None and (more := _AND_PART.match(text, end)):
        taken, part, scale = (more[name] or "" for name in ("taken", "part", "scale"))
        value += Fraction(_WORDS.get(taken.casefold(), 1), _PARTS.get(part.casefold(), 2))
        value, end = value * _SCALES.get(scale.casefold(), 1), more.end()
    percent = bool(match["percent"]) or match["parts"] == "百"
    signed = -value if value and minus else value
    return Numeral(signed, text[match.start() : end], match.start(), end, percent)


def same_number(answer: Numeral, expected: Numeral, tolerance: Exact = 0) -> bool:
    """Whether two numbers are equal, within a relative tolerance.

    25% equals both 25 and 0.25, since references leave the sign out either way.
    """
    if answer.value is None or expected.value is None:
        return False
    if answer.rounded == expected.value or answer.value == expected.rounded:
        return True
    readings: list[Exact] = [answer.value]
    if answer.percent != expected.percent:
        readings.append(Fraction(answer.value, 100) if answer.percent else answer.value * 100)
    if not tolerance:
        return expected.value in readings
    wanted = Fraction(expected.value)
    return any(abs(wanted - reading) <= abs(wanted) * tolerance for reading in readings)


def _decimal(digits: str) -> Exact:
    if digits.isdecimal():
        return int(digits)
    whole, _, places = _NOT_DIGITS.sub("", digits).partition(".")
    return Fraction(int(whole + places), 10 ** len(places)) if places else int(whole)


def _ratio(top: Exact, bottom: Exact, whole: Exact = 0) -> Fraction | None:
    return whole + Fraction(top, bottom) if bottom else None


def _digits_value(match: re.Match[str]) -> Exact | None:
    if match["digits"]:
        value = _decimal(match["digits"])
        if raised := match["tens"] or match["power"]:
            exponent = int(unicodedata.normalize("NFKC", raised.replace("⁻", "-")).strip("{}()"))
            if abs(exponent) > MAX_EXPONENT or not value:
                return None if value else 0
            base = Fraction(10 if match["tens"] else value)
            value = base**exponent * (value if match["tens"] else 1)
        scale = match["scale"] or match["short"]
        return value * _SCALES[scale.lower()] if scale else value
    if match["date_or_time"]:
        return None
    if match["zh"]:
        return _chinese(match["zh"])
    if match["parts"]:
        parts = 1 if match["parts"] == "百" else int(match["parts"])
        return _ratio(_decimal(match["taken"]), parts, int(match["units"] or 0))
    if match["vulgar"]:
        top, bottom = unicodedata.normalize("NFKC", match["vulgar"]).split("⁄")
    else:
        top, bottom = match["top"] or match["over"], match["bottom"] or match["under"]
    return _ratio(_decimal(top), _decimal(bottom), int(match["whole"] or 0))


def _words_value(match: re.Match[str]) -> Exact | None:
    if match["half"]:
        return Fraction(1, 2)
    if match["zh"]:
        parts = 1 if match["parts"] in (None, "百") else _chinese(match["parts"])
        return _ratio(_chinese(match["zh"]), parts, _chinese(match["units"] or ""))
    total = group = 0
    for word in re.split("[ -]", match["words"].casefold()):
        if word == "hundred":
            group *= 100
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        else:
            group += _WORDS.get(word, 0)
    if match["places"]:
        places = "".join(str(_WORDS[word]) for word in match["places"].casefold().split())
        scale = _SCALES.get((match["scale"] or "").strip().casefold(), 1)
        return _decimal(f"{total + group}.{places}") * scale
    return Fraction(total + group, _PARTS.get((match["part"] or "").casefold(), 1))


def _chinese(text: str) -> Exact:
    """Read 三万五千, 3万5, 1.2亿 or 三点一四."""
    spelled = "".join(str(_ZH_DIGITS.get(character, character)) for character in text)
    pieces = _ZH_PIECE.findall(spelled.replace("点", "."))
    terms: list[Exact] = []
    unit = 1
    for position, piece in enumerate(pieces):
        if piece in _ZH_UNITS:
            unit = _ZH_UNITS[piece]
            # A unit multiplies all the smaller terms before it: 三千五百万.
            smaller: list[Exact] = []
            while terms and (not smaller or terms[-1] < unit):
                smaller.append(terms.pop())
            terms.append((sum(smaller) if smaller else 1) * unit)
        elif piece[-1].isdecimal():
            # A last digit straight after a unit takes the next unit down: 一百五 is 150.
            clipped = position == len(pieces) - 1 and len(piece) == 1 and unit > 1
            terms.append(_decimal(piece) * (unit // 10 if clipped else 1))
    return sum(terms)
