"""Decides which options a reply chooses."""

import re
from functools import partial

from scoreyard.scoring.extraction.letters import LABELLED_LINE, REJECTED, Chosen, read_letters
from scoreyard.scoring.extraction.mentions import (
    CANDIDATE,
    CLOSED,
    WRONG,
    concluded,
    endorsed,
    mentions,
    singled_out,
)
from scoreyard.scoring.extraction.options import Options
from scoreyard.scoring.extraction.phrases import read_phrase
from scoreyard.scoring.extraction.statements import (
    ANSWER_CUES,
    IS,
    IS_ZH,
    REFUSAL,
    TAIL,
    Cues,
    Statement,
    corrected,
    last_stated,
    narrow,
    sentence_end,
    sentence_start,
)


def _after(*leads: str) -> str:
    return "(?:" + "|".join(f"(?<={lead})" for lead in leads) + ")"


_BEST = _after(
    "correct ", "right ", "best ", "final ", "my ", "likely ", "appropriate ", "selected "
)
_WE = _after(
    *(rf"\b{lead} " for lead in ("i", "we", "i'd", "i'll", "i will", "i would", "i'm", "so"))
)
_SO = _after("[故应当该题我以此终案，,。\n：:]", "我会", "综上", "^")
_CUES: Cues = {
    **ANSWER_CUES,
    **{
        noun: re.compile(rf"""{_BEST}{noun}s?{IS}|(?<![^\n*"]){noun}[*"]*:""")
        for noun in ("option", "choice", "statement", "solution")
    },
    **{
        verb: re.compile(f"{_WE}{verb} ")
        for verb in ("choose", "pick", "select", "go with", "going with")
    },
    "选": re.compile(
        f"(?<!不[应该会]){_SO}选择?(?!项)的?[是为]?[:：]?"
        f"|{_after('正确', '正确的', '最佳')}选[项择]{IS_ZH}"
    ),
    "正确的": re.compile("(?<!不)正确的(?:一项|说法)?[是为有][:：]?"),
    "符合题意": re.compile("(?<!不)符合题意的(?:选项|一项)?[是为有][:：]?"),
}
_OPENING = re.compile(r"(?:[\s:：>#]|\*\*(?=\s)|- |\$\$|(?:most )?(?:likely|probably|both) )*+")
_ALSO = re.compile(
    r"(?:\band|[,;，；、和]|(?P<either>\bor|或))[ *]*[(（]?(?P<letter>[A-Z])[.)）．](?= ?\w)"
)
_DISCUSSION = re.compile(r"\b(?:not|because|since|while|whereas|is|are)\b|n't|[不错]")
_THEN_REASON = re.compile(r"\**(?:[.):：、,，。．;(（\n]| [-–—(]| (?:because|since)\b|\s*$)")
_NEXT_LABEL = re.compile(r"(?<!not )(?<!unlike )(?:[(（]B[)）]|\bB[.)] ).*\bC[.)）]")
_EXPLANATION = re.compile(r"(?i:\bother|explanation|reason)|解析|解释|分析|其他|其余")


def read_choice(text: str, options: Options) -> Chosen:
    """Return the options that a reply chooses, trying the most explicit wording first."""
    text = narrow(text).strip().removeprefix("```").removesuffix("```").strip()
    if (explicit := read_explicit_choice(text, options)) is not None:
        return explicit
    tail = text[-TAIL:]
    found = mentions(tail, options.letters)
    return (
        concluded(found)
        or endorsed(tail, found, options.letters)
        or last_stated(text, partial(_stated, options, loosely=True), _CUES, supposed=True)
        or singled_out(tail, found, options)
        or frozenset()
    )


def read_explicit_choice(text: str, options: Options) -> Chosen | None:
    """Read a choice that is stated, or that stands alone at either end of the text."""
    if len(text) == 1 and text in options.letters:
        return frozenset(text)
    if (stated := last_stated(text, partial(_stated, options), _CUES)) is not None:
        return stated
    return _alone(text, options) or _closing(text[-TAIL:], options) or _opening(text, options)


