"""Multiple-choice questions: their options, how they are shown, and answers as letters."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from string import ascii_uppercase
from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item
from scoreyard.data.layouts.conversation import structured
from scoreyard.spec.prompt_template import as_text

_LABEL = re.compile(r"\s*[(（]?([A-Z])[.．、:：)）]\s*(.*)", re.DOTALL)
_BEFORE_LABEL = re.compile(r"[\s;；]+(?=[(（]?[B-Z][.．、:：)）])")
_NUMBER = re.compile(r"[0-9]{1,9}")
_CHINESE = re.compile(r"[\u4e00-\u9fff]")
_NUMBERINGS = ("from_0", "from_1", "text")


def read_options(value: Any) -> list[str]:
    """Read a list, an object keyed by letter, ARC's `{text, label}`, or `A. ... B. ...` text."""
    value = structured(value)
    if isinstance(value, str):
        value = _split(value.strip())
    if isinstance(value, dict):
        keyed = {key.upper(): text for key, text in value.items()}
        in_order = "".join(sorted(keyed)) == ascii_uppercase[: len(keyed)]
        value = [keyed[key] for key in sorted(keyed)] if in_order else value.get("text")
    if isinstance(value, list) and not any(isinstance(each, dict | list) for each in value):
        return _unlabelled(value) or trimmed(value)
    raise InputError(
        "the options must be a JSON list of texts, or lines such as `A. Paris`. If this column "
        "holds something else, add `columns: {{options: null}}`.",
        code="bad_options",
    )


def _split(text: str) -> Any:
    if text.startswith("["):  # How pandas writes a list into a cell.
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            texts = [str(each) for each in ast.literal_eval(text)]
            return texts if len(texts) > 1 else None
    for parts in (text.split("\n"), _BEFORE_LABEL.split(text)):
        if len(parts) > 1 and _unlabelled(parts):
            return parts
    return None


def _unlabelled(options: list[Any]) -> list[str] | None:
    labelled = [match for each in options if (match := _LABEL.fullmatch(as_text(each)))]
    if "".join(match[1] for match in labelled) != ascii_uppercase[: len(options)]:
        return None
    return trimmed(match[2] for match in labelled)


def trimmed(options: Iterable[Any]) -> list[str]:
    """Return options as text, dropping only trailing blanks so that no letter shifts."""
    texts = [as_text(option).strip() for option in options]
    while texts and not texts[-1]:
        texts.pop()
    if len(texts) > len(ascii_uppercase):
        raise InputError(
            "there are {options} options, and only 26 letters for them.",
            code="too_many_options",
            options=len(texts),
        )
    return texts


def lettered(item: Item) -> str:
    """Return an item's options as lines such as `A. Paris`."""
    return "\n".join(map("{}. {}".format, item.letters, item.options, strict=False))


def with_options(question: str, item: Item) -> str:
    """Return the question as the model must see it, unless it already shows its options."""
    pairs = list(zip(item.letters, item.options, strict=True))
    if all(text in question for text in item.options) and all(
        re.search(rf"\b{letter}[.．、:：)）]\s*{re.escape(text)}", question)
        for letter, text in pairs
    ):
        return question
    # One wording for one answer and for several, which would otherwise give the number away.
    chinese = _CHINESE.search(question)
    request = (
        "请回答正确选项的字母。" if chinese else "Answer with the letter of each right option."
    )
    return f"{question}\n{lettered(item)}\n{request}"


def has_number(answers: list[str]) -> bool:
    """Whether any answer is a whole number, which could be an option's position."""
    return any(_NUMBER.fullmatch(answer.strip()) for answer in answers)


def answer_letters(item: Item, numbering: str | None) -> list[str] | None:
    """Return the references with letters for options, or None if a number fits no option."""
    letters, answers = item.letters, []
    for answer in map(str.strip, item.references):
        number = _NUMBER.fullmatch(answer)
        if number and numbering != "text":
            position = int(answer) - (numbering == "from_1")
            if not 0 <= position < len(letters):
                return None
            answer = letters[position]
        elif answer not in letters and answer in item.options:
            answer = letters[item.options.index(answer)]
        elif number:
            return None
        answers.append(answer)
    # A list of options means that all of them are right together.
    return ["".join(sorted(set(answers)))] if answers and set(answers) <= set(letters) else answers


def infer_numbering(items: Iterable[Item], origin: str) -> str:
    """Return the one reading of numeric answers that fits a whole file."""
    fitting = list(_NUMBERINGS)
    for item in items:
        if item.options and has_number(item.references):
            fitting = [each for each in fitting if answer_letters(item, each) is not None]
    if len(fitting) != 1:
        raise InputError(
            "{place}: the answer is a number, and the file doesn't show how it names an option. "
            "Add `answer_numbers: from_0` if 0 is A, `from_1` if 1 is A, or `text` if they are "
            "the options' own text.",
            code="unclear_answer_numbers",
            place=origin,
        )
    return fitting[0]
