"""Random points against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats
from stepping import unit_box

from driftswarm.engine.random import Random
from driftswarm.parts.sampling import Cloud, cauchy


@pytest.mark.parametrize("dim", [1, 5, 7, 20])
@pytest.mark.parametrize("shape", ["ball", "centre-weighted", "shell"])
def test_clouds_have_their_distributions(shape, dim):
    cloud, points = Cloud.of(shape, unit_box(dim), Random.seeded(1)), np.zeros((600, dim))
    for point in points:
        cloud.sample(point, np.full(dim, 0.5), 0.1)
    offsets = (points - 0.5) / 0.1
    lengths = np.linalg.norm(offsets, axis=1)
    assert np.all(abs(offsets.mean(axis=0)) < 4 / np.sqrt(600 * dim))
    if shape == "shell":
        np.testing.assert_allclose(lengths, 1.0)
    else:
        law = stats.powerlaw(dim) if shape == "ball" else stats.halfnorm(scale=1 / 3)
        assert stats.kstest(lengths, law.cdf).pvalue > 1e-3


def test_cauchy_numbers():
    rng = Random.seeded(0)
    assert stats.kstest(np.ravel([cauchy(rng) for _ in range(300)]), "cauchy").pvalue > 1e-3
