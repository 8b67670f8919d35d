"""The Jinja environment of the macros in `templates/`."""

from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.translation import LANGUAGES, translate
from scoreyard.reports.render import tables


def environment(language: str = "en") -> Environment:
    """Return an environment whose `_` translates. Pages that reuse the macros add a loader."""
    if language not in LANGUAGES:
        raise InputError(f"There is no language {language!r}. {suggest(language, LANGUAGES)}")
    jinja = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals.update(_=partial(translate, language=language), tables=tables, language=language)
    return jinja
