"""Finds every place in a judge's reply that looks like a verdict, even a quoted one."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import Any

from scoreyard.scoring.judging.grammar import FINAL, OPENERS, Vocabulary

Verdict = float | str
Reading = tuple[Verdict | None, int]
"""A verdict, or None for a vague or impossible one, and where its text ends."""

# A failed attempt costs time in proportion to the reply's length.
_MOST_JSON_OBJECTS = 40
_JSON_START = re.compile(r'\{\s{0,40}"')
_JSON_TOP = re.compile(r"max(imum)?([_ ]?(score|points|rating))?|out[_ ]?of|满分", re.IGNORECASE)
_NUMERAL = re.compile(r"[\d.]+")
_ENDS_INSIDE_JSON = re.compile(r'[{,]\s*"[^"]+": ?(?:[\d.]+|"[^"]*)\Z')
_decode_json = json.JSONDecoder(strict=False, parse_float=str, parse_int=str).raw_decode


class Form(Enum):
    """The way in which a verdict is written."""

    KEYED = auto()
    """Score: 4"""
    WEAKLY_KEYED = auto()
    """Answer: yes, or a mark that has other uses, such as LaTeX's box."""
    MARKED = auto()
    """[[4]], <score>4</score>, or a JSON object"""
    BARE = auto()
    """The verdict alone, at the start or the end of the reply."""
    SENTENCE = auto()
    """I would give it a 4."""


@dataclass(slots=True)
class Claim:
    """A span of a judge's reply that looks like a verdict. It may be quoted or hypothetical."""

    verdict: Verdict | None
    form: Form
    start: int
    value_start: int
    end: int


