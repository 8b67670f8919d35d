import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoreyard.stats.reducers import reducer


@pytest.mark.parametrize("name", ["mean7", "pass@", "pass@0", "pass", "base", ""])
def test_a_name_that_is_no_reducer_is_refused(name):
    with pytest.raises(ValueError, match=r"no reducer|at least 1"):
        reducer(name)


@given(
    st.lists(st.tuples(st.sampled_from([0.0, 0.5, 1.0]), st.booleans()), min_size=3, max_size=6),
    st.sampled_from(["mean", "pass@1", "pass@3"]),
)
def test_the_bounds_hold_whatever_the_unscored_samples_turn_out_to_be(samples, name):
    [final] = reducer(name)([[value for value, _ in samples]])
    [low], [high] = reducer(name).bounds([[value if seen else np.nan for value, seen in samples]])
    assert low - 1e-12 <= final <= high + 1e-12
