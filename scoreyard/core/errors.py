"""The errors that users see. Each message names the cause and, where there is one, the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class ScoreyardError(Exception):
    """Shown as one message, with no traceback."""


class InputError(ScoreyardError):
    """A bad spec, dataset or command, found before any work is done."""


class ItemError(ScoreyardError):
    """One response or one score could not be had. It stays unscored and the run goes on."""

    billed = (0, 0)
    """The input and output tokens of a reply that was paid for and could not be used."""


class RunStoppedError(ScoreyardError):
    """Going on would only fail every item, so the run stops and can be continued later."""


@contextmanager
def at(place: str) -> Iterator[None]:
    """Say where in the spec or the data an error was found."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that leads from a mistyped name to the known ones."""
    names = list(known)
    if close := get_close_matches(word, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "None is defined."