class ClaimFinder:
    """Finds the claims in a reply, in prose and in JSON, for one vocabulary of verdicts."""

    def __init__(
        self, words: Vocabulary, interpret: Callable[[str, str, int], Reading | None]
    ) -> None:
        """`interpret` takes a value, the text and the value's end. None: it isn't a verdict."""
        self._interpret = interpret
        value = OPENERS + words.value
        aside = r"[\"'”】\]]?(?: ?\([^()\n]{0,40}\))? ?"
        colon = r"(?:[:=→]|[-=]>|[-–|](?= )|—|(?<=[\]】])|(?=\[\[)|(?<=[分定])(?=\d))"
        # On a line of its own, a value must be all of it: "Score:\n1. Clarity" starts a list.
        gap = r"(?:\s{1,6}(?!\d{1,2}[.)、] ?[^\d\s]))??"
        verb = r"(?:is|of|to|would be|should be|will be|应?该?[为是]|[改定]为|调整为):?"
        key = f"(?:{words.keys})"
        patterns = [
            (Form.KEYED, rf"{key}{aside}(?:{colon}|(?=\n)){gap}{value}"),
            (Form.SENTENCE, rf"{key}(?: for [a-z' ]{{1,30}}?)?{aside}{verb}{gap}{value}"),
            (Form.WEAKLY_KEYED, rf"(?:{words.weak_keys}){aside}:{gap}{value}"),
            (Form.WEAKLY_KEYED, rf"(?:【|\\boxed\{{){value}"),
            (Form.MARKED, rf"(?:\[\[|<(?:{words.keys}|result)>\s{{0,6}}){value}"),
            (Form.SENTENCE, rf"(?:{words.sentences}){value}"),
        ]
        self._patterns = [(form, re.compile(text, re.MULTILINE)) for form, text in patterns]
        self._value = re.compile(rf"(?:[#>]{{1,6}} |- )?{value}", re.MULTILINE)
        self._json_keys = [
            re.compile(pattern)
            for pattern in (
                rf"(?:{FINAL}|total) ?(?:{words.keys}|{words.weak_keys})",
                key,
                rf"(?:is )?(?:{words.weak_keys})",
                rf"(?!confid|max|min|置信|最高)\w{{1,20}} ?{key}",
            )
        ]

    def find(self, text: str) -> list[Claim]:
        """Return the claims in the order in which they are written."""
        claims: dict[int, Claim] = {}
        prose = text
        for start, end, fields in _json_objects(text):
            # What a JSON string holds is explanation, so the other patterns must not see it.
            prose = prose[:start] + "\0" * (end - start) + prose[end:]
            if reading := self._from_json(fields):
                claims[start] = Claim(reading[0], Form.MARKED, start, start, end)
        if _ENDS_INSIDE_JSON.search(prose[-80:]):
            return []
        if claims and not prose.strip("\0"):
            return list(claims.values())
        for form, pattern in self._patterns:
            for match in pattern.finditer(prose):
                if claim := self._claim(match, form):
                    claims.setdefault(claim.value_start, claim)
        for claim in self._bare(prose):
            claims.setdefault(claim.value_start, claim)
        return [claims[place] for place in sorted(claims)]

    def _claim(self, match: re.Match[str] | None, form: Form) -> Claim | None:
        if match and (reading := self._interpret(match["value"], match.string, match.end())):
            return Claim(reading[0], form, match.start(), match.start("value"), reading[1])
        return None

    def _bare(self, text: str) -> Iterator[Claim]:
        first = len(text) - len(_OPENING_FENCE.sub("", text))
        opening = self._claim(self._value.match(text, first), Form.BARE)
        if opening and _sets_off(text, opening) and not self._starts_a_series(text, opening):
            yield opening
        body = text.rstrip("`\n .。!")
        last = max(body.rfind(mark) + len(mark) for mark in ("\n", ". ", "? ", "。"))
        closing = self._claim(self._value.match(text, last), Form.BARE)
        if closing and closing.end >= len(body) and body[last - 1 : last] in ("\n", " ", "。"):
            yield closing

    def _starts_a_series(self, text: str, claim: Claim) -> bool:
        if not text.startswith((",", "、"), claim.end):
            return False
        following = self._claim(self._value.match(text, claim.end + 1), Form.BARE)
        return following is not None and following.verdict is not None

    def _from_json(self, fields: dict[str, Any], depth: int = 0) -> Reading | None:
        for key in self._json_keys:
            values = [value for name, value in fields.items() if key.fullmatch(name.strip())]
            # The scale's top may be stated beside the score, and needn't be ours.
            tops = [top for name, top in fields.items() if _JSON_TOP.fullmatch(name) and top]
            values = [
                f"{value}/{tops[0]}" if tops and _NUMERAL.fullmatch(str(value)) else value
                for value in values
            ]
            readings = [reading for value in values if (reading := self._json_value(value))]
            if readings:
                agreed = len({verdict for verdict, _ in readings}) == 1
                return readings[0] if agreed else (None, 0)
        inner = [value for value in fields.values() if isinstance(value, dict) and depth < 3]
        readings = [reading for value in inner if (reading := self._from_json(value, depth + 1))]
        return readings[0] if len(readings) == 1 else None

    def _json_value(self, value: object) -> Reading | None:
        text = value if isinstance(value, str) else json.dumps(value)
        if isinstance(value, dict | list) and len(value) != 1:
            return None
        claim = self._claim(self._value.match(text), Form.MARKED)
        return (claim.verdict, 0) if claim else None


_OPENING_FENCE = re.compile(r"\A```[a-z]{0,12}\n")
_ALONE = re.compile(r"[.。!]? ?(?:\n|\Z)")
_THEN_REASON = re.compile(r"[.。!,:;] ?| ?[—–]| - | because\b| ?\([^()\n]{1,300}\)(?! ?\w)")
_A_FAILED_CALL = re.compile(
    r"(?:error|错误): ?[^\n]{0,12}(?:请求|超时|服务|timed? ?out|request|limit)"
)


def _sets_off(text: str, claim: Claim) -> bool:
    """Whether a value that opens the reply is a verdict, not the start of a sentence or list."""
    if _ALONE.match(text, claim.end):
        return True
    if (
        claim.verdict is None
        or not _THEN_REASON.match(text, claim.end)
        or _A_FAILED_CALL.match(text)
    ):
        return False
    written = text[claim.value_start : claim.end].rstrip(")")
    could_number_a_list = len(written) == 1 and written.isascii()
    if could_number_a_list and text[claim.end] in ".:":
        following = chr(ord(written) + 1)
        return written != "1" and not re.search(rf"\b{re.escape(following)}[.:]\s", text)
    return True


def _json_objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    end = 0
    for opening in islice(_JSON_START.finditer(text), _MOST_JSON_OBJECTS):
        if opening.start() < end:
            continue
        try:
            fields, end = _decode_json(text, opening.start())
        except json.JSONDecodeError as error:
            end = error.pos  # An object inside a broken one holds a part, not the verdict.
        except RecursionError:
            return
        else:
            yield opening.start(), end, fields
