"""One function an instruction. Its parameters after the text are named as in IFEval's `kwargs`."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, StringConstraints

from scoreyard.core.errors import suggest
from scoreyard.scoring.ifeval.text import (
    count_capital_words,
    count_sentences,
    count_words,
    has_word,
    known_languages,
    language_of,
)

CHECKS: dict[str, Callable[..., bool]] = {}


def _known_language(tag: str) -> str:
    code = tag.lower().partition("-")[0]
    if code not in known_languages():
        raise ValueError(f"{tag!r} can't be detected. {suggest(code, known_languages())}")
    return code


Count = NonNegativeInt
Relation = Literal["less than", "at least"]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Phrases = Annotated[list[Phrase], Field(min_length=1)]
LanguageCode = Annotated[Phrase, AfterValidator(_known_language)]


def _check[**P](instruction: str) -> Callable[[Callable[P, bool]], Callable[P, bool]]:
    return lambda function: CHECKS.setdefault(instruction, function)


def _holds(count: int, relation: Relation, bound: int) -> bool:
    return count < bound if relation == "less than" else count >= bound


def _divided(text: str, divider: str) -> list[str]:
    """The parts between dividers, or none if one of the inner parts is blank."""
    parts = [part.strip() for part in text.split(divider)]
    return [part for part in parts if part] if all(parts[1:-1]) else []


@_check("keywords:existence")
def _has_keywords(text: str, keywords: Phrases) -> bool:
    return all(keyword.lower() in text.lower() for keyword in keywords)


@_check("keywords:frequency")
def _keyword_count(text: str, keyword: Phrase, relation: Relation, frequency: Count) -> bool:
    return _holds(text.lower().count(keyword.lower()), relation, frequency)


@_check("keywords:forbidden_words")
def _avoids_words(text: str, forbidden_words: Phrases) -> bool:
    return not any(has_word(text, word) for word in forbidden_words)


@_check("keywords:letter_frequency")
def _letter_count(text: str, letter: Phrase, let_relation: Relation, let_frequency: Count) -> bool:
    return _keyword_count(text, letter, let_relation, let_frequency)


@_check("language:response_language")
def _is_in_language(text: str, language: LanguageCode) -> bool:
    return language_of(text) in (language, None)


@_check("length_constraints:number_sentences")
def _sentence_count(text: str, relation: Relation, num_sentences: Count) -> bool:
    return _holds(count_sentences(text), relation, num_sentences)


@_check("length_constraints:number_paragraphs")
def _paragraph_count(text: str, num_paragraphs: PositiveInt) -> bool:
    return len(_divided(text, "***")) == num_paragraphs


@_check("length_constraints:number_words")
def _word_count(text: str, relation: Relation, num_words: Count) -> bool:
    return _holds(count_words(text), relation, num_words)


@_check("length_constraints:nth_paragraph_first_word")
def _paragraph_opening(
    text: str, num_paragraphs: PositiveInt, nth_paragraph: PositiveInt, first_word: Phrase
) -> bool:
    # Blank paragraphs don't add to the total, but do take a place in the order.
    paragraphs = [paragraph.strip() for paragraph in text.split("\n\n")]
    if sum(map(bool, paragraphs)) != num_paragraphs or nth_paragraph > num_paragraphs:
        return False
    opening = paragraphs[nth_paragraph - 1].lstrip("'").lstrip('"').lower()
    if count_words(first_word[-1] * 2) == 2:  # A script without spaces.
        return opening.startswith(first_word.lower())
    return re.split(r"""[\s.,?!'"]""", opening, maxsplit=1)[0] == first_word.lower()


@_check("detectable_content:number_placeholders")
def _has_placeholders(text: str, num_placeholders: Count) -> bool:
    return len(re.findall(r"\[[^\[\]\n]*\]", text)) >= num_placeholders


@_check("detectable_content:postscript")
def _has_postscript(text: str, postscript_marker: Phrase) -> bool:
    pattern = r"\.\s?".join(map(re.escape, postscript_marker.split(".")))
    return bool(re.search(pattern, text, re.I))


@_check("detectable_format:number_bullet_lists")
def _bullet_count(text: str, num_bullets: Count) -> bool:
    return len(re.findall(r"^[^\S\n]*(?:-|\*[^*])", text, re.M)) == num_bullets


@_check("detectable_format:constrained_response")
def _gives_set_answer(text: str) -> bool:
    return bool(re.search(r"My answer is (?:yes|no|maybe)\.", text))


@_check("detectable_format:number_highlighted_sections")
def _has_highlights(text: str, num_highlights: Count) -> bool:
    spans = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    return sum(bool(span.strip()) for span in spans) >= num_highlights


@_check("detectable_format:multiple_sections")
def _has_sections(text: str, section_spliter: Phrase, num_sections: Count) -> bool:
    return len(re.findall(re.escape(section_spliter) + r"\s?\d+", text)) >= num_sections


@_check("detectable_format:json_format")
def _is_json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?:json|Json|JSON)?|```\Z", "", text.strip()).strip())
    except ValueError, RecursionError:
        return False
    return True


@_check("detectable_format:title")
def _has_title(text: str) -> bool:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(title.lstrip("<").rstrip(">").strip() for title in titles)


@_check("combination:two_responses")
def _gives_two_responses(text: str) -> bool:
    responses = _divided(text, "******")
    return len(responses) == 2 and responses[0] != responses[1]


@_check("combination:repeat_prompt")
def _repeats_prompt(text: str, prompt_to_repeat: Phrase) -> bool:
    return text.strip().lower().startswith(prompt_to_repeat.lower())


@_check("startend:end_checker")
def _ends_with(text: str, end_phrase: Phrase) -> bool:
    return text.strip().strip('"').lower().endswith(end_phrase.lower())


@_check("startend:quotation")
def _is_quoted(text: str) -> bool:
    return bool(re.fullmatch('".*"', text.strip(), re.S))


@_check("change_case:capital_word_frequency")
def _capital_word_count(text: str, capital_relation: Relation, capital_frequency: Count) -> bool:
    return _holds(count_capital_words(text), capital_relation, capital_frequency)


@_check("change_case:english_capital")
def _is_capital_english(text: str) -> bool:
    return text.isupper() and _is_in_language(text, "en")


@_check("change_case:english_lowercase")
def _is_lowercase_english(text: str) -> bool:
    return text.islower() and _is_in_language(text, "en")


@_check("punctuation:no_comma")
def _has_no_comma(text: str) -> bool:
    return "," not in text and "，" not in text
