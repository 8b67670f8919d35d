"""The Jinja environment of the macros in `templates/`."""

from functools import cache
from importlib.resources import files

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from scoreyard.core.errors import InputError, suggest
from scoreyard.reports.render import tables

LANGUAGES = "en", "zh"


@cache
def words(language: str) -> dict[str, str]:
    """Return the translations of the templates' fixed words."""
    if language not in LANGUAGES:
        raise InputError(f"There is no language {language!r}. {suggest(language, LANGUAGES)}")
    if language == "en":
        return {}
    text = (files(__package__) / "templates" / f"{language}.json").read_bytes()
    return msgspec.json.decode(text, type=dict[str, str])


def environment(language: str = "en") -> Environment:
    """Pages that reuse the macros can add their own loader, and replace the global `_`."""
    known = words(language)
    jinja = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals.update(_=lambda word: known.get(word, word), tables=tables, language=language)
    return jinja
