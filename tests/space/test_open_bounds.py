import math

import numpy as np
import pytest
import scipy.optimize

import driftswarm as ds
from driftswarm.space import Space


def bowl_at(centre):
    return lambda x: float(np.sum((x - centre) ** 2))


@pytest.mark.parametrize("distance", [1e-6, 1.0, 1e4, 1e9])
def test_an_optimum_is_found_at_any_distance(distance):
    centre = 1 + distance * np.array([1.0, -0.7])
    result = ds.minimize(bowl_at(centre), x0=[1, 1], max_evals=2000, rng=0)
    assert result.x == pytest.approx(centre, abs=1e-4 * distance)


def test_a_closed_side_holds_and_is_reached():
    bounds = [(0, None), (-math.inf, 5), ds.Integer(None, None), ds.Real(1, None, log=True)]
    centre = np.array([-3, 9, -1234.2, 5e3])
    result = ds.minimize(bowl_at(centre), bounds, x0=[1, 1, 0, 2], max_evals=6000, rng=0)
    assert result.x == pytest.approx([0, 5, -1234, 5e3], abs=1e-2)
    assert result.trials["x0"].min() == 0
    assert result.trials["x1"].max() == 5


def test_a_dict_names_the_open_variables():
    optimizer = ds.Optimizer(x0={"a": 2.0, "b": -1e-9}, method="adaptive")
    assert optimizer.ask(1) == [{"a": 2.0, "b": -1e-9}]


@pytest.mark.parametrize("start", [0.0, 1e-300, -1e-9, 3.0, 1e200])
def test_the_scale_can_be_undone_and_has_its_slope(start):
    codec = Space([(None, None)]).codec(np.array([start]))
    for coordinate in np.linspace(-0.49, 0.49, 9):
        variables = codec.variables_at(np.array([coordinate]))
        assert codec.encode(variables) == pytest.approx([coordinate], abs=1e-12)
        ends = [codec.variables_at(np.array([coordinate + h]))[0] for h in (-1e-8, 1e-8)]
        assert codec.slope(0, coordinate) == pytest.approx(np.diff(ends)[0] / 2e-8, rel=1e-5)


def test_a_resumed_run_keeps_its_scale_whatever_x0(tmp_path):
    fun, options = bowl_at(30.0), {"checkpoint": tmp_path / "run", "rng": 0}
    ds.minimize(fun, x0=[1, 2], max_evals=30, **options)
    resumed = ds.minimize(fun, x0=[500, 0], max_evals=60, **options)
    unbroken = ds.minimize(fun, x0=[1, 2], max_evals=60, rng=0)
    assert resumed.trials["x1"].tolist() == unbroken.trials["x1"].tolist()


def test_a_warm_start_says_where_to_begin():
    rows = [{"x0": 40.0, "fun": 100.0}]
    result = ds.minimize(bowl_at(30.0), [(0, None)], warm_start=rows, max_evals=300, rng=0)
    assert result.x == pytest.approx([30])


@pytest.mark.parametrize("bounds", [None, [(0, None)]])
def test_scipy_needs_no_box(bounds):
    options = {"maxfev": 300, "seed": 0}
    result = scipy.optimize.minimize(
        bowl_at(30.0), [-1], bounds=bounds, method=ds.scipy_method, options=options
    )
    assert result.x == pytest.approx([30])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "pass bounds, or x0"),
        ({"bounds": [(None, 1)]}, "low must be a finite number, unless x0"),
        ({"bounds": [(math.inf, None)], "x0": [0]}, "low must be a finite number"),
        ({"x0": [math.inf]}, "x0: variable 0"),
        ({"x0": [0], "method": ds.Tracker(max_step=0.1)}, "needs finite bounds"),
        ({"x0": [0], "method": ds.Tracker(online=True, explore=True)}, "needs finite bounds"),
    ],
)
def test_what_has_no_meaning_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ds.minimize(pytest.fail, **options)


@pytest.mark.parametrize("batch", [False, True])
def test_an_overflow_far_out_is_a_failed_trial(batch):
    def fun(x):
        return [fun(each) for each in x] if x.ndim > 1 else math.exp(x[0]) - 2 * x[0]

    result = ds.minimize(fun, x0=[0], batch=batch, max_evals=600, rng=0)
    assert result.x == pytest.approx([math.log(2)], abs=1e-6)
    assert result.n_failed > 0
    with pytest.raises(OverflowError):
        ds.minimize(fun, [(0, 1e6)], batch=batch, max_evals=600, rng=0)
