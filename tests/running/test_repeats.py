"""No point is paid for twice, but a failure may be a passing one."""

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
def test_adaptive_repeats_no_point_of_a_mixed_space(seed):
    seen = []
    ds.minimize(lambda p: seen.append((*p.values(),)) or tuning(p), MIXED, max_evals=100, rng=seed)
    assert len(set(seen)) == len(seen) == 100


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

    result = ds.minimize(flaky, TWENTY, method=method, on_error="skip", max_evals=100, rng=0)
    assert (result.x.tolist(), result.n_failed) == ([7], 1)
    assert calls - collections.Counter(set(calls)) == {7: 1}


def test_a_point_that_always_fails_is_given_up():
    result = ds.minimize(lambda x: np.nan if x[0] < 6 else x[0], TWENTY, max_evals=100, rng=0)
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
    assert sorted(result.trials["x0"]) == list(range(1, 21))


def test_an_optimizer_still_gives_points_when_all_were_tried():
    optimizer = ds.Optimizer(TWENTY, "adaptive", rng=0)
    points = optimizer.ask(20)
    assert sorted(points[:, 0]) == list(range(1, 21))
    assert len(optimizer.ask(3)) == 3
    optimizer.tell(points, points)
    assert len(optimizer.ask(3)) == 3
