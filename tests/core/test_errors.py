"""Errors with codes, and text that is translated after it is made."""

import pickle
import subprocess
import sys

import pytest

from scoreyard.core import translation
from scoreyard.core.errors import InputError, at, suggest
from scoreyard.core.translation import Translatable, translate
from scoreyard.models.errors import TransientError

TRICKY = "{0} {name} %s {"


def test_an_error_keeps_its_code_parameters_and_places_in_another_process():
    with pytest.raises(InputError) as caught, at("outer"), at(TRICKY):
        raise InputError("no {name}. {hint}", code="no", name=TRICKY, hint=suggest("ab", ["abc"]))
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == f"outer: {TRICKY}: no {TRICKY}. Did you mean 'abc'?"
    assert (error.code, error.parameters["name"], error.places) == ("no", TRICKY, ("outer", TRICKY))
    assert translate(error.message, "zh") == f"outer：{TRICKY}：no {TRICKY}. 是不是想用 'abc'？"


def test_an_error_without_a_code_is_taken_as_it_is():
    error = pickle.loads(pickle.dumps(TransientError(TRICKY, wait=2)))
    assert (str(error), error.code, error.parameters, error.wait) == (TRICKY, None, {}, 2)


def test_a_place_is_not_added_to_the_original_error():
    error = InputError("wrong")
    for place in "ab":
        with pytest.raises(InputError, match=f"^{place}: wrong$"), at(place):
            raise error


def test_a_parameter_is_not_translated_even_if_a_catalogue_has_it():
    assert translate("Model", "zh") == "模型"
    assert translate(Translatable("<{name}>", name="Model"), "zh") == "<Model>"
    assert translate("", "zh") == ""


@pytest.mark.parametrize(("count", "polish"), [(1, "1 plik"), (3, "3 pliki"), (5, "5 plików")])
def test_plurals_follow_the_language_and_all_its_files_count(tmp_path, monkeypatch, count, polish):
    (tmp_path / "pl").mkdir()
    (tmp_path / "pl" / "a.po").write_text('msgid "Yes"\nmsgstr "Tak"\n')
    (tmp_path / "pl" / "b.po").write_text(
        'msgid "{count} file"\nmsgid_plural "{count} files"\n'
        'msgstr[0] "{count} plik"\nmsgstr[1] "{count} pliki"\nmsgstr[2] "{count} plików"\n'
    )
    monkeypatch.setattr(translation, "LOCALE_FOLDER", tmp_path)
    text = Translatable("{count} file", plural="{count} files", count=count)
    assert text == ("1 file" if count == 1 else f"{count} files")
    assert (translate(text, "pl"), translate("Yes", "pl")) == (polish, "Tak")


def test_english_errors_do_not_import_babel():
    code = (
        "import sys, scoreyard.cli; str(scoreyard.InputError('a', code='a')); print(*sys.modules)"
    )
    assert "babel" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
