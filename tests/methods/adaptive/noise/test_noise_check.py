"""Noise is noticed, and an exact objective pays next to nothing for that."""

import collections
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import driftswarm as ds

BOX, TWENTY = [(-5, 5)] * 3, [ds.Integer(1, 20)]
NOISES = {
    "normal": lambda f, rng: f + rng.normal(),
    "relative": lambda f, rng: f * rng.normal(1, 0.1),
    "counts": lambda f, rng: rng.poisson(f + 1),
    "passes": lambda f, rng: float(rng.random() < 0.2 + 0.6 * f / (f + 4)),
    "outliers": lambda f, rng: f - 50 * rng.random() * (rng.random() < 0.05),
    "only near the optimum": lambda f, rng: f + rng.normal(0, 0.1) * (f < 1),
}


def bowl(x):
    return float(np.sum((x - 2.0) ** 2))


def repeats(result):
    columns = (column for name, column in result.trials.items() if name.startswith("x"))
    return result.nfev - len(set(zip(*columns, strict=True)))


@pytest.mark.parametrize("noise", NOISES)
def test_noise_is_noticed(noise):
    rng = np.random.default_rng(0)
    for seed in range(5):
        result = ds.minimize(lambda x: NOISES[noise](bowl(x), rng), BOX, max_evals=300, rng=seed)
        assert "noisy" in result.message
        assert result.fun_error > 0


@pytest.mark.parametrize("noise", ["normal", "counts", "passes"])
def test_noise_is_noticed_before_a_small_space_runs_out(noise):
    rng = np.random.default_rng(0)
    results = (
        ds.minimize(lambda x: NOISES[noise](bowl(x), rng), TWENTY, max_evals=60, rng=seed)
        for seed in range(20)
    )
    assert sum(result.nfev == 60 and "noisy" in result.message for result in results) >= 18


def test_an_exact_objective_is_not_called_noisy():
    result = ds.minimize(bowl, BOX, max_evals=2000, rng=0)
    assert (result.fun_error, "noisy" in result.message) == (0, False)
    assert result.fun == bowl(result.x) == result.trials["fun"].min()


def test_checks_are_few():
    def rugged(x):
        return bowl(x) + np.sin(1e9 * x[0])

    counts = [
        repeats(ds.minimize(rugged, [*BOX, ds.Integer(0, 3)], max_evals=n, rng=0))
        for n in (100, 3000)
    ]
    assert 1 <= counts[0] <= 2
    assert counts[1] <= 9


@pytest.mark.parametrize("size", [1, 2, 5, 150])
@pytest.mark.parametrize(("noisy", "most"), [(None, 2), (False, 0)])
def test_an_exact_small_space_is_exhausted(size, noisy, most):
    result = ds.minimize(bowl, [ds.Integer(1, size)], max_evals=500, noisy=noisy, rng=0)
    assert result.message == "every point of the space was tried"
    assert size <= result.nfev <= size + most


def test_x0_on_the_edge_of_a_step_is_no_sign_of_noise():
    for edge in np.arange(1, 20) / 10:
        result = ds.minimize(lambda x: x[0] >= edge, [(0.03, 7.1)], x0=[edge], max_evals=30, rng=0)  # noqa: B023
        assert result.fun_error == 0


@pytest.mark.parametrize("jitter", [1e-15, 1e-10])
def test_jitter_does_not_cost_the_run_its_convergence(jitter):
    normal = np.random.default_rng(0).normal

    def valley(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    result = ds.minimize(lambda x: (1 + valley(x)) * normal(1, jitter), BOX, max_evals=1500, rng=0)
    assert valley(result.x) < max(100 * jitter, 1e-12)


def test_a_fit_with_jitter_still_stops_early():
    normal, times = np.random.default_rng(0).normal, np.linspace(0, 3, 20)
    data = 2 * np.exp(-times) + normal(0, 0.01, 20)

    def fit(jitter):
        def residuals(x):
            return x[0] * np.exp(-x[1] * times) * normal(1, jitter, 20) - data

        return ds.least_squares(residuals, x0=[1.0, 2.0], rng=0)

    exact, jittery = fit(0.0), fit(1e-11)
    np.testing.assert_allclose(jittery.x, exact.x, rtol=1e-4)
    assert jittery.nfev < 10 * exact.nfev


def test_the_users_word_is_taken():
    normal = np.random.default_rng(0).normal
    trusting = ds.minimize(lambda x: bowl(x) + normal(), BOX, max_evals=200, noisy=False, rng=0)
    assert (trusting.fun, trusting.fun_error) == (trusting.trials["fun"].min(), 0)
    assert ds.minimize(bowl, TWENTY, max_evals=50, noisy=True, rng=0).nfev == 50
    with pytest.raises(ValueError, match="noisy must be true or false"):
        ds.minimize(bowl, BOX, noisy="yes")


def test_a_check_that_is_lost_is_made_again():
    optimizer, normal = ds.Optimizer(BOX, "adaptive", rng=0), np.random.default_rng(0).normal
    asked = collections.Counter()
    while optimizer.nfev < 80:
        (point,) = optimizer.ask(1)
        asked[point.tobytes()] += 1
        if asked.total() != len(asked) + 1 or asked[point.tobytes()] == 1:
            optimizer.tell(point, bowl(point) + normal())
    assert optimizer.result.fun_error > 0


@pytest.mark.parametrize("space", [BOX, [ds.Integer(-5, 5)] * 3])
def test_repeats_may_be_in_flight_together(space):
    normal = np.random.default_rng(0).normal
    with ThreadPoolExecutor(16) as executor:
        result = ds.minimize(
            lambda x: bowl(x) + normal(0, 0.1), space, max_evals=500, workers=executor
        )
    assert result.nfev == len(result.trials["fun"]) == 500
    assert bowl(result.x) < 1
    assert 0 < result.fun_error < 0.2
