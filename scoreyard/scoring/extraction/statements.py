"""Finds where a reply states its answer: `\\boxed{}`, "the answer is", 答案是 and the like."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

# Together these bound the work on a reply that repeats a cue without end.
MAX_CUES = 50
WINDOW = 1000
TAIL = 2000
MAX_BOXES = 10


class Statement(NamedTuple):
    """A place where a reply states an answer: after a cue ("the answer is"), or in a box."""

    text: str
    """What follows the cue, or what a box or a tag encloses."""
    start: int
    """Where the cue starts."""
    end: int
    """Where `text` starts, or where the enclosure ends."""
    cue: str = ""
    """In lower case. Empty for a box or a tag."""


Cues = Mapping[str, re.Pattern[str]]
"""By the word that announces it, the pattern of a cue from that word on, in lower case."""

_ADVERBS = r"(?:,? (?:therefore|thus|then|actually|indeed|clearly|simply|definitely|still|now),?)?"
IS = (
    rf"""[*_"']{{0,3}}(?:{_ADVERBS} (?:is|are|was|(?:should|must|would|will|has to|seems to"""
    rf"|appears to){_ADVERBS} be|becomes|remains|comes (?:out )?to)\b{_ADVERBS}[*_]{{0,3}} ?[:：]?"
    r"|\}? ?(?:[:：=]|[-–—] |[-=]>|→)|[ \t]*\n)"
)
IS_ZH = (
    r"[*_】\]\"]{0,3} ?(?:(?:应该|应当|应|就|仍然|仍|还|确实|当然|可能|只能|即)?"
    r"(?:是|为|选择|选|等于|有(?![0-9]))"
    r"[*_]{0,3} ?[:：]?|[:：=]|(?<=[】\]])|\n|(?=[a-z0-9(（]))"
)
ANSWER_CUES: Cues = {
    "answer": re.compile(
        r"answer(?:s|\(s\))?(?: (?:to|for) (?:the|this|your|that) (?!first |sub)[^\n.:,]{1,80}?"
        r"| here| choice| option| letter| \([^\n()]{1,30}\)|,? in [a-z]{1,20},?)?"
        rf"{IS}|(?<=change my )answer to "
    ),
    "ans:": re.compile(r"\bans:"),
    "答": re.compile(rf"答案(?:选项)?{IS_ZH}|答[*_]{{0,3}} ?[:：]"),
    "最终结果": re.compile(f"最终结果{IS_ZH}"),
    "final result": re.compile(f"final result{IS}"),
    # Followed by words, the same marks are a Markdown heading.
    "####": re.compile(
        r"####(?!#)(?= ?(?:[^\w\s]{0,3}\d\S{0,50}(?<![.):、])(?: \w+)?|[a-j])\.? *(?:\n|$))"
    ),
    "boxed": re.compile(r"boxed\b"),
    "fbox": re.compile(r"fbox\b"),
    "</answer>": re.compile("</answer>"),
}

REFUSAL = re.compile(
    r"\b(?:cannot|can['’]t|unable to|impossible to) (?:be )?"
    r"(?:solve|determine|answer|tell|calculate|choose|decide|say)|\b(?:don['’]t|do not) know"
    r"|\bnot sure|(?:无法|不能|难以)(?:确定|计算|回答|解答|判断|作答|选择)|不知道"
)
CONCLUDING = re.compile(
    r"\b(?:so|therefore|thus|hence|final|overall|leaves)\b|所以|因此|故|最终|综上|只剩",
    re.IGNORECASE,
)

