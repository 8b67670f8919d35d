"""Normalises judges' replies, labels and candidates' text, so that they can be compared."""

import re
import unicodedata
from typing import Literal

Language = Literal["en", "zh"]

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff]")
_SPACES = re.compile(r"[ \t]{2,}|\t")
_MARKUP = re.compile(r"</?(?:b|i|em|strong)>|~~[^~\n]{1,40}~~")
# The characters of the words by which a verdict is found, doubted or quoted.
_SIMPLIFIED = str.maketrans(
    "評結論確錯誤斷總綜體終後調數級滿給為標籤類傾負對較勝兩個處條點項種"
    "鐘顆價測別並無沒聲稱寫輸帶應則設說選這該於會"
    "與優決準參嗎屬幹時來請過還適難題話覆務",
    "评结论确错误断总综体终后调数级满给为标签类倾负对较胜两个处条点项种"
    "钟颗价测别并无没声称写输带应则设说选这该于会"
    "与优决准参吗属干时来请过还适难题话复务",
)
_HAN = re.compile("[\u4e00-\u9fff]")
_LATIN_WORD = re.compile("[A-Za-z]+")


def tidy(text: str) -> str:
    """Fold case, width and traditional forms, and drop emphasis and invisible characters."""
    if not text.isascii():
        # A full-width comma is never a decimal mark, so it must not come to look like one.
        text = text.replace("，", ", ").replace("−", "-").replace("’", "'")
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_SIMPLIFIED)
    text = text.lower().replace("*", "").replace("_", " ").replace("\r", "")
    if "</" in text or "~~" in text:
        text = _MARKUP.sub("", text)
    if "  " in text or "\t" in text:
        text = _SPACES.sub(" ", text)
    return text.strip()


def language_of(text: str) -> Language:
    """Return "zh" if over a third of the words are Chinese, which often holds English terms."""
    if text.isascii():
        return "en"
    return "zh" if 2 * len(_HAN.findall(text)) > len(_LATIN_WORD.findall(text)) else "en"
