"""What counts as a change."""

import numpy as np

from driftswarm.parts.detection import differs


def test_rounding_is_not_a_change():
    assert not any(differs(*pair) for pair in [(1.0, 1 + 1e-15), (0.0, 0.0), (np.inf, np.inf)])
    assert all(differs(*pair) for pair in [(1.0, 1 + 1e-9), (0.0, 1e-300), (np.inf, 1.0)])
