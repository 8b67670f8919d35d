"""Translates English text with the gettext catalogues in `scoreyard/locale/LANGUAGE/*.po`.

A catalogue entry's `msgid` is the English text, and its `msgctxt` is the text's code, if it has
one. The `en` catalogues hold what the pages say where the command line's English doesn't fit.
"""

import re
from collections.abc import Iterable
from functools import cache
from io import BytesIO
from pathlib import Path
from string import Formatter
from typing import TYPE_CHECKING, Any, Self, cast

if TYPE_CHECKING:
    from babel.messages import Catalog
    from babel.support import Translations

LANGUAGES = "en", "zh"
LOCALE_FOLDER = Path(__file__).parent.parent / "locale"


class Translatable(str):
    """English text that keeps its template and parameters, so that it can be translated later.

        text = Translatable("{count:,} item failed", plural="{count:,} items failed", count=2)
        assert text == "2 items failed"
        translate(text, "zh")

    The template is a literal for `str.format`. Users' text goes in parameters, which are inserted
    as they are unless they are `Translatable` themselves. `count` chooses the plural form.
    String operations return plain English, as does `str(text)`, which msgspec needs to encode it.
    """

    template: str
    plural: str | None
    code: str | None
    parameters: dict[str, Any]

    def __new__(
        cls, template: str, /, code: str | None = None, plural: str | None = None, **parameters: Any
    ) -> Self:
        english = plural if plural and parameters["count"] != 1 else template
        self = super().__new__(cls, english.format_map(parameters))
        self.template, self.plural, self.code, self.parameters = template, plural, code, parameters
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # The default would pass the finished text to `__new__`, as if it were a template.
        return str.__new__, (type(self), str(self)), vars(self)


def joined(separator: str, texts: Iterable[str]) -> str:
    """Join texts so that each can still be translated. The separator must not hold braces."""
    parts: dict[str, Any] = {f"text{number}": text for number, text in enumerate(texts)}
    if len(parts) == 1:
        return cast(str, parts["text0"])
    return Translatable(separator.join(f"{{{name}}}" for name in parts), **parts)


def translate(text: str, language: str) -> str:
    """Translate a `Translatable`, a fixed text or a run's stored message. Others stay as is."""
    if not isinstance(text, Translatable):
        # To gettext, the empty text names a catalogue's header.
        return _translate_plain(text, language) if text and language != "en" else text
    parameters = {
        name: translate(value, language) if isinstance(value, Translatable) else value
        for name, value in text.parameters.items()
    }
    return _template(text, language).format_map(parameters)


def _translate_plain(text: str, language: str) -> str:
    if (fixed := _catalogue(language).gettext(text)) != text:
        return fixed
    for pattern, wording in _stored_messages(language):
        if found := pattern.fullmatch(text):
            return wording.format_map(found.groupdict())
    return text


@cache
def _stored_messages(language: str) -> list[tuple[re.Pattern[str], str]]:
    """The store holds why a run stopped as English, so its parameters have to be read back."""
    path = LOCALE_FOLDER / language / "stored.po"
    entries = _read(path) if path.exists() else ()
    return [(_pattern(str(entry.id)), str(entry.string)) for entry in entries if entry.id]


def _pattern(template: str) -> re.Pattern[str]:
    parts = (
        re.escape(literal) + (f"(?P<{name}>.+?)" if name else "")
        for literal, name, _, _ in Formatter().parse(template)
    )
    return re.compile("".join(parts), re.DOTALL)


def _template(text: Translatable, language: str) -> str:
    catalogue = _catalogue(language)
    if text.plural:
        forms = text.template, text.plural, text.parameters["count"]
        return catalogue.npgettext(text.code, *forms) if text.code else catalogue.ngettext(*forms)
    if text.code:
        return str(catalogue.pgettext(text.code, text.template))
    return catalogue.gettext(text.template) if text.template else ""


@cache
def _catalogue(language: str) -> Translations:
    """Compile a language's catalogues in memory, and merge them."""
    from babel.messages.mofile import write_mo
    from babel.support import Translations

    merged = None
    for path in sorted((LOCALE_FOLDER / language).glob("*.po")):
        compiled = BytesIO()
        write_mo(compiled, _read(path))
        part = Translations(BytesIO(compiled.getvalue()))
        merged = merged.merge(part) if merged else part
    return merged or Translations()


def _read(path: Path) -> Catalog:
    from babel.messages.pofile import read_po

    with path.open("rb") as file:
        return read_po(file, locale=path.parent.name, abort_invalid=True)
