"""Finds the option that a reply means when it never says "the answer is"."""

import re
from typing import NamedTuple

from scoreyard.scoring.extraction.letters import (
    ENDORSED,
    LABELLED_LINE,
    Chosen,
    is_denied,
    read_letters,
)
from scoreyard.scoring.extraction.options import Options
from scoreyard.scoring.extraction.statements import (
    CONCLUDING,
    REFUSAL,
    sentence_end,
    sentence_start,
)

WRONG = re.compile(r"\b(?:incorrect|wrong)\b|错误|不正确", re.IGNORECASE)
CLOSED = re.compile(r"[* ]*(?:[.,;!。，；！\n(（吧了]|$|because|since)")
CANDIDATE = re.compile(
    r"(?<![A-Za-z0-9°])(?:(?i:options?|choices?) |选项)?[(（]?[A-Z]++(?![a-z0-9])"
)

_RIGHT = re.compile(r"(?<!not )\bcorrect\b|(?<!不)正确|[✓✔✅]", re.IGNORECASE)
_OPTION_TEXT = re.compile(r"[.:：]? ?[^\n.。,，]{0,60}?(?= (?:is|are) )")
_POINTING = re.compile(
    r"(?:(?:\b(?:it['’]s|is|be|but|think|say|guess|to|with|choose|pick|select|leaves|leaving|so"
    r"|seems|therefore|hence|thus|probably|definitely)"
    r"|[是为选剩]|剩下|所以|因此)[,，:：]?[ *]*|\*\*)$",
    re.IGNORECASE,
)
_DOUBT = re.compile(r"\b(?:if|whether|either|unless)\b|如果|假如|是否|[?？]", re.IGNORECASE)


class Mention(NamedTuple):
    """A place where a reply names option letters, and how strongly it points to them."""

    chosen: Chosen
    marked: bool
    pointed: bool
    """As in "it must be B"."""
    endorsed: bool
    """As in "B is correct"."""
    concluding: bool
    closing: bool
    """Whether it is in the last sentence."""


def mentions(text: str, valid: str) -> list[Mention]:
    """Return each list of letters that isn't denied or doubted."""
    found = []
    last_sentence = _last_sentence_start(text)
    listing = len(LABELLED_LINE.findall(text)) > 1
    position = 0
    while candidate := CANDIDATE.search(text, position):
        start = candidate.start()
        letters = read_letters(text, start, valid)
        position = end = max(candidate.end(), letters.end if letters else 0)
        if not letters or not letters.chosen or is_denied(text, start, end):
            continue
        # Naming every option only lists them.
        if len(letters.chosen) == len(valid) and not ENDORSED.match(text, end):
            continue
        opening = sentence_start(text, start)
        sentence = text[opening : min(sentence_end(text, end) + 1, end + 200)]
        if _DOUBT.search(sentence) or REFUSAL.search(sentence):
            continue
        label = listing and not text[opening:start].strip("-*• ")
        own_text = _OPTION_TEXT.match(text, end) if text[end - 1] in ")）" else None
        pointed = _POINTING.search(text, max(0, start - 16), start) and not label
        mention = Mention(
            letters.chosen,
            marked=letters.marked and not label,
            pointed=bool(pointed and (CLOSED.match(text, end) or text[end - 1] in ")）")),
            endorsed=bool(ENDORSED.match(text, own_text.end() if own_text else end)),
            concluding=bool(CONCLUDING.search(text, opening, start)),
            closing=start >= last_sentence or len(text) - sentence_end(text, end) < 4,
        )
        found.append(mention)
    return found


def _last_sentence_start(text: str) -> int:
    return sentence_start(text, len(text.rstrip(" \n.。!*")))


def concluded(found: list[Mention]) -> Chosen | None:
    """Return the options of a closing sentence such as "so it is B"."""
    last = found[-1] if found else None
    return last.chosen if last and last.concluding and last.pointed else None


def endorsed(text: str, found: list[Mention], valid: str) -> Chosen:
    """Gather the options that are called correct."""
    chosen = {letter for mention in found if mention.endorsed for letter in mention.chosen}
    lines = [line for line in LABELLED_LINE.finditer(text) if line[1] in valid]
    if not chosen and len(lines) > 1:
        chosen = {line[1] for line in lines if _RIGHT.search(line[2]) and not WRONG.search(line[2])}
    return frozenset(chosen)


def singled_out(text: str, found: list[Mention], options: Options) -> Chosen | None:
    """Return the only option that the text, or its last sentence, points at or names."""
    found = [mention for mention in found if mention.marked or mention.pointed]
    if len({mention.chosen for mention in found}) == 1:
        return found[0].chosen
    if found:
        closing = {mention.chosen for mention in found if mention.closing}
        decided = len(closing) == 1 and (found[-1].pointed or found[-1].concluding)
        return closing.pop() if decided else None
    last = text[_last_sentence_start(text) :]
    if LABELLED_LINE.match(text.rpartition("\n")[2]) or _DOUBT.search(last) or REFUSAL.search(text):
        return None
    # An answer may also come first, if no other option is named after it.
    first = options.named_in(text[: sentence_end(text)])
    if first and not CONCLUDING.search(last):
        return first if first in (options.named_in(text), options.named_in(last)) else None
    return options.named_in(last)
