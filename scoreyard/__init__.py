"""An open evaluation cluster for language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from scoreyard.core.errors import InputError, ScoreyardError

if TYPE_CHECKING:
    from scoreyard.api.functions import (
        compare,
        export,
        gate,
        history,
        items,
        leaderboard,
        report,
        resume,
        run,
    )

__all__ = [
    "InputError",
    "ScoreyardError",
    "compare",
    "export",
    "gate",
    "history",
    "items",
    "leaderboard",
    "report",
    "resume",
    "run",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use: the CLI, the workers and the sandbox import this package too.
    if name in __all__:
        return getattr(import_module("scoreyard.api.functions"), name)
    raise AttributeError(f"module 'scoreyard' has no attribute {name!r}")
