"""Parts of a spec, as they are typed on the command line."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

from scoreyard.core.errors import InputError
from scoreyard.spec.base import parse_yaml

_NAMED = re.compile(r"([^=/{}:@]+)=(.+)", re.DOTALL)
_ENDPOINT = re.compile(r"(.+?)@(https?://.+)")


def models(given: Iterable[str], api_key_env: str | None = None) -> dict[str, Any]:
    """Parse models: each a hub id, a folder, `MODEL@URL` or a YAML mapping, after any `NAME=`."""

    def read(text: str) -> tuple[str, dict[str, Any]]:
        if endpoint := _ENDPOINT.fullmatch(text):
            key = {"api_key_env": api_key_env} if api_key_env else {}
            return endpoint[1], {"base_url": endpoint[2], "model": endpoint[1], **key}
        if "://" in text:
            raise InputError("Write an endpoint with its model's name: MODEL@http://host:port/v1.")
        name = series_name(text) if "*" in text else PurePath(text).name
        return name, {"hosted": _from_here(text)}

    return _named(given, read, ("model", "hosted", "column"))


def datasets(given: Iterable[str], builtins: Iterable[str]) -> dict[str, Any]:
    """Parse datasets: each a benchmark's name, a path or a YAML mapping, after any `NAME=`."""
    known = set(builtins)

    def read(text: str) -> tuple[str, dict[str, Any]]:
        name = PurePath(text).name.partition(".")[0].strip("*") or "data"
        return (text, {"builtin": text}) if text in known else (name, {"path": _from_here(text)})

    return _named(given, read, ("builtin", "path", "hub"))


def metrics(given: Iterable[str]) -> dict[str, Any]:
    """Parse metrics: each a type or a YAML mapping, after any `NAME=`."""
    return _named(given, lambda text: (text, {"type": text}), ("type",))


def series_name(glob: str) -> str:
    """Return the series name for a glob of checkpoints: that of the folder holding them."""
    return Path(glob.partition("*")[0] + "_").absolute().parent.name or "models"


def variables(given: Iterable[str]) -> dict[str, str]:
    """Parse `NAME=VALUE` pairs."""
    parts = [text.partition("=") for text in given]
    if not all(equals for _, equals, _ in parts):
        raise InputError("Write a variable as NAME=VALUE.")
    return {name: value for name, _, value in parts}


def _from_here(text: str) -> str:
    """A typed path starts from the current folder, not from the spec's."""
    path = Path(text)
    return str(path.absolute()) if path.exists() or ("*" in text and "://" not in text) else text


def _named(given: Iterable[str], read: Any, naming_keys: tuple[str, ...]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for text in given:
        own, text = named.groups() if (named := _NAMED.fullmatch(text)) else (None, text)
        if text.lstrip().startswith("{"):
            options = parse_yaml(text.encode(), "The mapping on the command line")
            name = next((str(options[key]) for key in naming_keys if key in options), "unnamed")
        else:
            name, options = read(text)
        if (name := own or name) in found:
            raise InputError(f"Two are called {name!r}. Name each, as in first=... and second=...")
        found[name] = options
    return found
