"""Finds the providers, solvers, metrics and reducers: each is a module in its package."""

import pkgutil
from functools import cache
from importlib import import_module


@cache
def module_names(package: str) -> list[str]:
    """Return the names of a package's modules, without importing them."""
    return sorted(module.name for module in pkgutil.iter_modules(import_module(package).__path__))


def plugin_classes[T](package: str, base: type[T], *names: str) -> list[type[T]]:
    """Import the named modules of a package, or all, and return their subclasses of `base`."""
    return [
        value
        for module in (
            import_module(f"{package}.{name}") for name in names or module_names(package)
        )
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, base) and value is not base
        if value.__module__ == module.__name__
    ]
