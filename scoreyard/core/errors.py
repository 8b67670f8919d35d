"""The errors that users see. Each message names the cause and, where there is one, the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from difflib import get_close_matches
from functools import reduce
from typing import Any

from scoreyard.core.translation import Translatable


class ScoreyardError(Exception):
    """An error that is shown as one message, with no traceback. `str(error)` is its English.

        raise InputError("There is no run {run!r}.", code="no_run", run=name)

    With a `code`, the arguments are those of `Translatable`, and each interface can word the error
    for itself. Without one, the text is taken as it is.
    """

    places: tuple[str, ...] = ()
    """Where in the spec or the data the error was found, outermost first. See `at`."""

    def __init__(self, text: str, /, code: str | None = None, **parameters: Any) -> None:
        self.reason = Translatable(text, code, **parameters) if code else text
        """The message without its places."""
        super().__init__(self.reason)

    @property
    def code(self) -> str | None:
        """A name for the kind of error, which stays the same when the wording changes."""
        return self.reason.code if isinstance(self.reason, Translatable) else None

    @property
    def parameters(self) -> dict[str, Any]:
        """The values that the message was made from."""
        return self.reason.parameters if isinstance(self.reason, Translatable) else {}

    @property
    def message(self) -> str:
        """The whole message, in a form that `translate` can put into another language."""
        return reduce(lambda text, place: located(place, text), reversed(self.places), self.reason)

    def __str__(self) -> str:
        return str(self.message)


class InputError(ScoreyardError):
    """A bad spec, dataset or command, found before any work is done."""


class ItemError(ScoreyardError):
    """One response or one score could not be had. It stays unscored and the run goes on."""

    billed = (0, 0)
    """The input and output tokens of a reply that was paid for and could not be used."""


class RunStoppedError(ScoreyardError):
    """Going on would only fail every item, so the run stops and can be continued later."""


def located(place: str, text: str) -> Translatable:
    """Put a place before a message."""
    return Translatable("{place}: {text}", code="located", place=place, text=text)


@contextmanager
def at(place: str) -> Iterator[None]:
    """Add a place in the spec or the data to any `InputError` that is raised inside."""
    try:
        yield
    except InputError as error:
        placed = copy(error)  # A task raises the same error in everyone who awaits it.
        placed.places = (place, *error.places)
        raise placed from None


def suggest(word: str, known: Iterable[str]) -> Translatable:
    """Return a sentence that leads from a mistyped name to the known ones."""
    names = list(known)
    if close := get_close_matches(word, names, n=1):
        return Translatable("Did you mean {name!r}?", code="did_you_mean", name=close[0])
    if names:
        return Translatable("Choose from: {names}.", code="choose_from", names=", ".join(names))
    return Translatable("None is defined.", code="none_defined")
