"""What `adaptive` finds under noise, and what it says of it."""

import functools
import math
import pickle

import numba
import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import driftswarm as ds

BOX = [(-5, 5)] * 3


def bowl(x):
    return np.sum((x - 2.0) ** 2, axis=-1)


def shaken(seed, size=1.0):
    normal = np.random.default_rng(seed).normal
    return lambda x: bowl(x) + size * normal(size=np.shape(x)[:-1])


def interrupted(function, count):
    calls = iter(range(count))

    def counted(x):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return function(x)

    with pytest.raises(KeyboardInterrupt) as caught:
        ds.minimize(counted, BOX, max_evals=1000, rng=count)
    return caught.value.result


def told(function, seed):
    optimizer = ds.Optimizer(BOX, "adaptive", rng=seed)
    for _ in range(6):
        points = optimizer.ask(25)[::-1]
        optimizer.tell(points, function(points))
    assert optimizer.best.fun == optimizer.result.fun
    return optimizer.result


def minimized(function, seed, **options):
    return ds.minimize(function, BOX, batch=True, rng=seed, **options)


ENDINGS = {
    "max_evals": functools.partial(minimized, max_evals=150),
    "target": functools.partial(minimized, target=1.5),
    "callback": functools.partial(
        minimized, callback=lambda intermediate_result: intermediate_result.nfev > 70
    ),
    "Ctrl-C": lambda function, seed: interrupted(function, 40 + seed),
    "a user's loop": told,
    "pso": functools.partial(minimized, method="pso", noisy=True, max_evals=300),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_estimate_is_unbiased_and_its_error_honest(ending):
    results = [ENDINGS[ending](shaken(seed), seed) for seed in range(60)]
    misses = np.array([result.fun - bowl(result.x) for result in results])
    errors = np.array([result.fun_error for result in results])
    assert abs(misses.mean()) < 3.5 * misses.std() / math.sqrt(60)
    assert np.mean(abs(misses) < 2 * errors) >= 0.85
    assert errors.mean() < 2 * misses.std()


def test_the_point_is_far_better_than_the_noise():
    regrets = [bowl(minimized(shaken(seed), seed, max_evals=1000).x) for seed in range(9)]
    assert np.median(regrets) < 0.02


def test_noise_that_shrinks_with_the_value_is_followed_down():
    normal = np.random.default_rng(0).normal
    assert (
        bowl(ds.minimize(lambda x: bowl(x) * normal(1, 0.2), BOX, max_evals=1500, rng=0).x) < 1e-9
    )


def test_maximizing_mirrors_minimizing():
    low, again = ds.minimize(shaken(0), BOX, max_evals=200, rng=0), shaken(0)
    high = ds.maximize(lambda x: -again(x), BOX, max_evals=200, rng=0)
    assert (high.fun, high.fun_error, high.x.tolist()) == (-low.fun, low.fun_error, low.x.tolist())


def test_the_estimate_is_the_mean_of_the_last_readings():
    result = ds.minimize(shaken(0), BOX, max_evals=300, rng=0)
    readings = result.trials["fun"][-12:]
    assert set(result.trials["x0"][-12:]) == {result.x[0]}
    assert result.fun == pytest.approx(readings.mean()) == result.history["fun"][-1]
    assert result.fun_error == pytest.approx(readings.std(ddof=1) / len(readings) ** 0.5, rel=0.2)


@pytest.mark.parametrize("budget", [1, 2, 3, 5, 9])
@pytest.mark.parametrize("noisy", [None, True])
def test_tiny_budgets_are_kept(budget, noisy):
    result = ds.minimize(shaken(0), BOX, max_evals=budget, noisy=noisy, rng=0)
    assert (result.nfev, result.success) == (budget, True)
    assert abs(result.fun - bowl(result.x)) < 4


def test_the_best_of_a_few_whole_numbers_is_found():
    normal = np.random.default_rng(0).normal
    results = [
        ds.minimize(lambda x: abs(x[0] - 7) + normal(), [ds.Integer(1, 20)], rng=seed)
        for seed in range(10)
    ]
    assert [result.x[0] for result in results] == [7] * 10
    assert max(result.nfev for result in results) < 3000


def test_a_mixed_space():
    normal, costs = np.random.default_rng(0).normal, {"a": 1, "b": 2, "c": 0, "d": 1}
    space = {"n": ds.Integer(1, 100, log=True), "x": (0, 9), "kind": ds.Choice(list(costs))}

    def cost(p):
        return 9 * math.log(p["n"] / 3) ** 2 + (p["x"] - 2) ** 2 + costs[p["kind"]] + normal(0, 0.5)

    for seed in range(5):
        found = ds.minimize(cost, space, max_evals=600, rng=seed).x
        assert found == {"n": 3, "x": pytest.approx(2, abs=0.4), "kind": "c"}


def test_a_noisy_constraint_is_met_on_average():
    normal = np.random.default_rng(0).normal

    def measured(x):
        return ds.Outcome(bowl(x), constraints=[x[0] - 1 + normal(0, 0.1)])

    for seed in range(5):
        result = ds.minimize(measured, BOX, max_evals=600, rng=seed)
        assert result.x[0] < 1
        assert result.fun == pytest.approx(bowl(result.x))
        assert result.fun < 2


@pytest.mark.parametrize("limits", [(-np.inf, 3), (3, 3)])
def test_rules_hold_under_noise(limits):
    rule = LinearConstraint([1, 1, 1], *limits)
    result = ds.minimize(shaken(0, 0.1), BOX, constraints=rule, max_evals=600, rng=0)
    assert result.x.sum() < 3 + 1e-7
    assert bowl(result.x) < 3.1
    assert 0 < result.fun_error < 0.1


def test_a_region_that_fails_is_not_recommended():
    function = shaken(0, 0.1)
    result = ds.minimize(lambda x: np.nan if x[0] > 1 else function(x), BOX, max_evals=800, rng=0)
    assert result.x[0] <= 1
    assert bowl(result.x) < 1.5


def test_failures_that_strike_anywhere_only_cost_their_trials():
    function, chance = shaken(0), np.random.default_rng(1).random

    def flaky(x):
        return function(x) if chance() < 0.6 else np.nan

    regrets = [bowl(ds.minimize(flaky, BOX, max_evals=500, rng=seed).x) for seed in range(7)]
    assert np.median(regrets) < 0.1


@pytest.mark.parametrize("unit", [1e-200, 1e250])
@pytest.mark.parametrize("space", [BOX, [ds.Integer(0, 4)] * 2])
def test_the_values_may_have_any_size(unit, space):
    function = shaken(0, 0.1)
    result = ds.minimize(lambda x: unit * (9 + function(x)), space, max_evals=300, rng=0)
    assert result.fun / unit == pytest.approx(9 + bowl(result.x), abs=0.15)
    assert 0.01 < result.fun_error / unit < 0.1


def test_a_better_valley_is_found_beside_the_first():
    normal = np.random.default_rng(0).normal

    def valleys(x):
        return min(x @ x, 3 * np.sum((x - 3.5) ** 2) - 5) + normal(0, 0.05)

    assert ds.minimize(valleys, [(-5, 5)] * 2, max_evals=2000, rng=0).fun < -4.8


def test_a_saved_optimizer_goes_on_as_it_would_have():
    optimizer, function = ds.Optimizer(BOX, "adaptive", rng=0), shaken(0)
    for _ in range(30):
        optimizer.tell(points := optimizer.ask(), function(points))
    twin = pickle.loads(pickle.dumps(optimizer))
    for _ in range(40):
        np.testing.assert_array_equal(points := optimizer.ask(), twin.ask())
        optimizer.tell(points, values := function(points))
        twin.tell(points, values)
    assert (twin.best.fun, twin.result.fun_error) == (
        optimizer.best.fun,
        optimizer.result.fun_error,
    )


def test_after_a_change_it_estimates_afresh():
    optimizer, function = ds.Optimizer(BOX, "adaptive", rng=0), shaken(0, 0.1)
    for shift in (0, 1):
        optimizer.notify_change()
        for _ in range(60):
            optimizer.tell(points := optimizer.ask(), 9 * shift + function(points + shift))
        assert optimizer.best.fun == pytest.approx(9 * shift, abs=0.5)


@pytest.mark.parametrize("method", ["adaptive", "pso"])
def test_a_checkpoint_keeps_the_estimate_and_can_go_on(tmp_path, method):
    options = {"checkpoint": tmp_path / "run.ckpt", "method": method, "rng": 0}
    options["noisy"], function = method == "pso" or None, shaken(0)
    first, again, longer = (
        ds.minimize(function, BOX, max_evals=n, **options) for n in (200, 200, 900)
    )
    assert (again.fun, again.fun_error, again.nfev) == (first.fun, first.fun_error, 200)
    assert longer.nfev == 900
    assert abs(longer.fun - bowl(longer.x)) < 3 * longer.fun_error < 1


def test_a_papers_method_says_when_it_has_no_estimate():
    result = ds.minimize(shaken(0), BOX, method="pso", noisy=True, target=0.5, rng=0)
    assert math.isnan(result.fun_error)
    assert "too good" in result.message


def test_points_that_were_not_stored_are_found_again():
    @numba.njit
    def compiled(x):
        return np.sum((x - 2.0) ** 2) + np.random.normal(0, 0.01)

    trials = ds.minimize(compiled, [(-5, 5)] * 30, max_evals=9000, target=-1, rng=0).trials
    points = np.column_stack([trials[f"x{k}"] for k in range(30)])
    np.testing.assert_allclose(trials["fun"], bowl(points), atol=0.07)
