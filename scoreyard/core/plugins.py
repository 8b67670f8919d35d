"""Finds the providers, solvers, metrics and reducers: each is a module in its package."""

import pkgutil
from functools import cache
from importlib import import_module

_SHARED = {"base", "registry", "http"}


@cache
def plugin_names(package: str) -> list[str]:
    """Return the names of a package's modules, less those that only hold shared code."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    return sorted(module.name for module in found if module.name not in _SHARED)


def plugin_class[T](package: str, name: str, base: type[T]) -> type[T]:
    """Import one module, and return the subclass of `base` that it defines."""
    module = import_module(f"{package}.{name}")
    [found] = (
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, base)
        and value.__module__ == module.__name__
    )
    return found
