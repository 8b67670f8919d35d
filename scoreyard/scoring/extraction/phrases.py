"""Reads a stated answer that is free text, such as a name or a list of words."""

import re
import unicodedata

from scoreyard.scoring.extraction.statements import Statement, last_stated

_COMMON_WIDE_MARKS = list(zip("，：；？！（）", ",:;?!()", strict=True))
_BEFORE_POWER = re.compile(r"(?<=\d)(?=[⁻⁰¹²³⁴-⁹])")
_WRAPPED = re.compile(
    r"""\*{1,3}([^*]+)\*{1,3}|__(.+)__|`+([^`]+)`+|"([^"]+)"|'([^']+)'|“([^“”]+)”|「([^「」]+)」"""
    r"|\$+([^$]+)\$+|\\\((.+)\\\)|\\(?:text|textbf|mathrm|mathbf)\{([^{}]+)\}",
    re.DOTALL,
)
_OPENING = re.compile(r"(?:[*_]{2}(?=\s|$))?\s*")
_EMPHASISED = re.compile(
    r"""\*\*[^*\n]+\*\*(?! ?(?:,|and|or)? ?\*\*)|"[^"\n]+"(?=\s*[,}]\s*(?:"\w+":|$))"""
)
# A full stop after an initial or a title doesn't end the answer.
_END = re.compile(
    r"[\n。]|(?<!\b[A-Z])(?<!\b(?:St|Mr|Dr|Ms|Mt|Jr|vs))(?<!\bMrs)[.!]\**(?= +[A-Z(])"
    r"|, (?:because|since|as|which)\b| because (?:it|the|they|this|of)\b|，(?:因为|理由|原因)"
)
REMARK = re.compile(
    r"(?:not|correct|right|based on|helpful|unclear|as follows)\b|let(?:'s| us| me) |不是|如下",
    re.IGNORECASE,
)
_LABELLED = re.compile(r"\(([A-Za-z])\)(?!.*\([A-Za-z]\)).*|([A-Z])(?:[).](?: .*)?)?")


def normalised(text: str, ignore_case: bool = True) -> str:
    """Remove what a reader wouldn't call a difference: outer space, Unicode form and case."""
    if not text.isascii():
        # Without these marks Chinese is in normal form already, which is ten times quicker to see.
        for wide, plain in _COMMON_WIDE_MARKS:
            text = text.replace(wide, plain)
        if not unicodedata.is_normalized("NFKC", text):
            text = unicodedata.normalize("NFKC", _BEFORE_POWER.sub("^", text))  # 10² is not 102.
        text = text.strip("\ufeff\u200b")
    text = text.strip().replace("\r\n", "\n")
    return text.casefold() if ignore_case else text


def bare(text: str) -> str:
    """Remove the final full stop, and the emphasis or quotes around the whole text."""
    for _ in range(4):
        text = text.strip()
        text = text.rstrip(".。").rstrip() or text
        if not (wrapped := _WRAPPED.fullmatch(text)):
            break
        text = wrapped[wrapped.lastindex or 0]
    return text


def read_phrase(statement: Statement) -> str | None:
    """Return the answer in a statement, without its markup or the explanation after it."""
    text = statement.text
    if statement.cue:
        text = _OPENING.sub("", text, count=1)
        if emphasised := _EMPHASISED.match(text):
            text = emphasised[0]
        elif end := _END.search(text):
            text = text[: end.start()]
        if text.count("**") == 1:  # The emphasis began before the cue.
            text = text.replace("**", "")
    return bare(text) or None


def _unless_remark(statement: Statement) -> str | None:
    """Pass over "the answer is correct" while another statement may still be found."""
    phrase = read_phrase(statement)
    remark = phrase and REMARK.match(phrase) and statement.cue[-1:] not in ("", ":", "：")
    return None if remark else phrase


def stated_answer(text: str) -> str:
    """Return the last stated answer. A reply that states none is its own answer."""
    return (
        last_stated(text, _unless_remark)
        or last_stated(text, read_phrase, supposed=True)
        or bare(text)
    )


def as_label(answer: str) -> str:
    """Write `B` and `(B) Paris` as `(B)`."""
    labelled = _LABELLED.fullmatch(answer)
    return f"({labelled[1] or labelled[2]})" if labelled else answer
