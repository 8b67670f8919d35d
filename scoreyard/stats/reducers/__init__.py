"""Reducers turn an item's samples into one value. Each is a module here, with its `name`.

May import `stats.sampling`.
"""

from functools import cache

from scoreyard.core.plugins import plugin_classes
from scoreyard.stats.reducers.base import Reducer


@cache
def reducer(name: str) -> Reducer:
    """Return the reducer that a name such as `mean` or `pass@8` stands for."""
    kinds = {kind.name: kind for kind in plugin_classes(__name__, Reducer)}
    stem = name.rstrip("0123456789")
    if (kind := kinds.get(name if stem == name else f"{stem}K")) is None:
        raise ValueError(f"There is no reducer {name!r}.")
    return kind(int(name.removeprefix(stem) or 1))
