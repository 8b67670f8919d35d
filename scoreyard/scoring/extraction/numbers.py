"""Decides which of a reply's numbers is its answer."""

import re
from functools import partial

from scoreyard.scoring.extraction.numerals import MAX_LENGTH, Numeral, in_digits
from scoreyard.scoring.extraction.sentences import (
    DIGIT,
    EQUALS,
    NO_NUMBER,
    alternatives,
    asserted,
    last_bold,
    numerals_in,
    with_rounding,
)
from scoreyard.scoring.extraction.statements import (
    CONCLUDING,
    REFUSAL,
    TAIL,
    Statement,
    corrected,
    last_stated,
    narrow,
    sentence_end,
    sentence_start,
)

MAX_SENTENCES = 8

_PLAIN = re.compile(rf"\s*(-?[0-9]{{1,{MAX_LENGTH}}})\**\.?\**\s*")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathbf|mathrm|mbox) ?\{([^{}]*)\}")
_OPENING = re.compile(r"(?:[\s*_`:：\"“>]|\$\$|\\\[|- (?=\D)|\\displaystyle)*+")
_LEAD_IN = re.compile(
    r"(?:[\s*_`$\"'(（\[【{~≈=+]|\\[($]|\\approx|[a-z] ?=|about|approximately|around|roughly"
    r"|exactly|equal to|only|usd|rmb|大?约为?|人民币)*+",
    re.IGNORECASE,
)
_LIST_MARK = re.compile(r"\d\d?(?:[.)] |、|\.(?=[^\x00-\x7f])) *[^\s]")
_CALCULATION = re.compile(
    r"[ )]*(?:[^\W\d]{1,12} ?){0,2}?(?:=|≈|\\approx"
    r"|(?:[-+*/×÷x^加减乘除]|\\times|\\cdot|\\div|times|plus|minus|divided by)[ (以上去\\$]*\d)"
)
_ALGEBRA = re.compile(
    r"(?<![a-z/])[a-ln-z]\s*[-+^/]\s*\d(?!\})|\d[xyni]\b|[-+]\s*[a-z]\b|\\(?:sqrt|pi|log|sin|cos)"
)
_CLAUSE_END = re.compile(r", |，| (?:because|since|which|as)\b")
_LEADS_ON = ("that ", "not ", "between ", "either ")
_ALONE = re.compile(r"[ *_`$]*+(?:[a-zA-Z]{1,12}|[\u4e00-\u9fff]{1,2})?[ *_`$]*+(?=[.。!\r\n]|$)")
_REASON = re.compile(r"[*$]*(?:(?: [a-z]+)?[*$]*,? (?:because|since)\b|\w{0,2}[，。]因为)")
_REMARK = re.compile(
    r"[\n.。(（][ *#_(（]{0,6}+(?:(?:Note|Check|Double-check|Verification|To (?:check|verify)"
    r"|Explanation|Confidence|Source|P\.S\.|注意?|备注|验算|检验|验证|解析|解释)[*_ ]{0,3}[:：]"
    r"|(?<=[(（])(?:Assuming|假设)|Let me know|I hope|Hope this|Feel free|希望)\s*+"
    r"(?s:.*?)(?=\n\n|\b(?:So|Therefore|Thus|Hence)\b|(?<=[\n。])(?:所以|因此)|\Z)"
)
_RESULT = re.compile(
    r"[Rr]esult(?: is|:)|结果(?:[是为]|[:：])|(?P<after>is the (?:final |correct )?answer)"
)
_STEP_LABEL = re.compile(r"(?:第 ?\d+ ?步|步骤 ?\d+|Step \d+)(?=\**[:：])")
# A full-width comma after a digit ends a clause, unless too little follows to make another.
# Not among the numerals' separators, since to `math` 120，150 is a list.
_WIDE_THOUSANDS = re.compile(
    r"，(?<=[0-9]，)(?=[0-9]{3}(?:，[0-9]{3}){0,4}(?:\.[0-9]++)?[ *$}]*+"
    r"(?:元，|[\u4e00-\u9fff]{0,2}\**+(?:[。.！!\n]|$)))"
)
_UP_TO_DIGIT = re.compile(r".*[0-9¼-¾⅐-⅞]", re.DOTALL)


def read_number(text: str) -> Numeral:
    """Return the reply's answer. Its value is None if the reply gives no single number."""
    # Most references are a bare integer, or end with one after GSM8K's mark.
    if plain := _PLAIN.fullmatch(text.rpartition("\n#### ")[2]):
        return Numeral(int(plain[1]), plain[1])
    text = _WIDE_THOUSANDS.sub(",", narrow(text))
    read = partial(_stated, text)
    return (
        last_stated(text, read)
        or _opening_answer(text)
        or last_stated(text, read, supposed=True)
        or _conclusion(text)
        or NO_NUMBER
    )