_WIDE = re.compile(r"[０-９Ａ-Ｚａ-ｚ％＄／＋＝－−‑\xa0](?:(?<=[０-９])[，．](?=[０-９]))?|．")
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("−‑\xa0", "-- ")
_VARIANTS = list(zip("İ’為選確項應終結", "i'为选确项应终结", strict=True))
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_BARE_BOX = re.compile(r" +([^\s$]+)")
_BETWEEN_BOXES = re.compile(
    r"(?:[ $,，、]|\\[()]|\\quad|\\text\{[ a-z]*\}|and|or|和|或|[a-z](?:_\d)? ?=)+"
)
_DISOWNED = re.compile(
    r"(?:\b(?:wrong|incorrect|previous|earlier|initial|original|mistaken|tempting|other"
    r"|second[ -]best|next best|another(?: possible)?|alternative)"
    r"|(?:check|verify)(?:ing)? (?:our|the|my|this)"
    r"|n[o']t (?:think|believe|say|mean)(?: that)? the(?: correct)?"
    r"|错误的?|之前的|原来的|刚才的|干扰|不正确的)[ *]*$"
)
_SUPPOSED = re.compile(
    r"(?!\W*(?:but )?(?:wait|actually|不对|等等)).*?"
    r"(?:\b(?:if|unless|suppose|whether|otherwise|might (?:think|say|assume))\b"
    r"|^\W*had\b|如果|假如|假设|若(?!干)|否则|以为|误认为)"
)
_ASKED = re.compile(r"[^\n.。,，!！]{0,20}[?？]")
_CORRECTION = re.compile(
    r"(?:(?:\b(?:wait|actually|correction|oops|sorry|mistake|on second thought|no,)"
    r"|不对|等等|更正|纠正|[算看写说搞弄]错|抱歉)(?:(?!check|verify|if |验)[^\n]){0,120}?"
    r"(?:\b(?:it's|it is|(?:it|that) (?:should|must) be|i meant?|make that)(?: actually)?"
    r"|应该是|应该为|应当是|应为|应是|改为|其实是)"
    r"|\bcorrection:|更正为?[:：]?|\b(?:wait|no|sorry),(?= *(?:[a-z]|\d+)\.?$))"
    # A new answer is short, or a calculation. Anything longer is a remark.
    r"(?= *\S+(?: [^\s.,]+){0,2}(?:[.,!\n]| *$| because)|[^\n.]{0,40}=)"
)
_RETRACTION = re.compile(
    r"[^\n]{0,60}?[.。!！…\n]\s*+(?:(?:wait|hmm|oops|sorry|actually|no|hold on|but)[ ,.!—-]++){1,3}"
    r"(?:(?:that|this)(?:'s| is)? (?:wrong|not (?:right|correct)|incorrect|fails|can't be)"
    r"|i (?:made an? (?:mistake|error)|mis\w+))"
    r"|[^\n]{0,30}?[。！\n](?:等等|抱歉|哦|啊|[，, ])*+(?:不对|(?:我|刚才)*[算看写说搞弄]错了)"
)
_CORRECTION_WORDS = re.compile(
    "wait|actually|correction|oops|sorry|mistake|second|no,|hmm|hold|but |[对等正错歉]"
)
_SENTENCE_END = re.compile(r"[\n。！？；]|[.!?;](?=[*_\"')]*(?:\s|$))")
_UP_TO_SENTENCE = re.compile(r".*(?:[\n。！？；]|[.!?;][*_\"')]*\s)", re.DOTALL)


def narrow(text: str) -> str:
    """Turn full-width letters, digits and signs into ASCII. NFKC would also make 2² into 22."""
    return text if text.isascii() else _WIDE.sub(lambda wide: wide[0].translate(_NARROW), text)


def lower(text: str) -> str:
    """Lower-case a text for matching cues, keeping every character at its position.

    Plain `str.lower` would turn İ into two characters.
    """
    if not text.isascii():
        for variant, usual in _VARIANTS:
            text = text.replace(variant, usual)
    return text.lower()


def sentence_start(text: str, position: int) -> int:
    """Return where the sentence around `position` starts, at most 300 characters back."""
    earliest = max(0, position - 300)
    before = _UP_TO_SENTENCE.match(text, earliest, position)
    return before.end() if before else earliest


