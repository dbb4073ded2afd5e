"""`adaptive` as a whole: what it solves, and when it stops."""

import numba
import numpy as np
import pytest
from scipy.optimize import least_squares, lsq_linear

import driftswarm as ds

TIMES = np.linspace(1, 15, 15)


def bowl(x):
    return (x[0] - 1.0) ** 2 + (x[1] + 2.0) ** 2


def test_a_badly_scaled_fit_agrees_with_least_squares():
    def growth(x):
        return x[0] / (1 + np.exp(x[1] - 1e4 * x[2] * TIMES))

    truth = np.array([7e5, 5.3, 7.6e-5])
    data = growth(truth) * np.random.default_rng(0).normal(1, 0.02, len(TIMES))
    expected = least_squares(lambda x: growth(x) - data, truth, x_scale=truth, xtol=1e-14).x
    bounds = [(0, 1e8), (0, 50), (0, 1e-3)]
    result = ds.minimize(lambda x: np.sum((growth(x) - data) ** 2), bounds, max_evals=4000, rng=0)
    np.testing.assert_allclose(result.x, expected, rtol=1e-5)


def test_an_optimum_on_several_walls_agrees_with_bounded_least_squares():
    generator = np.random.default_rng(1)
    matrix, data = generator.normal(size=(12, 8)), 4 * generator.normal(size=12)
    expected = lsq_linear(matrix, data, (0, 1), "bvls").x
    assert 2 < np.isin(expected, (0, 1)).sum() < 8
    result = ds.minimize(
        lambda x: np.sum((matrix @ x - data) ** 2), [(0, 1)] * 8, max_evals=3000, rng=0
    )
    np.testing.assert_allclose(result.x, expected, atol=1e-6)


def test_a_cusp_in_a_corner_is_reached_exactly():
    assert ds.minimize(lambda x: np.sqrt(x).sum(), [(0, 1)] * 8, max_evals=4000, rng=0).fun == 0


@pytest.mark.parametrize(
    "name", ["sphere", "schwefel-2.21", "rosenbrock", "ackley", "griewank", "penalized-p16"]
)
def test_the_papers_functions_are_solved_with_their_optima_moved(name):
    problem = ds.problems.make_problem(name, moved=True, rng=0)
    assert ds.minimize(problem, problem.bounds, max_evals=750_150, target=1e-10, rng=0).success


def test_a_thousand_variables():
    problem = ds.problems.Sphere(1000, moved=True, rng=0)
    assert ds.run(problem, max_evals=150_000, rng=0).fun < 1e-10


def test_x0_is_followed_down_a_well_that_scattered_points_would_miss():
    def well(x):
        return min(1e4 * np.sum((x - 3) ** 2), 500 + x.sum())

    result = ds.minimize(well, [(-5, 5)] * 6, x0=[3.05] * 6, max_evals=1000, rng=0)
    np.testing.assert_allclose(result.x, 3, atol=1e-6)


def test_integers_that_pay_only_when_a_real_moves_with_them():
    def ridge(x):
        return 1e4 * (x[0] - x[1]) ** 2 + (x[0] - 13) ** 2

    result = ds.minimize(ridge, [ds.Integer(0, 30), (0, 30)], max_evals=4000, rng=0)
    np.testing.assert_allclose(result.x, 13, atol=1e-6)


def test_the_best_choice_is_found_although_each_has_its_own_optimum():
    bowls = {"a": (3, 0), "b": (-2, 2), "c": (0, 3), "d": (-4, 1)}

    def function(p):
        centre, floor = bowls[p["kind"]]
        return floor + 10 * (p["x"] - centre) ** 2

    space = {"x": (-5, 5), "kind": ds.Choice(list(bowls))}
    for seed in range(10):
        assert ds.minimize(function, space, max_evals=2000, target=1e-9, rng=seed).success


def test_the_automaton_needs_fewer_evaluations_than_chance():
    def cost(steering):
        problem, method = ds.problems.Schwefel12(moved=True, rng=0), ds.Adaptive(steering=steering)
        return ds.minimize(problem, problem.bounds, method=method, target=1e-8, rng=0).nfev

    assert 1.5 * cost("automaton") < cost("random")


