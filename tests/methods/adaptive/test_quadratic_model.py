"""The quadratic that guides CMA-ES when many points are in flight."""

import numpy as np
import pytest

from driftswarm.compiler.lanes import as_row
from driftswarm.engine.box import Codec
from driftswarm.engine.random import Random
from driftswarm.methods.adaptive import quadratic_model
from driftswarm.parts.cma_es import CMAES

RNG = np.random.default_rng(0)
ROOT = RNG.normal(size=(4, 4)) * [[1], [10], [100], [1000]]


def test_a_quadratic_is_recovered_up_to_its_scale():
    points, gradient, hessian = RNG.normal(size=(40, 4)), ROOT[0], ROOT[:3].T @ ROOT[:3]
    values = 7 + points @ gradient + np.einsum("ij,jk,ik->i", points, hessian, points) / 2
    slopes, curvatures, misfit = quadratic_model.fit(points, values)
    scale = np.median(values) - values.min()
    np.testing.assert_allclose(slopes * scale, gradient, rtol=1e-6)
    np.testing.assert_allclose(curvatures * scale, hessian, rtol=1e-6)
    assert misfit < 1e-12


def test_noise_is_a_misfit():
    assert quadratic_model.fit(RNG.normal(size=(60, 4)), RNG.normal(size=60))[2] > 0.5


def test_cma_es_moves_to_the_minimum_and_takes_on_its_shape():
    box = Codec.between(np.zeros(4), np.ones(4)).box
    cma = CMAES.within(box, Random.seeded(0), 10)
    cma.restart(as_row(np.full(4, 0.5)), 0.01)
    model, lowest = quadratic_model.QuadraticModel.of(cma), [0.51, 0.5, 0.495, 0.5]
    hessian = np.diag([1.0, 10.0, 100.0, 1000.0])
    for point in RNG.normal(0.5, 0.01, (40, 4)):
        model.add(as_row(point), (point - lowest) @ hessian @ (point - lowest))
    model.guide()
    np.testing.assert_allclose(cma.centre, lowest, atol=1e-9)
    assert np.linalg.cond(cma.shape @ hessian @ cma.shape.T) == pytest.approx(1000**0.3)