def sentence_end(text: str, position: int = 0) -> int:
    """Return where the sentence around `position` ends, at most `WINDOW` characters on."""
    end = _SENTENCE_END.search(text, position, position + WINDOW)
    return end.start() if end else min(len(text), position + WINDOW)


def last_stated[T](
    text: str,
    read: Callable[[Statement], T | None],
    cues: Cues = ANSWER_CUES,
    supposed: bool = False,
) -> T | None:
    """Return the last stated answer that `read` can parse, after any correction of it.

    A statement under an "if" counts only with `supposed`. A question, or one such as "the wrong
    answer is", never does.
    """
    lowered = lower(text)
    for statement in _statements(text, lowered, cues):
        if statement.cue:
            lead = lowered[sentence_start(lowered, statement.start) : statement.start]
            if _DISOWNED.search(lead[-40:]) or _ASKED.match(statement.text):
                continue
            if not supposed and _SUPPOSED.match(lead) and not CONCLUDING.search(lead[-24:]):
                continue
        if (answer := corrected(text, statement, read)) is not None:
            return answer
    return None


def corrected[T](
    text: str, statement: Statement, read: Callable[[Statement], T | None]
) -> T | None:
    """Read a statement, or the "wait, it should be..." that follows it. None if retracted."""
    if (answer := read(statement)) is None:
        return None
    rest = text[statement.end : statement.end + WINDOW]
    if _CORRECTION_WORDS.search(lowered := lower(rest)):
        for cue in reversed(list(_CORRECTION.finditer(lowered))):
            start, end = statement.end + cue.start(), statement.end + cue.end()
            if (better := read(Statement(rest[cue.end() :], start, end, "correction"))) is not None:
                return better
        if _RETRACTION.match(lowered):
            return None
    return answer


def _statements(text: str, lowered: str, cues: Cues) -> Iterator[Statement]:
    """Yield the statements from the last to the first."""
    places = {word: lowered.rfind(word) for word in cues if word in lowered}
    for _ in range(MAX_CUES):
        if not places:
            return
        word = max(places, key=places.__getitem__) if len(places) > 1 else next(iter(places))
        start = places.pop(word)
        if (earlier := lowered.rfind(word, 0, start)) >= 0:
            places[word] = earlier
        if not (cue := cues[word].match(lowered, start, start + WINDOW)):
            continue
        if word in ("boxed", "fbox"):
            if box := _boxes(text, start, cue.end()):
                yield box
        elif word == "</answer>":
            if (opening := lowered.rfind("<answer>", 0, start)) >= 0:
                inside = text[opening + len("<answer>") : start]
                if "\\boxed" not in inside:
                    yield Statement(inside.strip(), opening, cue.end())
        else:
            yield Statement(text[cue.end() : cue.end() + WINDOW], start, cue.end(), cue[0])


def _enclosed(text: str, position: int) -> tuple[str, int] | None:
    """Return the LaTeX argument that starts here, and where it ends."""
    opening = position + text.startswith(" {", position)
    if not text.startswith("{", opening):
        bare = _BARE_BOX.match(text, position, position + WINDOW)
        return (bare[1].rstrip("."), bare.end()) if bare and text[position - 6] == "\\" else None
    depth = 0
    for brace in _BRACE.finditer(text, opening, opening + WINDOW):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            return text[opening + 1 : brace.start()].strip(), brace.end()
    return None


def _boxes(text: str, start: int, argument: int) -> Statement | None:
    """Boxes side by side are one answer in several parts, so the last alone can't pass."""
    last = _enclosed(text, argument)
    if not last or not last[0]:
        return None
    parts = [last[0]]
    for _ in range(MAX_BOXES):
        earlier = text.rfind("\\boxed", max(0, start - 200), max(0, start - 1))
        box = _enclosed(text, earlier + len("\\boxed")) if earlier >= 0 else None
        if not box or not _BETWEEN_BOXES.fullmatch(text, box[1], start - 1):
            break
        parts.append(box[0])
        start = earlier + 1
    return Statement(", ".join(dict.fromkeys(reversed(parts))), start, last[1])
