"""GDBG against hand-worked values and its formulas as they are usually written."""

import numpy as np
import pytest

from driftswarm.problems import GDBG


def weierstrass(y):
    n = np.arange(21)[:, None]
    return np.sum(0.5**n * (np.cos(2 * np.pi * 3.0**n * (y + 0.5)) - np.cos(np.pi * 3.0**n)))


def ackley(y):
    funnel, ripple = -0.2 * np.sqrt(np.mean(y**2)), np.mean(np.cos(2 * np.pi * y))
    return 20 + np.e - 20 * np.exp(funnel) - np.exp(ripple)


FUNCTIONS = [
    (100, lambda y: y @ y),
    (5, lambda y: np.sum(y**2 + 10 - 10 * np.cos(2 * np.pi * y))),
    (0.5, weierstrass),
    (100, lambda y: 1 + y @ y / 4000 - np.prod(np.cos(y / np.sqrt(np.arange(len(y)) + 1)))),
    (32, ackley),
]


def rotation(state):
    matrix = np.diag(state.cosines)
    matrix[state.partners, np.arange(len(matrix))] += state.sines
    return matrix


def plain_value(state, x):
    gaps, turn, values = np.clip(x, -50, 50) - state.centres.T, rotation(state), []
    weights = np.exp(-np.linalg.norm(gaps, axis=1) / np.sqrt(2 * len(x)))
    weights[weights < weights.max()] *= 1 - weights.max() ** 10
    for gap, height, function in zip(gaps, state.heights, state.functions, strict=True):
        half, g = FUNCTIONS[function]
        values.append(height - 2000 * g(half / 50 * gap @ turn) / abs(g(half * turn.sum(axis=0))))
    return np.average(values, weights=weights)


@pytest.mark.parametrize(
    ("peaks", "dim", "drift"), [(1, 1, False), (10, 5, False), (17, 2, True), (8, 20, False)]
)
def test_values_match_the_plain_formulas(peaks, dim, drift):
    problem = GDBG(peaks=peaks, dim=dim, change_every=5, environments=30, drift=drift, rng=0)
    state, rng = problem.landscape, np.random.default_rng(0)
    while not problem.done:
        assert problem.peek(state.centres[:, state.heights.argmax()]) == problem.optimum
        x = rng.choice(state.centres.T) + rng.normal(size=dim) * 10 ** rng.uniform(-9, 2)
        expected = plain_value(state, x)
        assert problem(x) == pytest.approx(expected, abs=1e-8)


def test_hand_worked_values():
    problem = GDBG(peaks=2, dim=1)
    state = problem.landscape
    state.centres[0], state.heights[:], state.functions[:] = (0, 2), (60, 40), 0
    state.survey()
    assert problem([1]) == pytest.approx(50 - 2000 / 50**2)  # Midway, so the weights are equal.
    weight = np.exp(-(2**0.5)) * (1 - np.exp(-10 / 2**0.5))
    assert problem([-1]) == pytest.approx((59.2 + weight * 32.8) / (1 + weight))


def test_far_from_every_peak_the_nearest_counts():
    problem = GDBG(peaks=2, dim=1, box=(1e4, 1e5))
    state = problem.landscape
    state.centres[0], state.heights[:], state.functions[:] = (2e4, 9e4), 50, 0
    state.survey()
    assert problem([0]) == pytest.approx(50 - 2000 * (1e4 / 50) ** 2)


@pytest.mark.parametrize(
    ("dim", "planes"), [(1, {0}), (2, {1}), (3, {1}), (5, {1, 2}), (6, {1, 2})]
)
def test_the_rotation(dim, planes):
    turns = [rotation(GDBG(dim=dim, rng=seed).landscape) for seed in range(20)]
    assert {np.sum(np.diag(turn) != 1) / 2 for turn in turns} == planes
    for turn in turns:
        np.testing.assert_allclose(turn @ turn.T, np.eye(dim), atol=1e-15)
        assert (turn[-1, -1] == 1) == (dim != 2)


def test_a_change_moves_each_peak_and_draws_its_function_anew():
    problem = GDBG(peaks=2000, shift=3, box=(-1e9, 1e9), heights=(-1e9, 1e9), change_every=1, rng=0)
    state = problem.landscape
    centres, heights, functions = state.centres.copy(), state.heights.copy(), state.functions.copy()
    problem(np.zeros(5))
    np.testing.assert_allclose(np.linalg.norm(state.centres - centres, axis=0), 3, atol=1e-5)
    assert np.std(state.heights - heights) == pytest.approx(7, rel=0.05)
    assert np.mean(state.functions == functions) == pytest.approx(0.2, abs=0.03)
    assert np.bincount(state.functions) == pytest.approx([400] * 5, rel=0.15)
