"""How a run is watched and stopped, from this process or from another."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from scoreyard.core.errors import RunStoppedError
from scoreyard.store.database import Store
from scoreyard.store.runs import Run, write_as_owner

INTERRUPTED = "It was interrupted."

_HEARTBEAT_SECONDS = 0.5


class RunObserver:
    """Is told how a run is going. This base class ignores it."""

    def note(self, text: str) -> None:
        """Take a line for the user."""

    def progress(self, run: Run) -> None:
        """Take the run's record, whose counts have changed."""


class RunControl:
    """Holds the reason why a run must stop, from a signal, `scoreyard stop` or a failure."""

    def __init__(self) -> None:
        self.reason: str | None = None
        """Why the run is to stop. The first reason stands."""
        self.requested = False
        """Whether a user asked for that."""

    def stop(self, reason: str, *, requested: bool = False) -> None:
        """Tell the run to stop. `requested` says that a user asked, and nothing failed."""
        if self.reason is None:
            self.reason, self.requested = reason, requested

    def check(self) -> None:
        """Raise RunStoppedError if the run must stop."""
        if self.reason:
            raise RunStoppedError(self.reason)

    @contextmanager
    def guarding(self, store: Store, run: Run) -> Iterator[None]:
        """Show that the run's driver lives, and listen for signals and for `scoreyard stop`."""
        ended = threading.Event()
        heartbeat = threading.Thread(target=self._beat, args=(store, run, ended), daemon=True)
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, self._interrupt))
            heartbeat.start()
            stack.callback(heartbeat.join)
            stack.callback(ended.set)
            yield

    def _interrupt(self, *_: object) -> None:
        if self.requested:
            raise KeyboardInterrupt
        self.stop(INTERRUPTED, requested=True)

    def _beat(self, store: Store, run: Run, ended: threading.Event) -> None:
        while not ended.wait(_HEARTBEAT_SECONDS):
            try:
                with store.begin() as connection:
                    if write_as_owner(connection, run):
                        self.stop("It was asked to stop.", requested=True)
            except RunStoppedError as error:
                self.stop(str(error))
