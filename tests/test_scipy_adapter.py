"""`scipy_method`, beside SciPy's own methods."""

import numpy as np
import pytest
from scipy.optimize import Bounds, OptimizeWarning, minimize

import driftswarm as ds


def bowl(x):
    return float(np.sum((x - 1) ** 2))


def stop(*_, **__):
    raise StopIteration


def both(theirs="Nelder-Mead", **given):
    given = {"fun": bowl, "x0": [0, 3], "bounds": [(-5, 5)] * 2} | given
    return minimize(method=ds.scipy_method, **given), minimize(method=theirs, **given)


@pytest.mark.parametrize(
    "given",
    [
        {"bounds": [(2, 5)]},
        {"bounds": np.array([[2, 5]])},
        {"bounds": Bounds(2, 5)},
        {"bounds": [(np.array([2]), np.array([5]))] * 2},
        {"options": {"maxiter": np.inf, "maxfev": np.inf, "disp": None}},
        {"options": {"maxiter": 1e6, "maxfev": None}},
    ],
)
def test_the_same_answer(given):
    ours, theirs = both(x0=[2.5, 3], **given)
    assert (ours.success, ours.status) == (theirs.success, theirs.status) == (True, 0)
    assert ours.x == pytest.approx(theirs.x, abs=1e-3)


@pytest.mark.parametrize("maxiter", [-1, 0, 3])
def test_maxiter_cuts_a_run_short(maxiter):
    ours, theirs = both(options={"maxiter": maxiter})
    assert (ours.success, ours.status) == (theirs.success, theirs.status)
    assert ours.nit == max(maxiter, 0)
    if maxiter <= 0:
        assert (ours.nfev, ours.x.tolist(), ours.fun) == (1, [0, 3], 5)


@pytest.mark.parametrize("callback", [stop, lambda intermediate_result: stop()])
def test_a_callback_stops_the_run(callback):
    ours, theirs = both(callback=callback)
    assert [ours[key] for key in ("success", "status", "message", "nit")] == [
        *(theirs[key] for key in ("success", "status", "message")),
        1,
    ]


def test_the_objectives_own_stop_iteration_is_an_error():
    with pytest.raises(StopIteration):
        both(fun=stop)


@pytest.mark.parametrize("disp", [0, 1, True, 2])
def test_disp(capsys, disp):
    ours, _ = both(options={"disp": disp, "maxfev": 300})
    assert capsys.readouterr().out.count("Function evaluations: ") == 2 * bool(disp)
    assert ours.nfev == 300


def test_another_methods_option_is_a_warning_and_a_typo_an_error():
    options = {"method": ds.scipy_method, "bounds": [(-5, 5)]}
    with pytest.warns(OptimizeWarning, match="Unknown solver options: ftol") as caught:
        minimize(bowl, [0], options={"ftol": 1e-3, "maxiter": 1}, **options)
    assert caught[0].filename == __file__
    with pytest.raises(TypeError, match="did you mean 'max_evals'"):
        minimize(bowl, [0], options={"max_eval": 10}, **options)


@pytest.mark.parametrize("bounds", [(-5, 5), [(-5, 5)] * 3, [(1, 2, 3)], []])
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(ValueError, match="bounds"):
        minimize(pytest.fail, [0, 0], bounds=bounds, method=ds.scipy_method)


def test_a_constraints_type_in_capitals():
    constraint = {"type": "INEQ", "fun": lambda x, least: x[0] - least, "args": (2,)}
    ours, theirs = both("SLSQP", constraints=constraint)
    assert ours.x == pytest.approx(theirs.x, abs=1e-3)
    assert len(ours.trials["fun"]) == ours.nfev
