"""Decides which of a reply's claims is the judge's own, final verdict."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto

from scoreyard.scoring.judging import cues
from scoreyard.scoring.judging.claims import Claim, Form, Verdict

# A judge that states more verdicts than this is looping, and none of them can be trusted.
_MOST_CLAIMS = 200
_CONTEXT = 160


class ClaimPriority(IntEnum):
    """How strongly a claim's place and wording mark it as the verdict. The highest wins."""

    ASPECT = auto()
    """Clarity score: 4"""
    REMARK = auto()
    CONCLUSION = auto()
    """A remark after "therefore"."""
    ALONE = auto()
    STATED = auto()
    FINAL = auto()


def own_verdict(text: str, claims: list[Claim], candidates: Sequence[str]) -> Verdict | None:
    """Return the judge's own verdict among the claims, or None if that is ambiguous.

    `candidates` are the texts that were judged. A verdict copied from them doesn't count.
    """
    if len(claims) > _MOST_CLAIMS:
        return None
    if len(claims) == 1 and claims[0].form is Form.MARKED and _is_all_of(text, claims[0]):
        return claims[0].verdict
    quotations = [match.span() for match in cues.QUOTATION.finditer(text)]
    own: list[tuple[ClaimPriority, Claim]] = []
    doubtful: list[tuple[ClaimPriority, Claim]] = []
    for claim in claims:
        rank = _rank(text, claim)
        quotation = _quotation_around(claim, quotations)
        if rank is None or (quotation and not _quotes_the_format(text, claim, *quotation)):
            continue
        source = next((each for each in candidates if _occurs_in(each, text, claim)), None)
        if source is None:
            own.append((rank, claim))
        elif not quotation and _may_be_coincidence(text, claim, source):
            doubtful.append((rank, claim))
    if doubtful and not any(rank >= ClaimPriority.STATED for rank, _ in own):
        # The candidate wrote the same verdict, so it stands only if nothing speaks against it.
        return _agreed(claim for rank, claim in own + doubtful if rank > ClaimPriority.ASPECT)
    return _strongest(text, own) if own else None


def _is_all_of(text: str, claim: Claim) -> bool:
    return (claim.start, claim.end) == (0, len(text))


def _agreed(claims: Iterable[Claim]) -> Verdict | None:
    verdicts = {claim.verdict for claim in claims}
    return verdicts.pop() if len(verdicts) == 1 else None


def _strongest(text: str, ranked: list[tuple[ClaimPriority, Claim]]) -> Verdict | None:
    best = max(rank for rank, _ in ranked)
    strongest = [claim for rank, claim in ranked if rank == best]
    if best < ClaimPriority.STATED:
        return _agreed(strongest)
    last = strongest[-1]
    # One verdict line after a "final" verdict corrects it; several are its breakdown.
    later = [
        claim for rank, claim in ranked if rank == ClaimPriority.STATED and claim.start > last.start
    ]
    corrected = len(later) == 1 and not _line_before(text, later[0]).strip(cues.DECORATION)
    return (later[0] if corrected else last).verdict


def _line_before(text: str, claim: Claim) -> str:
    return text[max(0, claim.start - 4 * _CONTEXT) : claim.start].rpartition("\n")[2]


def _lead(text: str, claim: Claim) -> str:
    """The part of the claim's sentence that comes before it."""
    return cues.SENTENCE_END.split(text[max(0, claim.start - _CONTEXT) : claim.start])[-1]


def _introduction(text: str, claim: Claim) -> str:
    """The sentence on an earlier line that leads up to the claim with a colon, if there is one."""
    start = claim.start - len(_lead(text, claim))
    before = text[max(0, start - _CONTEXT) : start]
    before = re.sub(r"```[a-z]*", "", before).rstrip(cues.DECORATION)
    return cues.SENTENCE_END.split(before)[-1] if before.endswith(":") else ""


