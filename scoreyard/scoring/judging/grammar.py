"""The ways in which judges write a verdict. Every pattern is for tidied text.

Repeats are bounded, so that matching takes time in proportion to the reply's length.
"""

import re
from dataclasses import dataclass

OPENERS = (
    r"(?:[ \"'“‘「『`\[【({$✅❌✔✘✓✗⭐★☆]|<(?=[^<>\n]{1,30}>)"
    r"|\\boxed|\\text(?:bf)?|\\\(){0,10}+"
)
CLOSERS = r"(?:[\"'”」』`\]】)>}$]|\\\)| (?=\])){0,6}"

FINAL = r"final|overall|revised|corrected|updated|adjusted|最终|最后|综合|总体|整体|修正后|调整后"

_SHARED_KEYS = (
    r"(?<![a-z])(?:score|rating|grade|verdict|judge?ment|\[result\])"
    r"|评分(?:结果)?|得分|分数|打分|评级|分值"
)


@dataclass(frozen=True)
class Vocabulary:
    """What one kind of verdict looks like."""

    value: str
    """Matches a verdict, or words that stand where one should, such as "N/A"."""
    keys: str
    """Words that announce the verdict."""
    weak_keys: str
    """Words that may announce something else, and so count only when nothing better is there."""
    sentences: str
    """What comes before the verdict in a plain sentence."""


NO_VERDICT = (
    r"(?:n/a|none|null|nan|unknown|unclear|unsure|uncertain|undetermined|cannot|can't|unable)\b"
    r"|无法|不确定|未知|不适用"
)
NUMBER_WORDS = {
    word: number
    for words in (
        "zero one two three four five six seven eight nine ten",
        "零 一 二 三 四 五 六 七 八 九 十",
    )
    for number, word in enumerate(words.split())
} | {"两": 2}
_NUMERAL = r"[-+]?(?:\d{1,12}(?:\.\d{1,20})?|\.\d{1,20})"
_SPELLED = rf"(?:{'|'.join(NUMBER_WORDS)})(?= ?(?:$|[^\w -]|分|星|out of|points?\b|stars?\b))"
_WORK = r"(?:it|this|that|(?:the|this) (?:[a-z']{1,12} )?(?:answer|response|reply|output|summary))"

NUMBERS = Vocabulary(
    value=rf"(?:[\d+/(). ]{{3,60}}[=≈] ?)?(?P<value>(?>{_NUMERAL}|{_SPELLED}|{NO_VERDICT}))",
    # 总分 is also the word for full marks, as in "总分5分, 得3分".
    keys=rf"{_SHARED_KEYS}|总评|总分(?![:为是 \d分]{{1,8}}, ?[^\n]{{0,8}}得)|(?<![a-z])overall",
    weak_keys=r"(?<![a-z])(?:similarity|quality|points|stars)|相似度|评价|结论|总体|综合",
    sentences=(
        r"\b(?:i|we)(?:'d|'ll|'m| would| will| am| must)? (?:[a-z]{2,12} )?"
        rf"(?:rat|giv|scor|assign|award|grad)(?:e|ing)? "
        rf"(?:{_WORK} )?(?:as |at )?(?:an? )?(?:solid )?"
        r"|\bi(?:'d|'ll| would| will) (?:say|go with) (?:an? )?"
        r"|\b(?:it|this)(?:'s| is) an? (?=\d+/)"
        rf"|(?<![a-z] )(?:{_SHARED_KEYS}) (?=[\d.]{{1,6}} ?(?:/|out of|分|$))"
        r"|\b(?:deserves|earns|merits|warrants|is rated|scores) (?:an? )?"
        r"|(?:给予?|给出|打|评为?|定为|得到?)了?(?:[它其]|[该此]回答|这个回答)?打? ?"
        r"(?=[\d.一二两三四五六七八九十零]{1,5} ?分)"
    ),
)

