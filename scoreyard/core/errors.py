"""The errors that users see. Each message names the cause and, where there is one, the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from scoreyard.core.translation import Translatable


class ScoreyardError(Exception):
    """An error that is shown as one message, with no traceback. `str(error)` is its English.

        raise InputError("There is no run {run!r}.", code="no_run", run=name)

    The arguments are those of `Translatable`, and a `code` lets each interface word the error for
    itself. A text that has neither a code nor parameters is taken as it is.
    """

    def __init__(self, text: str, /, code: str | None = None, **parameters: Any) -> None:
        self.message = Translatable(text, code, **parameters) if code or parameters else text
        """The whole message, which `translate` can put into another language."""
        super().__init__(self.message)
        self.places: tuple[str, ...] = ()
        """Where in the spec or the data the error was found, outermost first. See `at`."""
        self.reason = self.message
        """The message without its places."""
        while isinstance(text := self.reason, Translatable) and text.code == "located":
            self.places += (text.parameters["place"],)
            self.reason = text.parameters["text"]
        self.code: str | None = getattr(self.reason, "code", None)
        """A name for the kind of error, which stays the same when the wording changes."""
        self.parameters: dict[str, Any] = (
            getattr(self.reason, "parameters", {}) if self.code else {}
        )
        """The values that go with the code."""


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


def in_dataset(name: str) -> Translatable:
    """Return the place of a spec's dataset, for `at`."""
    return Translatable("datasets.{name}", code="in_dataset", name=name)


def in_metric(name: str) -> Translatable:
    """Return the place of a spec's metric, for `at`."""
    return Translatable("metric {name}", code="in_metric", name=name)


@contextmanager
def at(place: str) -> Iterator[None]:
    """Add a place in the spec or the data to any `InputError` that is raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(located(place, error.message)) from None


def suggest(word: str, known: Iterable[str]) -> Translatable:
    """Return a sentence that leads from a mistyped name to the known ones."""
    names = list(known)
    if close := get_close_matches(word, names, n=1):
        return Translatable("Did you mean {name!r}?", code="did_you_mean", name=close[0])
    if names:
        return Translatable("Choose from: {names}.", code="choose_from", names=", ".join(names))
    return Translatable("None is defined.", code="none_defined")
