"""A checkpoint never answers a changed problem, and never refuses an unchanged one."""

import itertools

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from scipy.optimize import LinearConstraint, NonlinearConstraint

import driftswarm as ds

BOX = [(-5, 5)] * 2


@pytest.fixture
def solve(tmp_path):
    path = tmp_path / "run.ckpt"

    def solved(function, **options):
        before = path.read_bytes() if path.exists() else None
        try:
            return ds.minimize(function, BOX, checkpoint=path, **{"max_evals": 200} | options)
        except ValueError:
            assert path.read_bytes() == before
            raise

    solved.path = path
    return solved


@pytest.mark.parametrize(
    "changed",
    [
        lambda x: np.sum((x - 3) ** 2),
        lambda x: np.sum((x - 1.001) ** 2),
        lambda x: np.sum((x - 1) ** 2) + 1e-3,
        lambda x: np.sum((x - 1) ** 2 * [1, 7]),  # The best point keeps its value.
        lambda x: np.round(np.sum((x - 3) ** 2)),
        lambda x: np.nan,
        lambda x: ds.Outcome(np.sum((x - 1) ** 2), constraints=[2 - x[0]]),
    ],
)
def test_a_changed_objective_is_refused(solve, changed):
    solve(lambda x: np.sum((x - 1) ** 2))
    with pytest.raises(ValueError, match=r"another objective.*warm_start="):
        solve(changed)


def test_the_way_on_is_a_warm_start(solve):
    solve(lambda x: np.sum((x - 1) ** 2))
    result = ds.minimize(lambda x: np.sum((x - 3) ** 2), BOX, warm_start=solve.path, max_evals=200)
    np.testing.assert_allclose(result.x, 3, atol=1e-4)


def test_data_behind_scipys_wrapper_is_seen(solve):
    centre = scipy.sparse.csr_array([[1.0, 1.0]])

    def fit():
        return scipy.optimize.minimize(
            lambda x: (np.sum((x - centre.toarray()) ** 2), 0 * x),
            [0, 0],
            jac=True,
            bounds=BOX,
            method=ds.scipy_method,
            options={"max_evals": 100, "checkpoint": solve.path},
        )

    assert fit().fun == fit().fun
    centre.data += 2
    with pytest.raises(ValueError, match="another objective"):
        fit()


def test_other_code_for_the_same_values_goes_on(solve):
    first = solve(lambda x: x @ x)
    assert solve(lambda point: float(point.dot(point))).fun == first.fun


@pytest.mark.parametrize(
    "changed",
    [
        NonlinearConstraint(lambda x: x[0], 0.5, 9),  # Looser, so the best point stays feasible.
        NonlinearConstraint(lambda x: x[0] + 0.5, 1, 9),
        LinearConstraint([1, 0], 1, 9),
        (),
    ],
)
def test_a_changed_constraint_is_refused(solve, changed):
    for _ in range(2):
        solve(lambda x: x @ x, constraints=NonlinearConstraint(lambda x: x[0], 1, 9))
    with pytest.raises(ValueError, match=r"another.*constraint"):
        solve(lambda x: x @ x, constraints=changed)


NOISES = {
    "normal": lambda value, rng: value + 0.1 * rng.normal(),
    "relative": lambda value, rng: (value + 1) * rng.lognormal(0, 0.05),
    "counts": lambda value, rng: float(rng.poisson(3 + 5 * value)),
    "rounded": lambda value, rng: round(value + 0.1 * rng.normal(), 1),
    "failing": lambda value, rng: value if rng.random() < 0.7 else np.nan,
}


@pytest.mark.parametrize(("noise", "seed"), list(itertools.product(NOISES, range(6))))
def test_noise_is_allowed_for_and_hides_no_large_change(solve, noise, seed):
    rng = np.random.default_rng(seed)
    for budget in (200, 210):
        result = solve(lambda x: NOISES[noise](x @ x, rng), max_evals=budget, rng=seed)
    assert result.nfev == 210
    with pytest.raises(ValueError, match="another objective"):
        solve(lambda x: NOISES[noise](100 * np.sum((x - 4) ** 2), rng))


def test_a_tracker_follows_the_change_if_it_has_evaluations_left(solve):
    solve(lambda x: x @ x, method="tracker")
    with pytest.raises(ValueError, match="another objective"):
        solve(lambda x: 1 + np.sum((x - 1) ** 2), method="tracker")
    result = solve(lambda x: 1 + np.sum((x - 1) ** 2), method="tracker", max_evals=900)
    assert result.fun == pytest.approx(1, abs=0.01)
