"""Reads a reply's mathematical answer as LaTeX."""

import re

from scoreyard.scoring.extraction.numbers import read_number
from scoreyard.scoring.extraction.numerals import Numeral, in_digits, in_words
from scoreyard.scoring.extraction.phrases import REMARK, bare
from scoreyard.scoring.extraction.sentences import is_negated
from scoreyard.scoring.extraction.statements import (
    REFUSAL,
    TAIL,
    Statement,
    last_stated,
    narrow,
    sentence_end,
    sentence_start,
)

_DELIMITED = re.compile(
    r"\$\$([^$]{1,1000})\$\$|(?<!\\)\$(?!\d[\d,.]* [a-z]{3})((?:[^$\n\\]|\\.){1,1000}+)\$(?!\d)"
    r"|\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]",
    re.DOTALL,
)
_OPENING = re.compile(r"(?:[\s:：]|\*\*)*+")
_JOINT = re.compile(r"\s*(?:,? ?(?:and|or)|[,，、和或])\s*")
_FUNCTIONS = "sqrt|pi|sin|cos|tan|cot|sec|csc|log|ln|exp"
_PROSE = re.compile(
    rf"(?<![\\A-Za-z{{])(?!(?:{_FUNCTIONS}|and|or|inf|infinity)\b)"
    r"(?:[A-Za-z]{4,}|(?:is|the|we|so|it|of|to|in|as|not|has|are|was|you|can|get|for|cm|kg|km)\b)"
    r"|(?![或和]|倍?根号|(?<=根)号)[\u4e00-\u9fff，]"
)
_IN_BRACES = re.compile(r"\\(?:text\w*|mathrm|mbox|begin|end|operatorname) ?\{[^{}]*\}")
_SYMBOLIC = re.compile(r"[\\^√π=<>]|sqrt|\bpi\b|根号|\d[a-z]\b|\d\s*[,/]\s*-?\d+\s*[)\]]")
_ASSIGNED = re.compile(r"^[a-zA-Z] ?= ?")
_SCALE = re.compile(r" ?\\text\{ ?(thousand|[mb]illion|万|亿)\}")
_SPACING = re.compile(r"\\(?:left|right|displaystyle)(?![a-z])|(?<!\\)\\[!,;: ]|\s+")
_PLAIN_TO_LATEX = [
    (re.compile(pattern), latex)
    for pattern, latex in [
        (
            r"(?:(?<!\\)sqrt|√|倍?根号) ?(?:\(([^()]*)\)|\{([^{}]*)\}|(\d+|[a-z]))",
            r"\\sqrt{\1\2\3}",
        ),
        (r"π|(?<![\\a-zA-Z])pi\b", r"\\pi "),
        (r"∞|(?<![\\a-z])inf(?:inity)?\b", r"\\infty "),
        (r"(?<![\\a-z])(sin|cos|tan|log|ln)\b", r"\\\1"),
        (r"\*\*", "^"),
        (r"\^\(([^()]*)\)|\^(-\d+|\d\d+(?![\d.]))", r"^{\1\2}"),
        ("²", "^2"),
        ("³", "^3"),
        ("°", r"^\\circ"),
        ("[×·]", r"\\times "),
        ("≤|<=", r"\\le "),
        ("≥|>=", r"\\ge "),
        ("±", r"\\pm "),
        ("∪", r"\\cup "),
        ("（", "("),
        ("）", ")"),
        (r"[，、或和]|(?<![{ ]),? +(?:and|or) +(?!\})", ", "),
    ]
]


def read_formula(text: str) -> str | None:
    """Return the stated answer, else a text that is all mathematics, else its last formula."""
    text = narrow(text).strip()
    return (
        last_stated(text, _stated)
        or last_stated(text, _stated, supposed=True)
        or _whole(text)
        or _closing(text[-TAIL:])
    )


def read_reference(text: str) -> str:
    """Return the answer in a reference: a worked solution, a formula or a single word."""
    return read_formula(text) or text.strip()


def as_latex(formula: str) -> str:
    """Rewrite plain-text mathematics, such as sqrt(2) and π, as LaTeX."""
    for pattern, latex in _PLAIN_TO_LATEX:
        formula = pattern.sub(latex, formula)
    return formula


def tidy(formula: str) -> str:
    """Remove what changes only how a formula is typeset."""
    spaced = re.sub(r"(?<=\d) +(?=\d)", "~", bare(formula))
    return _SPACING.sub("", spaced).replace("\\dfrac", "\\frac").replace("\\tfrac", "\\frac")


def as_number(formula: str) -> Numeral | None:
    """Return the number if the formula is nothing more."""
    formula = _SCALE.sub(r" \1", _ASSIGNED.sub("", formula))
    numeral = next(in_digits(formula), None) or next(in_words(formula), None)
    return numeral if numeral and numeral.value is not None and numeral.text == formula else None


def _prose(text: str) -> re.Match[str] | None:
    return _PROSE.search(_IN_BRACES.sub(lambda words: "_" * len(words[0]), text))


def _inside(delimited: re.Match[str]) -> str:
    return delimited[delimited.lastindex or 0].strip().rstrip(".,")


def _delimited_list(text: str, position: int) -> tuple[str, int]:
    """Read "$2$ and $3$" as one answer. Return it, and where it ends."""
    parts, end = [], position
    while delimited := _DELIMITED.match(text, position):
        parts.append(_inside(delimited))
        end = delimited.end()
        if not (joint := _JOINT.match(text, end)):
            break
        position = joint.end()
    return ", ".join(parts), end


def _stated(statement: Statement) -> str | None:
    if not statement.cue:
        return _whole(statement.text) or statement.text[-TAIL:]
    text = _OPENING.sub("", statement.text, count=1)
    if formula := _delimited_list(text, 0)[0]:
        return formula
    sentence = bare(text[: sentence_end(text)].removesuffix("**"))
    if not (prose := _prose(sentence)):
        return sentence.strip("$") or None
    opening = sentence[: prose.start()].strip(" ,(（*")
    if _SYMBOLIC.search(opening) and statement.cue not in ("答：", "答:"):
        return opening
    if sentence.isalpha() and sentence.isascii() and not REMARK.match(sentence):
        return sentence
    if opening and (number := read_number(f"The answer is {sentence}")).value is not None:
        return number.text
    return _closing(sentence) if opening or statement.cue[-1] in ":：是为" else None


def _whole(text: str) -> str | None:
    formula, end = _delimited_list(text, 0)
    if formula and not text[end:].strip(" .。"):
        return formula
    plain = len(text) <= TAIL and "\n" not in text.replace("\\\\\n", "") and not _prose(text)
    return bare(text).replace("\\$", "").replace("$", "") if plain else None


def _closing(text: str) -> str | None:
    """Return the last formula, or the concluding number if one comes after it."""
    formulas = list(_DELIMITED.finditer(text))
    after = text[formulas[-1].end() :] if formulas else text
    if REFUSAL.search(after):
        return None
    if formulas and not re.search(r"\d", after):
        first = len(formulas) - 1
        while first and _JOINT.fullmatch(text, formulas[first - 1].end(), formulas[first].start()):
            first -= 1
        negated = is_negated(text, formulas[first].start())
        return None if negated else ", ".join(map(_inside, formulas[first:]))
    last = after.rstrip(" \n.。*")
    pieces = _PROSE.split(last[sentence_start(last, len(last)) :])
    piece = next((piece for piece in reversed(pieces) if re.search(r"[\dπ]", piece)), "")
    if _SYMBOLIC.search(piece):
        return piece.strip(" ,:：*")
    number = read_number(after)
    return None if number.value is None else number.text