@pytest.mark.parametrize("kind", ["bowl", "flat", "noise", "failures"])
def test_with_no_budget_it_stops_by_itself(kind):
    noise = np.random.default_rng(0).normal
    functions = {"bowl": bowl, "flat": lambda x: 1.0, "noise": lambda x: bowl(x) + noise()}
    result = ds.minimize(functions.get(kind, lambda x: np.nan), [(-5, 5)] * 2, rng=0)
    assert {"failures": "gave up", "noise": "no further gain"}.get(
        kind, "converged"
    ) in result.message
    assert 4000 <= result.nfev < 50_000
    assert kind != "bowl" or result.fun < 1e-20


def test_a_stated_limit_is_used_in_full(tmp_path):
    problem, budget = ds.problems.Sphere(2, moved=True, rng=0), 20_000
    assert ds.run(problem, rng=0).nfev < budget / 2
    assert ds.run(problem, max_evals=budget, rng=0).nfev == budget
    for function in (bowl, numba.njit(bowl)):
        assert ds.minimize(function, problem.bounds, max_evals=budget, rng=0).nfev == budget
    assert ds.minimize(bowl, [ds.Integer(-40, 40)] * 2, max_evals=4000, rng=0).nfev == 4000
    assert "max_time" in ds.minimize(problem, problem.bounds, max_time=0.1, rng=0).message

    saved = {"checkpoint": tmp_path / "run.ckpt", "rng": 0}
    assert ds.minimize(problem, problem.bounds, **saved).nfev < budget / 2
    assert ds.minimize(problem, problem.bounds, max_evals=budget, **saved).nfev == budget


def test_a_study_uses_its_budget_in_full(tmp_path):
    problems = [{"name": "sphere", "dim": 2, "max_evals": 20_000}]
    study = {"runs": 1, "problems": problems, "methods": [{"name": "adaptive"}]}
    ds.study.run(study, out=tmp_path, workers=1)
    assert np.genfromtxt(tmp_path / "runs.csv", delimiter=",", names=True)["nfev"] == 20_000


@pytest.mark.parametrize("particles", [1, 8, 50])
def test_asking_goes_on_in_full_batches_long_after_it_has_converged(particles):
    optimizer = ds.Optimizer([(-5, 5)] * 2, ds.Adaptive(particles=particles), rng=0)
    while optimizer.nfev < 10_000:
        points = optimizer.ask()
        assert len(points) == particles
        optimizer.tell(points, bowl(points.T))
    assert optimizer.best.fun < 1e-20


def test_too_many_variables_are_refused():
    with pytest.raises(ValueError, match="at most 10,000 variables"):
        ds.minimize(sum, [(0, 1)] * 10_001)


@pytest.mark.parametrize("seed", range(3))
def test_an_optimum_at_the_edge_of_failures_is_reached(seed):
    centre, normal = np.array([1.0, -2, 0.5, 2]), np.array([0.5, 0.5, -0.5, 0.5])

    def cut_bowl(x):
        return np.nan if normal @ (x - centre) > 0 else np.sum((x - centre - normal) ** 2)

    assert ds.minimize(cut_bowl, [(-5, 5)] * 4, max_evals=4000, rng=seed).fun < 1 + 1e-5


def test_a_slope_and_a_bowl_take_a_few_evaluations_for_each_variable():
    weights, options = np.arange(1.0, 11), {"max_evals": 50, "rng": 0}
    assert ds.minimize(weights.dot, [(0, 1)] * 10, **options).fun == 0
    assert ds.minimize(lambda x: weights @ (x - 1) ** 2, [(-5, 5)] * 10, **options).fun < 1e-12


@pytest.mark.parametrize("function", [lambda x: 0.0, lambda x: np.floor(3 * x).sum()])
def test_a_plateau_beside_a_wall_is_not_probed_for_ever(function):
    result = ds.minimize(function, [(-1, 1)] * 8, x0=[1, 0, 0.3, -1] * 2, max_evals=1500, rng=0)
    points = np.column_stack([result.trials[f"x{i}"] for i in range(8)])
    assert len(np.unique(points, axis=0)) > 1400


def test_a_very_narrow_bending_valley_is_followed():
    def valley(x):
        return 1e8 * (x[1] - x[0] ** 2) ** 2 + (x[0] - 1) ** 2

    assert ds.minimize(valley, [(-5, 5)] * 2, x0=[-2, 4], max_evals=3000, rng=0).fun < 1e-8


def test_the_tip_of_a_cone_is_reached_among_many_variables():
    problem = ds.problems.make_problem("ackley", dim=1000, moved=True, rng=1)
    assert ds.minimize(problem, problem.bounds, max_evals=500_000, target=1e-9, rng=1).success
