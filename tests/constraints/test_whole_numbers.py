import heapq

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint

import driftswarm as ds


def test_units_are_shared_as_by_giving_each_to_the_cheapest_site():
    prices = np.random.default_rng(0).uniform(0.5, 5, 12)
    # The k-th unit at a site adds price * (2k - 1).
    least = sum(heapq.nsmallest(900, np.outer(prices, np.arange(1, 400, 2)).ravel()))
    total = LinearConstraint(np.ones(12), 900, 900)
    options = {"constraints": total, "max_evals": 3000, "target": 1.001 * least, "rng": 0}
    result = ds.minimize(lambda x: prices @ x**2, [ds.Integer(0, 200)] * 12, **options)
    assert result.success
    assert result.x.sum() == 900


def first_batch(space, rule):
    """The points that are left of a hundred scattered ones."""
    return ds.Optimizer(space, ds.PSO(particles=100), constraints=rule, rng=0).ask()


@pytest.mark.parametrize("seed", range(6))
def test_scattered_points_are_brought_onto_rows_that_some_point_meets(seed):
    rng = np.random.default_rng(seed)
    kinds = [
        (ds.Integer(-20, 50), 7),
        (ds.Integer(1, 1000, log=True), 30),
        (ds.Real(0, 10, step=0.25), 2.75),
        (ds.Choice([1, 2, 4, 8, 16]), 4),
    ]
    space, known = zip(*kinds * 3, *[((0, 1), 0.3)] * (seed % 2), strict=True)
    matrix = rng.integers(-3, 8, (3, len(space)))
    lower, upper = matrix @ known - [0, 0, np.inf], matrix @ known + [0, 5, 0]
    points = first_batch(space, LinearConstraint(matrix, lower, upper))
    assert len(np.unique(points, axis=0)) >= 85
    assert np.all((lower - 1e-8 <= points @ matrix.T) & (points @ matrix.T <= upper + 1e-8))


@pytest.mark.parametrize(
    ("variable", "function", "lower", "upper"),
    [(ds.Integer(0, 1), np.sum, 3, 3), (ds.Integer(-50, 50), lambda x: x @ x, 900, 1000)],
)
def test_a_function_serves_as_well_as_a_matrix(variable, function, lower, upper):
    points = first_batch([variable] * 30, NonlinearConstraint(function, lower, upper))
    assert len(points) >= 90
    assert all(lower <= function(x) <= upper for x in points)


def test_whole_numbers_stay_if_the_real_ones_are_enough():
    space = [ds.Integer(0, 9), (-20, 20)]
    points = first_batch(space, LinearConstraint([1, 1], 3, 3))
    assert points[:, 0].tolist() == first_batch(space, ())[:, 0].tolist()


def test_a_row_that_no_whole_numbers_meet_is_reported():
    odd = LinearConstraint([2, 4, 6], 31, 31)
    result = ds.minimize(pytest.fail, [ds.Integer(0, 20)] * 3, constraints=odd, max_evals=50, rng=0)
    assert not result.success
    assert result.violation == 1