def _stated(options: Options, statement: Statement, loosely: bool = False) -> Chosen | None:
    """Unless `loosely`, "the answer is" must lead straight to an option, as a label need not."""
    text = _OPENING.sub("", statement.text[:TAIL], count=1)
    letters = read_letters(text, 0, options.letters)
    plain = letters and len(letters.chosen) == 1 and CLOSED.match(text, letters.end)
    if options.texts and not plain and (by_text := options.with_text(read_phrase(statement) or "")):
        return by_text
    if not letters:
        sentence = text[: min(sentence_end(text), 200)]
        labels = statement.cue[-1:] in ":：\n"
        if not (labels or loosely) or "选" in statement.cue or REFUSAL.search(sentence):
            return None
        found = mentions(sentence, options.letters)
        return endorsed(sentence, found, options.letters) or singled_out(sentence, found, options)
    # "Answer: A is wrong, B is right" only heads the working.
    if REJECTED.match(text, letters.end) and (
        "选" in statement.cue or CANDIDATE.search(text, letters.end)
    ):
        return None
    if listed := _listed(text):
        if _reviews_options(listed, options):
            return None
        if statement.text.lstrip("* ").startswith("\n") or statement.cue.endswith("\n"):
            return frozenset(listed)
    return _with_others(letters.chosen, text.partition("\n")[0].partition("。")[0], options)


def _with_others(chosen: Chosen, line: str, options: Options) -> Chosen:
    """Read all of "A) London and C) Rome"."""
    if not chosen or not LABELLED_LINE.match(line):
        return chosen
    for also in _ALSO.finditer(line):
        if also["letter"] in options.letters and not _DISCUSSION.search(line):
            if also["either"]:
                return frozenset()
            chosen |= {also["letter"]}
    return chosen


def _listed(text: str) -> dict[str, str]:
    """Return the labelled lines that open the text, if there are several."""
    listed = {}
    for line in filter(str.strip, text.split("\n", 60)):
        if not (labelled := LABELLED_LINE.match(line)):
            break
        listed[labelled[1]] = labelled[2]
    return listed if len(listed) > 1 else {}


def _reviews_options(listed: dict[str, str], options: Options) -> bool:
    """Whether the lines go through the options in turn, rather than choose them."""
    judged = len(listed) >= len(options.letters) or WRONG.search(" ".join(listed.values()))
    return bool(judged) and options.letters.startswith("".join(listed))


def _alone(text: str, options: Options) -> Chosen | None:
    """Read a text that is nothing but letters, or one option's text."""
    letters = read_letters(text, 0, options.letters)
    alone = letters.chosen if letters and not text[letters.end :].strip(" .。!*") else None
    if len(text) > TAIL or (alone and len(alone) == 1):
        return alone
    return options.with_text(text) or alone


def _closing(text: str, options: Options) -> Chosen | None:
    before, _, line = text.rpartition("\n")
    if LABELLED_LINE.match(before.rstrip().rpartition("\n")[2]) and not before.endswith("\n"):
        return None
    labelled = LABELLED_LINE.match(line)
    if labelled and before and not LABELLED_LINE.search(before) and not WRONG.search(line):
        return _opening(line.strip("-• "), options)
    start = sentence_start(line, len(line.rstrip(".。!*")))
    if start and (labelled or line[max(0, start - 3) : start - 2].isupper()):
        return None
    return _alone(line[start:].strip(), options) if before or start else None


def _opening(text: str, options: Options) -> Chosen | None:
    """Read "B. Paris" or "B, because...", unless it starts a walk through the options."""
    text = text[:TAIL]
    letters = read_letters(text, 0, options.letters)
    if not letters or REJECTED.match(text, letters.end):
        return None
    first, _, rest = text.partition("\n")
    own_text = first[letters.end :]
    if not (
        text[letters.end - 1] in ")）】]"
        or _THEN_REASON.match(text, letters.end)
        or options.with_text(own_text) == letters.chosen
    ):
        return None
    listed = _listed(text)
    if listed and len(listed) == len(rest.split("\n")) + 1 and not WRONG.search(text):
        named = all(options.with_text(own) == frozenset(label) for label, own in listed.items())
        if named and not _reviews_options(listed, options):
            return frozenset(listed)
    if _NEXT_LABEL.search(own_text) and letters.chosen == {"A"}:
        return None
    if own_text.strip(".。 "):
        following = LABELLED_LINE.search(rest)
        walks = following and following[1] != "A" and letters.chosen == {"A"}
        if following and walks and not _EXPLANATION.search(rest, 0, following.start()):
            return None
        if REFUSAL.search(first) or WRONG.search(
            first[: sentence_end(first, letters.end + 1)][:24]
        ):
            return None
    return corrected(text, Statement(first, 0, 0, "opening"), partial(_stated, options))