def _rank(text: str, claim: Claim) -> ClaimPriority | None:
    """Return how much the claim's place and wording count, or None if it isn't asserted."""
    lead = _lead(text, claim)
    opens = not lead.strip(cues.DECORATION)
    thought = cues.TURN.split(_introduction(text, claim) if opens else lead)[-1]
    clause = cues.CLAUSE_END.split(thought)[-1]
    if (
        cues.SUPPOSED.search(thought)
        or cues.REPORTED.search(clause)
        or cues.DEFINED.match(text, claim.end)
    ):
        return None
    if claim.form is Form.BARE:
        return ClaimPriority.ALONE
    if cues.SOMEONE_ELSES.search(lead) and claim.form is not Form.MARKED:
        return None
    final = _is_final(text, claim, clause)
    closes = not text[claim.end : claim.end + 4].partition("\n")[0].strip(" .。")
    if claim.form is Form.SENTENCE:
        if _is_hedged(text, claim, clause):
            return None
        if final and closes and "overall" not in clause:
            return ClaimPriority.STATED
        return ClaimPriority.CONCLUSION if cues.CONCLUDING.search(lead) else ClaimPriority.REMARK
    if claim.form is Form.WEAKLY_KEYED:
        return (
            ClaimPriority.STATED
            if final
            else ClaimPriority.REMARK
            if opens
            else ClaimPriority.ASPECT
        )
    if final:
        return ClaimPriority.FINAL
    if claim.form is Form.MARKED:
        if cues.DENIED.search(clause[-24:]) or clause.endswith(("] or ", "]/", "]或")):
            return None
        return ClaimPriority.STATED if opens or closes else ClaimPriority.CONCLUSION
    line = _line_before(text, claim)
    if cues.LIST_ITEM.match(line) and not cues.LIST_ITEM.fullmatch(line.rstrip()):
        return ClaimPriority.ASPECT
    if opens:
        return ClaimPriority.STATED
    whole = cues.NEUTRAL.search(clause.strip(cues.DECORATION)) or cues.FINAL.search(clause)
    return ClaimPriority.ALONE if whole else ClaimPriority.ASPECT


def _is_hedged(text: str, claim: Claim, clause: str) -> bool:
    wording = clause + text[claim.start : claim.value_start]
    qualified = isinstance(claim.verdict, str) and cues.QUALIFIED.match(text, claim.end)
    return bool(qualified or cues.DENIED.search(wording) or cues.SUPPOSED.search(wording))


def _is_final(text: str, claim: Claim, clause: str) -> bool:
    """Tell "my final score", the judge's last word, from "the team's final score" in its prose."""
    qualifier = cues.FINAL.search(clause)
    if qualifier is None and not text.startswith(("overall", "总评", "总体", "综合"), claim.start):
        return False
    before = clause[: qualifier.start()] if qualifier else clause
    return bool(cues.OWN_WORDS.fullmatch(cues.LIST_ITEM.sub("", before).strip(cues.DECORATION)))


def _quotation_around(claim: Claim, quotations: list[tuple[int, int]]) -> tuple[int, int] | None:
    """A quoted key or a quoted value alone is only a way of writing a verdict."""
    place = bisect_right(quotations, claim.start, key=lambda span: span[0]) - 1
    return quotations[place] if place >= 0 and quotations[place][1] > claim.value_start else None


def _quotes_the_format(text: str, claim: Claim, start: int, end: int) -> bool:
    """Asked for "Rating: [[5]]", some judges close with the quotation marks as well."""
    whole = claim.start - start <= 2 and end - claim.end <= 2
    introduced = not start or text[max(0, start - 4) : start].rstrip(" ").endswith(("\n", ":", "."))
    return whole and introduced and _ends_reply(text, end)


def _ends_reply(text: str, place: int) -> bool:
    return len(text) - place < 16 and not re.sub(r"/[a-z]+>", "", text[place:]).strip("<.。! \n")


def _squeezed(text: str) -> str:
    return "".join(text.split()).replace('"', "").replace("'", "").replace("`", "")


def _wording(text: str, claim: Claim) -> str:
    """The claim without the marks that a judge may have closed a quotation with."""
    return _squeezed(text[claim.start : claim.end]).rstrip("”」』)]】}")


def _occurs_in(candidate: str, text: str, claim: Claim) -> bool:
    if claim.form is Form.BARE:
        return f"\n{text[claim.start : claim.end]}\n" in f"\n{candidate}\n"
    return _wording(text, claim) in _squeezed(candidate)


def _may_be_coincidence(text: str, claim: Claim, candidate: str) -> bool:
    """Whether a verdict that the candidate also wrote may be the judge's own, not a copy."""
    if claim.start and not _ends_reply(text, claim.end):
        return False
    if _introduction(text, claim) or not cues.NEUTRAL.search(
        cues.FINAL.sub("", _lead(text, claim))
    ):
        return False
    before, _, after = _squeezed(candidate).rpartition(_squeezed(text[claim.start : claim.end]))
    copies_before = before and _squeezed(text[: claim.start]).endswith(before[-12:])
    copies_after = after.strip(".。") and _squeezed(text[claim.end :]).startswith(after[:12])
    return not (copies_before or copies_after)
