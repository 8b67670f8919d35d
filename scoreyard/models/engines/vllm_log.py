"""vLLM runs in child processes, and says why one failed only in that process's log."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_VARIABLE = "VLLM_LOGGING_CONFIG_PATH"
_EXCEPTION = re.compile(r"^[\w.]+(?:Error|Exception): .*", re.MULTILINE)


class ErrorLog:
    """A temporary file to which vLLM's processes copy their errors."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="scoreyard-vllm-")
        self._errors = Path(self._folder.name, "errors.log")
        self._errors.touch()

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Have the processes started here copy their errors to this log."""
        if _VARIABLE in os.environ or os.environ.get("VLLM_CONFIGURE_LOGGING") == "0":
            yield  # The user's own logging stands.
            return
        handlers = {
            "console": {"class": "logging.StreamHandler"},
            "errors": {
                "class": "logging.FileHandler",
                "filename": str(self._errors),
                "encoding": "utf-8",
                "level": "ERROR",
            },
        }
        level = os.environ.get("VLLM_LOGGING_LEVEL", "INFO").upper()
        settings = {
            "version": 1,
            "disable_existing_loggers": False,
            "handlers": handlers,
            "loggers": {"vllm": {"handlers": list(handlers), "level": level, "propagate": False}},
        }
        path = self._errors.with_name("logging.json")
        path.write_text(json.dumps(settings))
        os.environ[_VARIABLE] = str(path)
        try:
            yield
        finally:
            del os.environ[_VARIABLE]

    def cause(self, error: BaseException) -> BaseException:
        """Return the first exception that was logged, or else the one behind `error`."""
        logged = _EXCEPTION.search(self._errors.read_text("utf-8", errors="replace"))
        return RuntimeError(logged[0]) if logged else error.__cause__ or error
