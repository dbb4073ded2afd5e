"""No point is paid for twice, but to check for noise, or after a failure that may be passing."""

import collections
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import driftswarm as ds

TWENTY = [ds.Integer(1, 20)]
MIXED = {"rate": ds.Real(1e-3, 1e9, log=True), "n": ds.Integer(1, 8), "kind": ds.Choice(["a", "b"])}


def tuning(p):
    return (np.log10(p["rate"]) - 2) ** 2 + (p["n"] - 3) ** 2 + (p["kind"] == "a")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("noisy", "most"), [(None, 2), (False, 0)])
def test_adaptive_repeats_a_point_of_a_mixed_space_only_to_check_it(seed, noisy, most):
    seen, options = [], {"max_evals": 100, "noisy": noisy, "rng": seed}
    ds.minimize(lambda p: seen.append((*p.values(),)) or tuning(p), MIXED, **options)
    assert len(set(seen)) + most >= len(seen) == 100


@pytest.mark.parametrize("method", ["adaptive", "pso"])
@pytest.mark.parametrize("failure", [ConnectionError, np.nan])
def test_a_failed_point_is_tried_again(method, failure):
    calls = collections.Counter()

    def flaky(x):
        calls[x[0]] += 1
        if x[0] == 7 and calls[7] == 1:
            if failure is ConnectionError:
                raise failure
            return failure
        return (x[0] - 7) ** 2

    result = ds.minimize(
        flaky, TWENTY, method=method, on_error="skip", noisy=False, max_evals=100, rng=0
    )
    assert (result.x.tolist(), result.n_failed) == ([7], 1)
    assert calls - collections.Counter(set(calls)) == {7: 1}


def test_a_point_that_always_fails_is_given_up():
    result = ds.minimize(lambda x: np.nan if x[0] < 6 else x[0], TWENTY, noisy=False, rng=0)
    assert (result.fun, result.nfev, result.n_failed) == (6, 15 + 3 * 5, 3 * 5)
    assert "every point" in result.message


@pytest.mark.parametrize("method", ["adaptive", "pso"])
def test_workers_do_not_change_which_points_are_paid_for(method):
    def holed(x):
        return np.nan if x.sum() % 3 == 0 else x @ x

    options = {"method": method, "max_evals": 120, "rng": 0}
    alone = ds.minimize(holed, [ds.Integer(-3, 3)] * 3, **options)
    with ThreadPoolExecutor(5) as executor:
        shared = ds.minimize(holed, [ds.Integer(-3, 3)] * 3, workers=executor, **options)
    for name in ("x0", "x1", "x2"):
        assert shared.trials[name].tolist() == alone.trials[name].tolist()


def test_an_asynchronous_run_tries_each_point_once():
    with ThreadPoolExecutor(8) as executor:
        result = ds.minimize(lambda x: x[0], TWENTY, workers=executor)
    assert set(result.trials["x0"]) == set(range(1, 21))
    assert result.nfev <= 20 + 2
    assert "every point" in result.message


def test_an_optimizer_still_gives_points_when_all_were_tried():
    optimizer = ds.Optimizer(TWENTY, "adaptive", rng=0)
    points = optimizer.ask(20)
    assert sorted(points[:, 0]) == list(range(1, 21))
    assert len(optimizer.ask(3)) == 3
    optimizer.tell(points, points)
    assert len(optimizer.ask(3)) == 3
