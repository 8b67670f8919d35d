"""Applies a LoRA adapter to a transformers model in place, with peft."""

from importlib import import_module
from pathlib import Path
from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.models.weights.adapters import adapter_settings, changes_base

_NAME = "default"


class Lora:
    """A LoRA adapter on a model. It is not merged: 16 bits would round small changes away."""

    def __init__(self, model: Any, folder: Path) -> None:
        peft, settings = import_module("peft"), adapter_settings(folder)
        config = peft.LoraConfig.from_pretrained(str(folder))
        saved = peft.load_peft_weights(str(folder), device=str(model.device))
        # An adapter may bring whole layers, which overwrite the base's.
        self.removable = all(".lora_" in name for name in saved) and not (
            changes_base(settings) or settings.get("layer_replication")
        )
        self._wrapped = peft.PeftModel(model, config, _NAME)
        # peft would only warn, and answer with as much of the adapter as it found.
        report = peft.set_peft_model_state_dict(self._wrapped, saved, _NAME)
        missing = [name for name in report.missing_keys if ".lora_" in name]
        if mismatched := [*report.unexpected_keys, *missing]:
            raise InputError(
                f"the adapter {folder} was made for another model: see {mismatched[0]}."
            )
        model.eval()

    def remove(self) -> None:
        """Take the adapter's layers out. That restores the base only if it is `removable`."""
        self._wrapped.unload()