def _unwrapped(text: str) -> str:
    return _LATEX_TEXT.sub(r"\1", text) if "\\" in text else text


def _stated(reply: str, statement: Statement) -> Numeral | None:
    if plain := _PLAIN.fullmatch(statement.text):
        return Numeral(int(plain[1]), plain[1])
    if not statement.cue:
        return _enclosed(statement.text[-TAIL:])
    cue, text = statement.cue, _OPENING.sub("", _unwrapped(statement.text), count=1)
    sentence = text[: min(sentence_end(text), MAX_LENGTH)]
    if not (numerals := numerals_in(sentence)):
        return None
    first = numerals[0]
    direct = _LEAD_IN.fullmatch(sentence, 0, first.start)
    if _LIST_MARK.match(text) and "\n" in cue + statement.text[:4] and text.startswith("1"):
        return None
    calculates = direct and _CALCULATION.match(sentence, first.end)
    # After 答： comes a whole sentence, which may start with any of its numbers.
    if direct and (len(numerals) == 1 or not (calculates or cue in ("答：", "答:"))):
        hedged = len(numerals) > 1 and alternatives(sentence, *numerals[:2])
        return NO_NUMBER if hedged else with_rounding(first, numerals[1:2])
    # An "Answer:" before any number, with more numbers to come, only heads the working.
    labels = cue[-1] in ":：\n"
    if labels and not DIGIT.search(reply, 0, statement.start) and DIGIT.search(text, len(sentence)):
        return None
    if calculates and (equals := EQUALS.search(sentence)):
        clause_end = _CLAUSE_END.search(sentence, equals.end())
        return asserted(sentence[: clause_end.start()] if clause_end else sentence)
    leads_on = direct or labels or sentence.startswith(_LEADS_ON) or "答案" in cue
    return asserted(sentence) if leads_on else None


def _enclosed(text: str) -> Numeral:
    """Read the number in a box or tag. If it holds no single number, the reply has none."""
    result = _LATEX_TEXT.sub(r" \1", text).rpartition("=")[2].strip()
    result = "-" + result[1:].lstrip() if result.startswith("-") else result
    numerals = numerals_in(result)
    if not numerals or _ALGEBRA.search(_LATEX_TEXT.sub("", text).rpartition("=")[2]):
        return NO_NUMBER
    if len(numerals) > 1 and alternatives(result, *numerals[:2]):
        return NO_NUMBER
    return with_rounding(asserted(result) or NO_NUMBER, numerals_in(text))


def _opening_answer(text: str) -> Numeral | None:
    """A reply may give the number on its own, and explain afterwards."""
    text = text.lstrip()
    first = next(in_digits(text[:MAX_LENGTH]), None) if DIGIT.search(text, 0, 6) else None
    if not first or not _LEAD_IN.fullmatch(text, 0, first.start):
        return None
    if not _REASON.match(text, first.end):
        alone = _ALONE.match(text, first.end)
        if not alone or (text.startswith("1") and _LIST_MARK.match(text)):
            return None
        last_line = text[alone.end() :].rstrip().rpartition("\n")[2][-TAIL:]
        if (CONCLUDING.search(last_line) or len(last_line) < 8) and DIGIT.search(last_line):
            return None
    opening = Statement(first.text, 0, first.end)
    return corrected(text, opening, partial(_stated, text))


def _conclusion(text: str) -> Numeral | None:
    """With no stated answer, the last sentence that holds a number gives it."""
    text = _STEP_LABEL.sub("Step", _unwrapped(text[-TAIL:]))
    if (remark := _REMARK.search(text)) and DIGIT.search(text, 0, remark.start()):
        text = _REMARK.sub("\n", text)
    if marked := last_bold(text) or _result(text):
        return marked
    end = len(text)
    for _ in range(MAX_SENTENCES):
        if not (up_to_digit := _UP_TO_DIGIT.match(text, 0, end)):
            break
        end = sentence_start(text, up_to_digit.end())
        if REFUSAL.search(text, end):
            return None
        if chosen := asserted(text[end : sentence_end(text, up_to_digit.end())]):
            return chosen
    closing = text.rstrip("\n .。!！")
    return asserted(closing[sentence_start(closing, len(closing)) :])


def _result(text: str) -> Numeral | None:
    """A "result" may be a step on the way, so it counts only where the working ends."""
    if not any(word in text for word in ("esult", "结果", " answer")):
        return None
    for cue in list(_RESULT.finditer(text))[-1:]:
        end = sentence_end(text, cue.end())
        if EQUALS.search(text, cue.end()) or CONCLUDING.search(text, end):
            break
        if cue["after"]:
            return asserted(text[sentence_start(text, cue.start()) : cue.start()])
        return _stated(text, Statement(text[cue.end() : end], *cue.span(), "result is"))
    return None
