"""The translation catalogues agree with the source."""

import ast
from functools import cache
from string import Formatter

import pytest
from babel.messages.pofile import read_po
from pydantic_core._pydantic_core import list_all_errors

from scoreyard.core.translation import LANGUAGES, LOCALE_FOLDER
from tests.support import ROOT


def fields(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def forms(texts):
    return [texts] if isinstance(texts, str) else list(texts)


@cache
def coded_texts():
    """Return the code, the English and the parameters' names of each call that gives a code."""
    found = []
    for path in (ROOT / "scoreyard").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            given = {each.arg: each.value for each in getattr(call, "keywords", ())}
            if isinstance(code := given.pop("code", None), ast.Constant) and call.args:
                given.pop("plural", None)
                found.append((code.value, ast.literal_eval(call.args[0]), set(given)))
    return found


def wordings(language):
    """Return the wordings of the entries that have a code, by the code and the English."""
    found = {}
    for path in (LOCALE_FOLDER / language).glob("*.po"):
        with path.open("rb") as file:
            entries = [entry for entry in read_po(file) if entry.context]
        found |= {(entry.context, forms(entry.id)[0]): forms(entry.string) for entry in entries}
    return found


def test_each_code_has_one_set_of_parameters_and_a_chinese_wording():
    chinese, parameters = wordings("zh"), {}
    assert len(coded_texts()) > 100
    for code, english, given in coded_texts():
        assert fields(english) <= given == parameters.setdefault(code, given), code
        assert all(chinese[code, english]), code


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_wording_is_in_use_and_needs_only_its_own_parameters(language):
    known = {(code, english): given for code, english, given in coded_texts()}
    for error in list_all_errors():
        known[f"pydantic.{error['type']}", "{reason}"] = {*(error["example_context"] or ())}
    for key, texts in wordings(language).items():
        assert all(fields(text) <= known[key] for text in texts), key
