"""The mean of an item's scored samples."""

import numpy as np

from scoreyard.stats.reducers.base import Reducer
from scoreyard.stats.sampling import Floats


class Mean(Reducer):
    """The default reducer: the mean of an item's scored samples."""

    name = "mean"

    def reduce(self, samples: Floats) -> Floats:
        if samples.shape[1] == 1:
            return samples[:, 0]  # The usual case, which then takes no memory.
        scored = (~np.isnan(samples)).sum(axis=1)
        means: Floats = np.nansum(samples, axis=1) / np.where(scored > 0, scored, np.nan)
        return means
