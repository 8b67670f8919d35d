"""The base class of all reducers."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from scoreyard.stats.sampling import Floats


class Reducer:
    """Turns each item's samples into one value.

    It works on an array of items x samples, with values on 0..1 and NaN for an unscored sample.
    """

    name: ClassVar[str]
    """Such as `mean`. A closing `K` stands for a number, as in `pass@K`."""

    def __init__(self, k: int = 1) -> None:
        if k < 1:
            raise ValueError("k must be at least 1")
        self.k = k

    def reduce(self, samples: Floats) -> Floats:
        """Return each item's value, or NaN if too few of its samples are scored."""
        raise NotImplementedError

    def __call__(self, samples: ArrayLike) -> Floats:
        return self.reduce(np.asarray(samples, dtype=float))

    def bounds(self, samples: ArrayLike) -> tuple[Floats, Floats]:
        """Return each item's lowest and highest value once all of its samples are scored."""
        low, high = (self(np.nan_to_num(samples, nan=end)) for end in (0.0, 1.0))
        return np.nan_to_num(low, nan=0.0), np.nan_to_num(high, nan=1.0)
