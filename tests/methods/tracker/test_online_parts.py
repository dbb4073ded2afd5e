"""The online tracker's filters and projection, against plain references."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

from driftswarm.engine.random import Random
from driftswarm.methods.tracker.online import constants
from driftswarm.methods.tracker.online.dither import Dither
from driftswarm.methods.tracker.online.filters import Filters
from driftswarm.methods.tracker.online.region import Region
from driftswarm.methods.tracker.online.terms import Terms


def turned_dither(dim, rng):
    terms = Terms.of(dim)
    dither, curvature = Dither.of(terms, np.zeros(dim), np.zeros(dim, bool)), rng.random(terms.size)
    for k in range(3 * dim):
        dither.stretch(k % dim, rng.uniform(0.5, 2.0))
        dither.align(curvature, k % dim)
    dither.summarise()
    return dither


@pytest.mark.parametrize("dim", [1, 3, 8])
def test_a_tick_and_a_reading_match_a_dense_kalman_filter(dim):
    rng, lane = np.random.default_rng(dim), 1
    filters = Filters.of(turned_dither(dim, rng), constants.MEMORIES)
    terms, size = filters.terms, filters.terms.size
    root, mean, move = rng.normal(size=(size, size)), rng.normal(size=size), rng.normal(size=dim)

    def features(z):
        products = z[terms.rows] * z[terms.columns] * np.where(terms.rows == terms.columns, 0.5, 1)
        return np.r_[1.0, 0.0, z, np.zeros(dim), products]

    def a_tick_later(state):
        (level, rate), gradient, velocity, bends = np.split(state, [2, 2 + dim, 2 + 2 * dim])
        hessian = np.zeros((dim, dim))
        hessian[terms.rows, terms.columns] = hessian[terms.columns, terms.rows] = bends
        level += rate + (gradient + velocity + hessian @ move / 2) @ move
        rate, kept = constants.RATE_DECAY * rate, filters.persistence[lane]
        return np.r_[level, rate, gradient + velocity + hessian @ move, kept * velocity, bends]

    def advanced(covariance):
        filters.origin[:], filters.mean[:, lane] = 0.0, mean
        filters.covariance[..., lane] = covariance
        filters.advance(move, 1.0)
        return filters.mean[:, lane].copy(), filters.covariance[..., lane].copy()

    transition = np.transpose([a_tick_later(unit) for unit in np.eye(size)])
    drift, (mean, covariance) = advanced(0.0)[1], advanced(root @ root.T)
    np.testing.assert_allclose(covariance - drift, transition @ root @ root.T @ transition.T, 1e-6)

    seen = features(0.01 * rng.normal(size=dim))
    variance = seen @ covariance @ seen + 1.0
    gain = covariance @ seen / variance
    filters.predict(seen)
    filters.weigh(lane, seen @ mean + 0.5, 0.0)
    filters.update()
    np.testing.assert_allclose(filters.mean[:, lane], mean + 0.5 * gain)
    expected = covariance - variance * np.outer(gain, gain)
    np.testing.assert_allclose(filters.covariance[..., lane], expected, 1e-6, 1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_a_projection_matches_scipys(seed):
    rng = np.random.default_rng(seed)
    dither = turned_dither(3, rng)
    np.testing.assert_allclose(dither.axes @ dither.duals.T, np.eye(3), atol=1e-12)
    region, centre = Region.of(dither, np.zeros(3), np.ones(3)), np.array([0.01, 0.5, 0.99])
    region.is_used[0], region.slopes[0], region.rooms[0] = True, rng.normal(size=3), 0.5
    wanted, stiffness = 5.0 * rng.normal(size=3), rng.uniform(0.5, 2.0, 3)
    limits = [
        LinearConstraint(region.slopes[0], ub=0.5),
        LinearConstraint(100 * dither.axes.T, -100 * centre, 100 * (1 - centre)),
    ]
    expected = minimize(lambda s: stiffness @ (s - wanted) ** 2, np.zeros(3), constraints=limits).x
    region.project(centre, wanted, stiffness)
    np.testing.assert_allclose(wanted, expected, atol=0.02)


@pytest.mark.parametrize("dim", [1, 3, 12])
def test_each_round_of_the_dither_is_at_right_angles(dim):
    dither, rng, offsets = turned_dither(dim, np.random.default_rng(0)), Random.seeded(0), []
    for _ in range(2 * dim):
        dither.draw(rng)
        offsets.append(dither.duals @ dither.offset)
    for each in np.split(offsets / np.linalg.norm(offsets, axis=1, keepdims=True), 2):
        np.testing.assert_allclose(each @ each.T, np.eye(dim), atol=1e-9)
