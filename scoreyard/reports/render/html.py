"""The Jinja environment of the macros in `templates/`."""

from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from scoreyard.core.translation import translate
from scoreyard.reports.render import board_tables, comparison_tables, report_tables, tables


def environment(language: str = "en") -> Environment:
    """Return an environment whose `_` translates. Pages that reuse the macros add a loader."""
    jinja = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals.update(
        _=partial(translate, language=language),
        language=language,
        tables=tables,
        report_tables=report_tables,
        board_tables=board_tables,
        comparison_tables=comparison_tables,
    )
    return jinja
