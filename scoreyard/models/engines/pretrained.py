"""What the engines share when they load a model."""

import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import torch
from transformers.utils.logging import disable_progress_bar

from scoreyard.core.errors import InputError
from scoreyard.models.engines.base import LoadOptions
from scoreyard.models.engines.linear import mkl_is_slow, use_onednn
from scoreyard.models.weights.model_files import trusts_code

TRUST_ADVICE = "If you trust that, set `engine_args: {trust_remote_code: true}`."
_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_OUT_OF_MEMORY = re.compile(r"(out of|allocate|free|available|cache) memory", re.IGNORECASE)
_MEMORY_ADVICE = (
    "Raise `gpus`, lower `max_model_len`, choose a smaller `dtype` or a `quantization`, "
    "or lower `max_num_seqs` in `engine_args`."
)


def explain(error: BaseException) -> str:
    """Return the cause of a library's error, with the fix if memory ran out."""
    cause = str(error) if type(error) is RuntimeError else f"{type(error).__name__}: {error}"
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(cause):
        return f"Out of memory. {_MEMORY_ADVICE} ({cause})"
    if "`trust_remote_code=True`" in cause:
        return f"it comes with Python code of its own. {TRUST_ADVICE}"
    return cause


def require_gpu(load: LoadOptions) -> None:
    """Raise InputError if the model was given a GPU that torch can't use."""
    if load.gpus and not torch.cuda.is_available():
        raise InputError(
            f"it was given {load.gpus:g} GPU, but torch finds none on {socket.gethostname()}. "
            "Check the driver, that torch is a CUDA build and that the container is given the "
            "cards. To use the CPU, set `gpus: 0` and `engine: transformers`."
        )


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Turn whatever goes wrong while a model loads into an InputError."""
    if not (folder / "config.json").is_file():
        raise InputError(f"Can't load the model in {folder}: it has no config.json.")
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, InputError) else explain(error)
        raise InputError(f"Can't load the model in {folder}: {cause}") from error


def cpu_cache_bytes() -> int:
    """Return the default size of a KV cache on the CPU. Other replicas share the machine."""
    return min(psutil.virtual_memory().available // 4, 4 * 2**30)


def reading_args(load: LoadOptions) -> dict[str, Any]:
    """Return the arguments with which to read a tokenizer or a config."""
    return {"trust_remote_code": trusts_code(load.engine_args)}


def model_args(load: LoadOptions) -> dict[str, Any]:
    """Return the arguments of `from_pretrained`. Raises InputError for what only vLLM can do."""
    if load.quantization:
        raise InputError(
            "`quantization` needs `engine: vllm`. Without it, weights load as they were saved."
        )
    if load.gpus > 1:
        raise InputError("`gpus` above 1 needs `engine: vllm`.")
    disable_progress_bar()
    return {"dtype": _dtype(load), **reading_args(load)}


def make_ready(model: Any, load: LoadOptions, missing_weights: Iterable[str]) -> Any:
    """Put a loaded model on its device for inference. Raises InputError if it lacks weights."""
    # transformers fills gaps with random numbers. BERT's pooler is never used here.
    if missing := sorted(key for key in missing_weights if not key.startswith("pooler.")):
        raise InputError(
            f"{len(missing)} weights of {type(model).__name__} are missing, such as {missing[0]}."
        )
    if not load.gpus and mkl_is_slow():
        use_onednn(model)
    return model.to("cuda" if load.gpus else "cpu").eval()


def _dtype(load: LoadOptions) -> Any:
    if load.dtype in _DTYPES:
        return _DTYPES[load.dtype]
    if load.dtype != "auto":
        raise InputError(f"`dtype` is {load.dtype!r}. Choose from: auto, {', '.join(_DTYPES)}.")
    if load.gpus:
        return "auto"
    # Without these instructions bfloat16 is emulated, several times slower than float32.
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if native else torch.float32
