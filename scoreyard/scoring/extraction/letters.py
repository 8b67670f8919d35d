"""Reads a list of option letters, such as `(B)`, `A、C` or `option A and option D`."""

import re
from typing import NamedTuple

Chosen = frozenset[str]
"""The labels of the options chosen. Empty where a reply hedges or names no real option."""

LABELLED_LINE = re.compile(
    r"^[-*• \t]*+[(（]?([A-Z])\**(?:[.):：、．）]|项|选项)(.*)", re.MULTILINE
)
ENDORSED = re.compile(
    r"[* ]*(?:(?:is|are|must be|would be)"
    r" (?:(?:both|all|also|therefore|clearly|indeed) )?\**(?:correct|right|best"
    r"|my (?:final )?answer"
    r"|the (?:only )?(?:correct|right|best|answer|most (?:likely|appropriate|accurate)))\b"
    r"(?! (?:only|if|when)\b)|(?:fits|matches) best|best (?:fits|matches|describes|explains)"
    r"|the (?:correct|right|best) (?:answer|choice|option)(?=[.!]|$)"
    r"|[,，]?(?:的?(?:说法|表述))?[都均也才]?[是为]?"
    r"(?:正确(?![吗性])|对的|对(?=[，。；,.]|$)|最?符合题意|当选|最佳|最合适|最恰当))"
)
REJECTED = re.compile(
    r"[* ]*(?:(?:is|are|seems|would be|can be) (?:\w+ )?"
    r"(?:not|wrong|incorrect|false|ruled out|eliminated)|(?:is|are|does|can)n?['’]t|does not|cannot"
    r"|[^\n。，,.．、]{0,4}(?:错|不对|不正确|不符|不选|排除|有误))"
)

_DENIAL = re.compile(
    r"(?:\b(?:not|never|neither|nor|rules? out|eliminates?|rather than|instead of|except|unlike)"
    r"|n['’]t|不[是选]?|不能选|不应选|并非|而非|排除|除了)"
    r"""(?: (?:be|choose|pick|select|think|it's|it is|the|an?))*[ *"']*$""",
    re.IGNORECASE,
)
_MARKS = r"""(?:[*_`$"'“”‘’(（\[【{<「 \t]|\\[(\[]|\\(?:text|textbf|mathbf|mathrm|boxed)\b)*+"""
_LETTERS = re.compile(
    rf"{_MARKS}(?P<noun>(?i:(?:the )?(?:option|choice|letter|answer)s?\b)|选项|选择?|第|)[:：]?"
    rf"{_MARKS}(?P<letters>[A-Za-z]++)(?![0-9]|['’][a-z]|\.[A-Za-z]\.|-[a-z]"
    r"|\+\+|语言|超|股)"
    r"""(?P<closing>(?:[*_`$"'“”‘’)）\]】}>」]|\\[)\]])*+(?: ?(?:选项|[两三]?项))?)"""
)
_JOINT = re.compile(
    r"(?P<either>,? ?(?:or(?: maybe| possibly| perhaps)?\b|或者?是?|还是))"
    r"|(?P<comma>,? and\b| ?[,，;；])| ?[&+/]|[和与及跟、]|以及| +(?=[(（]?[A-Z]\b)|(?<=[)）])"
)
_NEXT_WORD = re.compile(r" +([A-Za-z]+)")
# Before these, a lone "A" or "I" is a letter. Before other words it is the article or the pronoun.
_AFTER_LETTER = re.compile(
    r"because|since|as|and|or|but|is|are|seems|which|for|due|based|given|in|with|here|only|fits"
)
_NEW_CLAUSE = re.compile(
    r" +(?!(?:because|since|as|only|respectively)\b)[a-z]|(?!因为)[\u4e00-\u9fff]"
)


class Letters(NamedTuple):
    """A run of option letters in a reply, and the position where it ends."""

    chosen: Chosen
    end: int
    marked: bool
    """Whether brackets or the word "option" show that it is a label."""


def is_denied(text: str, start: int, end: int) -> bool:
    """Whether the words around this span rule it out: "not B", "B is wrong"."""
    return bool(_DENIAL.search(text, max(0, start - 30), start) or REJECTED.match(text, end))


def read_letters(text: str, position: int, valid: str) -> Letters | None:
    """Read the letters that start here, if any do."""
    groups: list[str] = []
    first_clause: tuple[int, int] | None = None
    end, hedged, marked = position, False, False
    joint = None
    while valid and len(groups) < len(valid) and (token := _LETTERS.match(text, position)):
        letters = _as_letters(token, text, valid)
        if not letters or (groups and not set(letters) <= set(valid)):
            break
        if joint:
            hedged = hedged or bool(joint["either"])
            if joint["comma"] and not first_clause:
                first_clause = len(groups), end
        groups.append(letters)
        marked = marked or bool(token["noun"] or token["closing"].strip("*_'\""))
        end = token.end()
        if not (joint := _JOINT.match(text, end)):
            break
        position = joint.end()
    if not groups:
        return None
    if first_clause and not hedged and _starts_clause(text, end, first_clause[1]):
        groups, end = groups[: first_clause[0]], first_clause[1]
    chosen = frozenset("".join(groups))
    return Letters(chosen if not hedged and chosen <= set(valid) else frozenset(), end, marked)


def _starts_clause(text: str, end: int, first_joint: int) -> bool:
    """Tell "B, A is wrong" from "A, B are correct"."""
    if text.startswith(" is ", end):
        return True
    plural_subject = text.startswith(" and", first_joint) and text.startswith(" are ", end)
    return bool(_NEW_CLAUSE.match(text, end)) and not (plural_subject or ENDORSED.match(text, end))


def _as_letters(token: re.Match[str], text: str, valid: str) -> str | None:
    """Return the token in capitals, unless it is a word."""
    written = token["letters"]
    letters = written.upper()
    following = None if token["closing"] or token["noun"] else _NEXT_WORD.match(text, token.end())
    if len(written) > 1:
        in_order = list(letters) == sorted(set(letters))
        # With more options, letters in any order would spell words.
        shuffled = written.isupper() and len(set(letters)) == len(letters) and len(valid) <= 5
        plain = written.isupper() or (written.islower() and not following)
        return letters if plain and (in_order or shuffled) and set(letters) <= set(valid) else None
    if following and (letters in "AI" or written.islower()):
        is_word = following[1].islower() or written != "A"
        if is_word and not _AFTER_LETTER.fullmatch(following[1]):
            return None
    return letters if letters in valid or written.isupper() else None
