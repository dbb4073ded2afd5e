"""Which option leads under noise."""

import numpy as np
import pytest

from driftswarm.methods.adaptive.noise.selection import standings


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1.0, 2.5e307])
def test_the_leader_is_judged_cautiously_and_lags_are_in_standard_errors(unit):
    means, errors = unit * np.array([[0.0, 1.0, 6.0], [4.0, 3.0, 4.0]])
    leader, lags = standings(means, errors * [1.1, 1.0, 1.0])
    assert (leader, lags[0], lags[2]) == (1, 0.0, pytest.approx(1.0))
