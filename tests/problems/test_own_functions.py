"""A user's noisy function, and a user's method, are scored truly or refused."""

from types import SimpleNamespace

import numpy as np
import pytest

import driftswarm as ds

BOUNDS, CLOCK = [(-1, 1)] * 2, {"change_every": 100, "environments": 3}


def bowl(x, environment):
    return float(np.sum((x - environment / 10) ** 2))


def noisy(spoil):
    rng = np.random.default_rng(0)
    return lambda x, environment: spoil(bowl(x, environment), environment, rng.normal())


@pytest.mark.parametrize(
    ("spoil", "method"),
    [
        (lambda value, environment, noise: value + noise, "pso"),
        (lambda value, environment, noise: value + noise * (environment == 2), "pso"),
        (lambda value, environment, noise: value + 100 + noise / 1000, "tracker"),
        (lambda value, environment, noise: value * np.exp(noise), ds.MQSO(swarms=2)),
    ],
)
def test_a_noisy_function_that_moves_is_refused(spoil, method):
    with pytest.raises(ValueError, match=r"noisy.*true_value"):
        ds.run(ds.problems.Function(noisy(spoil), BOUNDS, **CLOCK), method, rng=0)


def test_rounding_and_failures_are_not_noise():
    function = noisy(lambda value, _, noise: np.nan if noise > 1 else value - 1 + noise * 1e-14)
    assert ds.run(ds.problems.Function(function, BOUNDS, **CLOCK), rng=0).nfev == 300


def test_methods_see_the_noise_and_scores_the_true_value():
    function = noisy(lambda value, environment, noise: value + noise)
    problem = ds.problems.Function(function, BOUNDS, true_value=bowl, **CLOCK)
    points = np.random.default_rng(1).uniform(-1, 1, (3, 100, 2))
    true = np.array(
        [[bowl(x, environment) for x in points[environment]] for environment in range(3)]
    )
    seen = [problem(x) for x in points.reshape(-1, 2)]
    np.testing.assert_allclose(seen - true.ravel(), np.random.default_rng(0).normal(size=300))
    assert problem.offline_error == pytest.approx(np.minimum.accumulate(true, axis=1).mean())
    assert ds.run(problem, rng=0, audits=50).tracking_error > 0


def tracking_error(best):
    method = SimpleNamespace(ask=lambda: [[0, 1]], tell=lambda *_: None, best=best)
    return ds.run(ds.problems.Sphere(2), lambda *_: method, max_evals=5, audits=5).tracking_error


@pytest.mark.parametrize("best", [np.array([3.0, 4]), [3, 4], SimpleNamespace(x=(3, 4), fun=0)])
def test_a_methods_own_best_point_is_audited(best):
    assert tracking_error(best) == 25


@pytest.mark.parametrize("best", [None, 0.5])
def test_without_a_best_point_the_best_reading_is_audited(best):
    assert tracking_error(best) == 1


@pytest.mark.parametrize("best", [np.zeros(3), ([3, 4], 25), {"x": [3, 4]}, lambda: [3, 4]])
def test_a_best_that_is_no_point_is_refused(best):
    with pytest.raises(ValueError, match=r"best must be a point of shape \(2,\)"):
        tracking_error(best)


def test_added_noise_is_seeded_and_reaches_no_score():
    plain = ds.problems.Function(bowl, BOUNDS, rng=1, **CLOCK)
    first, again, other = (plain.replace(noise=0.4, rng=seed) for seed in (1, 1, 2))
    points = np.random.default_rng(1).uniform(-1, 1, (300, 2))
    true, *seen = np.array([[each(x) for x in points] for each in (plain, first, again, other)])
    assert np.std(seen[0] - true) == pytest.approx(0.4, rel=0.1)
    assert seen[0].tolist() == seen[1].tolist() != seen[2].tolist()
    assert first.offline_error == plain.offline_error
    assert ds.run(first, "pso", rng=0).tracking_error > 0


def test_under_drift_the_environment_grows_at_every_evaluation():
    times, told = [], []
    method = SimpleNamespace(ask=lambda: [[0]], tell=lambda *_: None, best=[1])
    method.notify_change = lambda: told.append(True)

    def ramp(x, time):
        if x[0] == 0:
            times.append(time)
        return 10 * time + abs(x[0] - time)

    clock = {"change_every": 4, "environments": 2, "drift": True}
    problem = ds.problems.Function(ramp, [(0, 2)], best=lambda time: 10 * time, **clock)
    result = ds.run(problem, lambda *_: method, informed=True)
    assert (times, told) == ([k / 4 for k in range(8)], [])
    assert result.offline_error == result.mean_trial_error == 7 / 8
    assert result.tracking_error == (3 + 2 + 1 + 0 + 1 + 2 + 3 + 3) / 4 / 8  # After each.


def test_x0_is_evaluated_first_and_given_to_a_factory_that_takes_it():
    def factory(bounds, maximize, rng, x0=None):
        return SimpleNamespace(ask=lambda: [x0 * 1.0], tell=lambda *_: None)

    problem = ds.problems.Function(lambda x: x @ x, BOUNDS, x0=[0.3, -0.4])
    for method in "pso", factory:
        assert ds.run(problem, method, max_evals=1).x.tolist() == [0.3, -0.4]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"x0": [0]}, "a number for each of the 2 bounds"),
        ({"x0": [0, 2]}, r"x0\[1\] must be at most 1"),
        ({"x0": [0, "a"]}, r"x0\[1\] must be a finite number"),
        ({"drift": True}, "drift needs change_every"),
        ({"noise": -1}, "noise must be at least 0"),
    ],
)
def test_a_wrong_disturbance_or_start_is_named(keys, message):
    with pytest.raises(ValueError, match=message):
        ds.problems.Function(bowl, BOUNDS, **keys)
