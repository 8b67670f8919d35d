"""Reducers turn an item's samples into one value. Each is a module here, with its `name`.

May import `stats.sampling`.
"""

from functools import cache

from scoreyard.core.plugins import plugin_class, plugin_names
from scoreyard.stats.reducers.base import Reducer


@cache
def reducer(name: str) -> Reducer:
    """Return the reducer that a name such as `mean` or `pass@8` stands for."""
    stem = name.rstrip("0123456789")
    k = [int(digits)] if (digits := name.removeprefix(stem)) else []
    for module in plugin_names(__name__):
        if (kind := plugin_class(__name__, module, Reducer)).name == stem and bool(
            k
        ) != stem.isalpha():
            return kind(*k)
    raise ValueError(f"There is no reducer {name!r}.")
