"""The interface of an engine, and the options that it is loaded with."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import msgspec

from scoreyard.core.records import Request, Response


class Engine(Protocol):
    """A loaded model. It takes many calls at once, and one that fails raises ItemError alone."""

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
    """An engine that can change its weights without restarting."""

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
