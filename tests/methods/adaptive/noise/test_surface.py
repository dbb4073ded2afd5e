"""The regression quadratic, against quadratics that are known."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from driftswarm.methods.adaptive.noise import surface

ROOT = np.array([[2.0, 1.0, 0.0], [0.0, 1.0, -0.5], [0.0, 0.0, 1.5]])
ROOM = np.empty(20_000)
MINIMUM = np.array([0.5, -1.0, 0.2])


@pytest.mark.parametrize("outliers", [0.0, 0.1])
def test_the_minimum_and_the_shape_are_found(outliers):
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(3, 500))
    values = np.sum((ROOT @ (draws - MINIMUM[:, None])) ** 2, axis=0) + rng.normal(0, 0.1, 500)
    values += 100 * rng.standard_cauchy(500) * (rng.random(500) < outliers)
    quadratic = surface.fit(draws, values, ROOM)
    np.testing.assert_allclose(-quadratic.inverse @ quadratic.gradient, MINIMUM, atol=0.05)
    expected = np.linalg.eigvalsh(ROOT.T @ ROOT)
    found = quadratic.curvatures
    np.testing.assert_allclose(found / found.sum(), expected / expected.sum(), rtol=0.1)


def test_a_hill_or_a_constant_is_no_bowl():
    draws = np.random.default_rng(0).normal(size=(3, 100))
    assert surface.fit(draws, -np.sum(draws**2, axis=0), ROOM) is None
    assert surface.fit(draws, np.ones(100), ROOM) is None


def test_a_step_at_a_wall_agrees_with_bounded_least_squares():
    low, high = np.full(3, -0.4), np.full(3, 2.0)
    step, is_held = surface.held_within(MINIMUM, np.linalg.inv(ROOT.T @ ROOT), low, high)
    np.testing.assert_allclose(step, lsq_linear(ROOT, ROOT @ MINIMUM, (low, high), "bvls").x)
    assert is_held.tolist() == [False, True, False]
