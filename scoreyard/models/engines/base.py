"""What every engine is."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import msgspec

from scoreyard.core.errors import ItemError, RunStoppedError
from scoreyard.core.records import Request, Response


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
    """429."""


class QuotaError(RateLimitError):
    """The endpoint says that a quota is used up."""


class RefusedError(ItemError):
    """May be the fault of one item, or of the key, the account or the model's name."""


class EngineDiedError(RunStoppedError):
    """The engine's own process has ended, and only a new engine can go on."""


class Engine(Protocol):
    """Takes many calls at once. One that can't be answered raises ItemError, and only that one."""

    async def generate(self, request: Request) -> Response: ...

    async def embed(self, texts: list[str]) -> list[list[float]]: ...

    async def close(self) -> None: ...


class ModelFiles(NamedTuple):
    """A model on this node's disk."""

    folder: Path
    adapter: Path | None = None
    """A LoRA adapter to apply to it."""


@runtime_checkable
class SwappableEngine(Protocol):
    async def swap(self, files: ModelFiles, *, same_base: bool) -> None:
        """Take other weights of the same architecture, and forget every cached prefix.

        No call is in flight. If this raises, the engine is fit only to be closed.
        """


class LoadOptions(msgspec.Struct, frozen=True):
    """How a replica loads a hosted model. An engine class takes the weights' folder and this."""

    max_model_len: int | None = None
    """None: 8192, or the model's own limit if that is lower."""
    dtype: str = "auto"
    quantization: str | None = None
    gpus: float = 0
    """0 for the CPU, a part of one card, or several cards for tensor parallelism."""
    threads: int | None = None
    """The most CPU threads, shared with the node's other busy engines. None: torch's default."""
    engine_args: dict[str, Any] = {}
    chat_template_args: dict[str, Any] = {}
    """Such as `enable_thinking: false`."""
