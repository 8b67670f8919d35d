"""What a model's folder says about it, read without loading it."""

import json
import zipfile
from pathlib import Path
from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.core.keys import digest
from scoreyard.models.weights import model_files

_LONGEST_HEADER = 10**8
_TOKENIZER_FILES = "tokenizer.json", "vocab.json", "vocab.txt", "*.model", "*.tiktoken"
_ABOUT_THE_SAVE = {"_name_or_path", "transformers_version", "use_cache"}


def tensors(path: Path) -> dict[str, Any]:
    """Return each tensor's type and shape. Raises InputError if the file is cut short."""
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(min(length, _LONGEST_HEADER)))
        header.pop("__metadata__", None)
        end = max(entry["data_offsets"][1] for entry in header.values())
        if path.stat().st_size == 8 + length + end:
            return {name: (entry["dtype"], entry["shape"]) for name, entry in header.items()}
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        pass
    raise InputError(f"{path.name} is cut short or damaged")


def require_complete(folder: Path) -> None:
    """Raise InputError, saying what is missing, unless all that loading needs is there."""
    adapter = model_files.is_adapter(folder)
    if not model_files.is_model(folder):
        raise InputError("it has no config.json")
    model_files.read_settings(
        folder / (model_files.ADAPTER_CONFIG if adapter else model_files.CONFIG)
    )
    if not (files := model_files.weight_files(folder)):
        raise InputError("it has no weights")
    indexes = list(folder.glob(f"*{files[0].suffix}.index.json"))
    if not indexes and "-of-" in files[0].name:
        raise InputError("the index of its weights is missing")
    for index in indexes:
        for name in set(model_files.read_settings(index).get("weight_map", {}).values()):
            if not (folder / name).is_file():
                raise InputError(f"{name} is missing")
    for path in files:
        if path.suffix == ".safetensors":
            tensors(path)
        elif not zipfile.is_zipfile(path):  # An archive's directory is written last.
            raise InputError(f"{path.name} is cut short or damaged")
    if not (adapter or has_tokenizer(folder)):
        raise InputError("it has no tokenizer. Save that with each checkpoint")


def has_tokenizer(folder: Path) -> bool:
    """Whether the folder holds a tokenizer's vocabulary."""
    return bool(_tokenizer_files(folder))


def architecture(folder: Path) -> str | None:
    """Equal for two models if one's weights can replace the other's in a running engine.

    The tensors' names count, because vLLM keeps the old value of any that a checkpoint lacks.
    """
    try:
        config = model_files.read_settings(folder / model_files.CONFIG)
        shapes = [
            each for path in model_files.weight_files(folder) for each in tensors(path).items()
        ]
    except InputError:
        return None
    if not shapes or "quantization_config" in config:
        return None
    kept = sorted((key, config[key]) for key in config.keys() - _ABOUT_THE_SAVE)
    read_once = [*_tokenizer_files(folder), *model_files.code_files(folder)]
    return digest(kept, sorted(shapes), [path.read_bytes() for path in read_once]).hex()


def _tokenizer_files(folder: Path) -> list[Path]:
    return [path for pattern in _TOKENIZER_FILES for path in sorted(folder.glob(pattern))]
