"""How a call to a model can fail. The class decides whether the call is tried again."""

from scoreyard.core.errors import ItemError, RunStoppedError


class TransientError(ItemError):
    """A failure that may pass, so the call is worth another try."""

    def __init__(self, message: str, *, pushback: bool = False, wait: float | None = None) -> None:
        super().__init__(message)
        self.pushback = pushback
        """Whether the service asked for less load."""
        self.wait = wait
        """The seconds that it asked to be left alone."""


class UnreachableError(TransientError):
    """No connection could be made."""


class RateLimitError(TransientError):
    """The service answered 429: too many requests."""


class QuotaError(RateLimitError):
    """The endpoint says that a quota is used up."""


class RefusedError(ItemError):
    """May be the fault of one item, or of the key, the account or the model's name."""


class EngineDiedError(RunStoppedError):
    """The engine's own process has ended, and only a new engine can go on."""