_UNIT = r"(?: ?(?:分(?![钟之析])|points?\b|pts\b|stars?\b|颗?星))?"
AFTER_NUMBER = re.compile(
    rf"{CLOSERS}{_UNIT}"
    r"(?:,? ?\(?(?:/|out of|of(?= \d)|满分[为是:]?|on a scale (?:of|from) \d ?(?:to|-))"
    rf" ?(?P<top>\d{{1,9}}(?:\.\d{{1,9}})?|five|ten){_UNIT}\)?)?(?P<percent> ?%)?{CLOSERS}"
)
SCALE_BEFORE_NUMBER = re.compile(
    r"(?:\((?:out of |\d ?[-~–到] ?|\d to )|\bscale (?:of|from) \d ?(?:to|-) ?|满分[为是:]? ?)"
    r"(?P<top>\d{1,9})(?!\d|\.\d)[^\d.。\n]{0,40}[\d.+-]{1,12}\Z"
)
VAGUE_NUMBER = re.compile(
    r"[-~–,.:e]\d|\?|半|点[五\d]|[十百]| and a half| ?\d?⁄| \d/\d| ?[+x×] ?\d|[+/]| ?="
    r"| ?(?:[-~–—→]|->|to|or|and|到|至|或者?|还是) ?"
    r"\d{1,9}(?:\.\d)?(?! ?(?!out|point|depend)[a-z个处条])",
)
A_COUNT = re.compile(
    r"[a-z\d]| ?[个处条点项次段句种年月日字步方]|分[钟之]"
    r"| (?:of (?:the|its)|(?:[a-z]{1,12} )?(?:errors?|mistakes?|facts?|issues?|steps?|words)\b)"
)

_HEDGES = (
    r"(?:not|partially|partly|mostly|almost|somewhat|neither|both|either)\b"
    r"|部分|基本|大致|不完全|并?不|并非"
)
_JUDGED = r"(?:answer|response|reply|output|submission|solution|prediction|sentiment|tone)"


def labels_vocabulary(spellings: list[str]) -> Vocabulary:
    """Return the patterns for a verdict that is one of these label spellings."""
    # Longest first, so that 部分正确 is not read as the label inside it.
    names = "|".join(
        re.escape(spelling).replace(r"\ ", "[ -]")
        for spelling in sorted(spellings, key=len, reverse=True)
    )
    return Vocabulary(
        value=(
            r"(?:(?:assistant|response|answer|option|model|回答|助手|选项) ?(?=[a-c12]\b|[ab]更))?"
            rf"(?P<value>(?:{names})(?![a-z\d])|{NO_VERDICT}|{_HEDGES})"
        ),
        keys=(
            rf"{_SHARED_KEYS}|(?<![a-z])(?:label|decision|conclusion|classification|winner|sentiment)"
            r"|(?:判定|判断|评判|评估|评价|评测|分类)结果|结论|判定|判断|评判|裁定|裁决|标签|情感(?:倾向)?"
        ),
        weak_keys=(
            r"(?<![a-z])(?:answer|result|assessment|evaluation|correct(?:ness)?|category|choice"
            r"|status|overall)|结果|答案|评价|评估|类别|等级|是否\w{1,4}"
        ),
        sentences=(
            rf"\b(?:{_JUDGED}(?: provided| given| \"[^\"\n]{{1,60}}\"| [\d.]{{1,12}})?"
            r"|(?:(?<![a-z] )|(?<=\bso ))(?:it|this|that))(?: is|'s) (?:a (?=tie|draw))?"
            r"(?:(?:therefore|thus|clearly|fully|completely|entirely|factually|indeed) )?"
            r"|\b(?:i|we)(?:'d| would| will)? (?:mark|rate|grade|label|classify|judge|consider) "
            rf"{_WORK} (?:as |to be )?"
            r"|\bi (?:choose|pick|conclude):? "
            r"|\b(?:is|be) (?:marked|graded|labell?ed|classified) as "
            r"|(?:回答|答案|回复|作答)(?:是|为|属于)?(?:完全)?"
        ),
    )


AFTER_LABEL = re.compile(
    rf"{CLOSERS}(?:的|更好|更优|胜出?| is better| wins| answer(?=\.?(?:\n|$)))?"
)
A_LONGER_PHRASE = re.compile(
    r"(?! ?(?:because|since|as|given|due|and|but|reason(?:ing)?|explanation|the)\b| ?因为| ?理由)"
    r" ?[^\W_]|-[a-z]|'s|\.\d|: ?(?:(?:yes|no|true|false|\d+) ?(?:$|[^\w ])|[是否]|$)",
    re.MULTILINE,
)
VAGUE_LABEL = re.compile(
    r" ?(?:[/|?+]|or\b|或|还是|与否|吗)|,? (?:or|but only|and [b-z])\b|-(?:$|\s\n)"
)
