"""What every method in the registry must do."""

import ctypes

import numba
import numpy as np
import pytest

import driftswarm as ds
from driftswarm.engine.box import Codec
from driftswarm.engine.search import Search
from driftswarm.methods import METHODS, method_class
from driftswarm.scoring import StagedRun

pytestmark = pytest.mark.parametrize("name", METHODS)

BOUNDS = [(-5.0, 5.0), (0.0, 1.0), (-30.0, -10.0)]
BUDGET = 1237


def bowl(x):
    return (x[0] - 1.0) ** 2 + 40.0 * abs(x[1] - 0.3) + 0.1 * (x[2] + 17.0) ** 2


def settled(name):
    """The method, with what `minimize` would take from the budget stated outright."""
    return Search(method_class(name)(), Codec.between(*np.transpose(BOUNDS)), budget=BUDGET).method


def visited(objective, bounds, method, budget=BUDGET, rng=3, **options):
    points = []

    def recorded(x):
        points.append(x.copy())
        return objective(x)

    result = ds.minimize(recorded, bounds, method=method, max_evals=budget, rng=rng, **options)
    return np.array(points), result


seen_by_compiled = []


@ctypes.CFUNCTYPE(None, ctypes.c_double, ctypes.c_double, ctypes.c_double)
def report(*x):
    seen_by_compiled.append(x)


compiled_bowl = numba.njit(bowl)


@numba.njit
def reporting_bowl(x):
    report(x[0], x[1], x[2])
    return compiled_bowl(x)


@numba.njit
def fussy(x):
    if x[0] > 0.0:
        raise ArithmeticError(f"sign {int(np.sign(x[0]))} is too high")
    return -x[0]


def test_all_callers_visit_the_same_points(name):
    method = settled(name)
    per_point, result = visited(compiled_bowl, BOUNDS, method)

    seen_by_compiled.clear()
    compiled = ds.minimize(reporting_bowl, BOUNDS, method=method, max_evals=BUDGET, rng=3)

    batches = []

    def rows(points):
        batches.extend(points.copy())
        return [compiled_bowl(x) for x in points]

    ds.minimize(rows, BOUNDS, method=method, max_evals=BUDGET, rng=3, batch=True)

    optimizer, asked = ds.Optimizer(BOUNDS, method=method, rng=3), []
    while len(asked) < BUDGET:
        points = optimizer.ask()[: BUDGET - len(asked)]
        asked.extend(points)
        optimizer.tell(points, [compiled_bowl(x) for x in points])

    for other in (seen_by_compiled, batches, asked):
        np.testing.assert_array_equal(other, per_point)
    assert compiled.fun == result.fun


@pytest.mark.parametrize("budget", [1, 110, BUDGET])
def test_budgets_are_exact(name, budget):
    points, result = visited(bowl, BOUNDS, name, budget)
    assert len(points) == result.nfev == budget
    assert ds.run(ds.problems.Sphere(4), name, max_evals=budget, rng=0).nfev == budget


def test_seeds_repeat_and_differ(name):
    first, again, other = (visited(bowl, BOUNDS, name, rng=seed)[0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("dim", [1, 2, 9, 100])
def test_points_are_finite_and_inside_the_box(name, dim):
    points, _ = visited(np.sum, [(-0.1, 0.7)] * dim, name, 3000)
    assert np.all((points >= -0.1) & (points <= 0.7))


def test_nan_is_never_best(name):
    points, result = visited(lambda x: np.nan if x[0] < 1.5 else bowl(x), BOUNDS, name)
    assert result.x[0] >= 1.5
    assert np.isfinite(result.fun)
    assert result.n_failed == np.sum(points[:, 0] < 1.5)


def test_exploring_goes_on_while_every_value_fails(name):
    points, result = visited(lambda x: np.inf, BOUNDS, name, 5000)
    assert result.n_failed == 5000
    assert len(np.unique(points[-1000:].round(1), axis=0)) > 250


def test_moving_and_scaling_the_box_changes_nothing(name):
    scale, shift = np.array([1e-4, 3.0, 1e5]), np.array([0.5, -1000.0, 7e5])
    moved = np.array(BOUNDS) * scale[:, None] + shift[:, None]
    count = 60 if name == "adaptive" else 250  # It has soon converged, and then rounding decides.
    plain, _ = visited(bowl, BOUNDS, name, count)
    other, _ = visited(lambda y: bowl((y - shift) / scale), moved, name, count)
    np.testing.assert_allclose((other - shift) / scale, plain, atol=1e-4)


def test_maximizing_is_minimizing_the_negative(name):
    low = ds.minimize(bowl, BOUNDS, method=name, max_evals=500, rng=0)
    high = ds.maximize(lambda x: -bowl(x), BOUNDS, method=name, max_evals=500, rng=0)
    np.testing.assert_array_equal(low.x, high.x)
    assert low.fun == -high.fun


def test_it_beats_random_search(name):
    problem = ds.problems.Sphere(5, moved=True, rng=0)
    random = min(map(problem.peek, np.random.default_rng(0).uniform(-100, 100, (20_000, 5))))
    method = method_class(name)()
    if hasattr(method, "dither"):  # A controller comes no closer than its constant dither.
        method = method.replace(dither=0.003)
    assert ds.run(problem, method, max_evals=20_000, rng=0).fun < random / 10


def test_a_compiled_objectives_exception_reaches_the_caller(name):
    with pytest.raises(ArithmeticError, match="sign 1 is too high"):
        ds.minimize(fussy, BOUNDS, method=name, max_evals=BUDGET, rng=0)


def test_exported_state_resumes_exactly(name):
    problem = ds.problems.MovingPeaks(change_every=700, environments=6, rng=0)
    whole, stopped, resumed = (StagedRun(problem, name, rng=seed) for seed in (0, 0, 1))
    whole.play()
    stopped.play(1503)
    resumed.search.restore(stopped.search.export())
    resumed.problem.landscape.restore(stopped.problem.landscape.export())
    resumed.play()
    assert resumed.result() == whole.result()


@pytest.mark.parametrize("informed", [False, True])
@pytest.mark.parametrize("period", [7, 611])
def test_asking_and_telling_scores_as_run_does(name, informed, period):
    problem = ds.problems.MovingPeaks(change_every=period, environments=8, rng=5)
    trial = StagedRun(problem, name, rng=1, informed=informed)
    trial.play()
    method, informed = trial.search.method, trial.result().informed
    optimizer = ds.Optimizer(problem.bounds, method, maximize=True, informed=informed, rng=1)
    while not problem.done:
        environment, points = problem.environment, optimizer.ask(1)
        optimizer.tell(points, [problem(points[0])])
        if informed and problem.environment != environment:
            optimizer.notify_change()
    assert problem.offline_error == trial.result().offline_error
