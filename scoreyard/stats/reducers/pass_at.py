"""pass@k: the chance that at least one of k samples, drawn from those scored, passes."""

import numpy as np

from scoreyard.stats.reducers.base import Reducer
from scoreyard.stats.sampling import Floats


class PassAt(Reducer):
    """The unbiased estimate of pass@k. A sample passes at 1, and k of them must be scored."""

    name = "pass@K"

    def reduce(self, samples: Floats) -> Floats:
        scored, wrong = (~np.isnan(samples)).sum(axis=1), (samples < 1).sum(axis=1)
        all_wrong = np.ones(len(samples))
        for drawn in range(min(self.k, samples.shape[1])):
            all_wrong *= np.maximum(wrong - drawn, 0) / np.maximum(scored - drawn, 1)
        return np.where(scored >= self.k, 1 - all_wrong, np.nan)
