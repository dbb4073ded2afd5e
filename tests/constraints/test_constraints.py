"""Constraints, against hand-worked optima and SciPy's SLSQP."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from scipy.optimize import LinearConstraint, NonlinearConstraint

import driftswarm as ds

SQUARE = [(-2, 2)] * 2
DISC = NonlinearConstraint(lambda x: x @ x, -np.inf, 1)


def solve(function, bounds, constraints, **options):
    options = {"max_evals": 3000, "rng": 0} | options
    return ds.minimize(function, bounds, constraints=constraints, **options)


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("repair", [False, True])
def test_only_feasible_points_reach_the_objective_and_each_counts(batch, repair):
    seen = []

    def slope(x):
        seen.extend(np.atleast_2d(x))
        return x.sum(axis=-1)

    result = solve(slope, SQUARE, DISC, batch=batch, repair=repair, x0=[2, 2])
    assert len(seen) == result.nfev == 3000
    assert max(x @ x for x in seen) <= 1 + 1e-8
    assert result.fun == pytest.approx(-np.sqrt(2), abs=1e-6 if repair else 1e-2)
    assert result.violation == 0
    assert np.abs(result.history["fun"]).max() < 2


@pytest.mark.parametrize("scale", [1e-4, 1, 1e12])
def test_a_curved_equality_at_any_scale(scale):
    circle = NonlinearConstraint(lambda x: scale * (x @ x), scale, scale)
    result = ds.maximize(sum, SQUARE, constraints=circle, max_evals=3000, rng=0)
    np.testing.assert_allclose(result.x, np.sqrt(0.5), atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_random_quadratic_programs_agree_with_slsqp(seed):
    rng = np.random.default_rng(seed)
    centre, matrix, bounds = rng.normal(0, 1, 5), rng.normal(size=(6, 5)), [(0, 1)] * 5
    inside = matrix @ rng.uniform(0.2, 0.8, 5)
    constraints = [
        LinearConstraint(matrix[:2], inside[:2], inside[:2]),
        LinearConstraint(matrix[2:], -np.inf, inside[2:] + 0.1),
    ]

    def distance(x):
        return (x - centre) @ (x - centre)

    peer = scipy.optimize.minimize(distance, centre, bounds=bounds, constraints=constraints)
    assert solve(distance, bounds, constraints).fun == pytest.approx(peer.fun, abs=1e-4)


def test_named_integer_and_logarithmic_variables():
    space = {"n": ds.Integer(0, 9), "fixed": (1, 1), "rate": ds.Real(1e-3, 1e3, log=True)}
    total = LinearConstraint(scipy.sparse.csr_array([[1.0, 1, 1]]), 6.5, 6.5)
    small = NonlinearConstraint(lambda p: p["n"], 0, 3)
    result = solve(lambda p: p["rate"], space, [total, small])
    assert result.x == {"n": 3, "fixed": 1, "rate": pytest.approx(2.5, abs=1e-8)}


def test_an_equality_of_integers():
    total = LinearConstraint([1, 1, 1], 10, 10)
    result = solve(lambda x: x @ ([1, 2, 3] * x), [ds.Integer(0, 10)] * 3, total)
    assert result.x.tolist() == [5, 3, 2]


def test_a_constraint_that_fails_makes_its_point_infeasible():
    def root(x):
        if x[0] < 0:
            raise ArithmeticError("negative")
        return np.sqrt(x[0]) if x[1] > -1 else np.nan

    constraint = NonlinearConstraint(root, 0.5, np.inf)
    with pytest.raises(ArithmeticError):
        solve(sum, SQUARE, constraint)
    result = solve(sum, SQUARE, constraint, on_error="skip")
    np.testing.assert_allclose(result.x, [0.25, -1], atol=1e-2)


@pytest.mark.parametrize(
    ("constraint", "options", "message"),
    [
        (DISC, {"method": "mqso"}, "static method"),
        (LinearConstraint([1, 1, 1], 0, 1), {}, "needs 2 columns"),
        (NonlinearConstraint(sum, 1, 0), {}, "no value lies between"),
        (NonlinearConstraint(sum, [0, 0], 1), {}, "gave 1 numbers for 2"),
        (NonlinearConstraint(lambda x: None, 0, 1), {}, "not None"),
    ],
)
def test_mistakes_are_named(constraint, options, message):
    with pytest.raises(ValueError, match=message):
        solve(pytest.fail, SQUARE, constraint, **options)


def test_repair_finds_a_simplex_in_many_dimensions():
    total = LinearConstraint(np.ones(500), 1, 1)
    result = solve(lambda x: x @ x, [(0, 1)] * 500, total, max_evals=50)
    assert result.nfev == 50
    assert result.x.sum() == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize(
    "constraint",
    [
        {"type": "ineq", "fun": lambda x: x[0] + x[1] >= 3},
        {"type": "eq", "fun": lambda x: bool(x[0] == 1)},
        {"type": "ineq", "fun": lambda x: [x[0], x[1] > 0]},
        NonlinearConstraint(lambda x: x > 0, -np.inf, 0),
    ],
)
def test_a_constraint_that_gives_true_or_false_is_refused(constraint):
    with pytest.raises(ValueError, match="not True or False"):
        solve(pytest.fail, SQUARE, constraint, on_error="skip")


def test_bounds_that_ask_for_true_are_honoured():
    result = solve(lambda x: x @ x, SQUARE, NonlinearConstraint(lambda x: x[0] > 1, 1, 1))
    assert result.fun == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("method", ["adaptive", "pso"])
@pytest.mark.parametrize("constraints", [(), NonlinearConstraint(sum, -9, 9)])
def test_huge_values_are_values(method, constraints):
    result = solve(lambda x: np.exp(470 + (x[0] - 1) ** 2), [(-2, 2)], constraints, method=method)
    assert result.x[0] == pytest.approx(1, abs=1e-4)
    assert result.fun == np.exp(470 + (result.x[0] - 1) ** 2)


def test_a_tiny_violation_is_a_violation():
    tiny = NonlinearConstraint(lambda x: 1e-20 * (1 + x @ x), -np.inf, 0)
    result = solve(pytest.fail, SQUARE, tiny, constraint_tolerance=0)
    assert result.violation == pytest.approx(1e-20, rel=1e-3, abs=0)
    assert "no feasible point" in result.message


@pytest.mark.parametrize("method", ["adaptive", "pso", "tracker"])
def test_calls_of_the_constraints_are_bounded(method):
    calls = []
    never = NonlinearConstraint(lambda x: calls.append(x) or x @ x, -2, -1)
    result = solve(pytest.fail, SQUARE, never, max_evals=50, method=method)
    assert len(calls) < 1200
    assert "constraints were called" in result.message
