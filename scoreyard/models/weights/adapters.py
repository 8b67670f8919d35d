"""LoRA adapters in peft's layout."""

from pathlib import Path
from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.models.weights import model_files


def adapter_settings(folder: Path) -> dict[str, Any]:
    """Return an adapter's config. Raises InputError unless it is plain LoRA."""
    settings = model_files.read_settings(folder / model_files.ADAPTER_CONFIG)
    if settings.get("peft_type") != "LORA" or settings.get("alora_invocation_tokens"):
        raise InputError(f"{folder} is not a plain LoRA adapter. Merge it into its base first.")
    return settings


def changes_base(settings: dict[str, Any]) -> bool:
    """Whether the adapter began with a part of the base's weights, as PiSSA and similar ones do."""
    start = str(settings.get("init_lora_weights"))
    return start.startswith(("pissa", "olora", "loftq", "corda", "lora_ga"))


def find_base(
    source: str, fingerprint: str, given: str | None, *, with_code: bool
) -> tuple[str, str] | None:
    """Return the model that an adapter applies to, with its fingerprint. None for a whole model."""
    folder = model_files.settings_folder(source, fingerprint)
    if not model_files.is_adapter(folder):
        if given:
            raise InputError(f"`base` is for adapters, and {source} holds no adapter_config.json.")
        return None
    settings = adapter_settings(folder)
    try:
        base = given or model_files.locate(settings.get("base_model_name_or_path") or "?", folder)
        revision = None if given else settings.get("revision")
        found = model_files.fingerprint(base, revision, with_code=with_code)
        if model_files.is_adapter(model_files.settings_folder(base, found)):
            raise InputError(f"{base} is itself an adapter.")
    except InputError as error:
        raise InputError(f"the adapter's base: {error} Name the base with `base`.") from None
    return base, found
