"""Faults that users of other optimisers meet, each with the right behaviour."""

import gc
import os
import random
import signal
import subprocess
import sys
import threading

import numba
import numpy as np
import psutil
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint

import driftswarm as ds
from driftswarm.methods import METHODS, method_class

STATIC = [name for name in METHODS if not method_class(name).dynamic]
DYNAMIC = [name for name in METHODS if method_class(name).dynamic]
CONTROLLERS = ["extremum-seeking", "spsa"]
every_method = pytest.mark.parametrize("name", METHODS)
every_static_method = pytest.mark.parametrize("name", STATIC)
BOX = [(-5, 5)] * 3


def bowl(x):
    return (x[0] - 1.0) ** 2 + (x[1] - 1.0) ** 2 + (x[2] - 1.0) ** 2


class Spy:
    def __init__(self, function):
        self.function, self.points = function, []

    def __call__(self, x):
        self.points.append(x.copy())
        return self.function(x)


def solve(function, bounds, name, budget=20_000, **options):
    return ds.minimize(function, bounds, method=name, max_evals=budget, rng=0, **options)


def precision(name):
    """Methods for moving problems keep their particles apart, so they never settle."""
    if name in CONTROLLERS:  # Their default dither is 0.03 of ranges of up to 12.
        return 0.5
    return 0.1 if name in DYNAMIC else 0.01


@every_method
def test_nan_in_half_of_the_box(name):
    spy = Spy(lambda x: np.nan if x[0] < 0 else bowl(x))
    result = solve(spy, BOX, name)
    np.testing.assert_allclose(result.x, 1, atol=precision(name))
    assert result.success
    assert result.n_failed == sum(x[0] < 0 for x in spy.points) > 0


@every_method
def test_always_nan(name):
    result = solve(lambda x: np.nan, BOX, name, 500)
    assert (result.success, result.n_failed) == (False, 500)
    assert "NaN" in result.message
    assert np.isnan(result.fun)


@every_method
def test_finite_only_in_a_small_part(name):
    spy = Spy(lambda x: bowl(x) if bowl(x) < 0.4 else np.inf)
    assert solve(spy, BOX, name).success


@every_method
def test_an_exception_at_call_500(name):
    error = RuntimeError("no convergence")

    def fragile(x):
        if len(spy.points) == 500:
            raise error
        return bowl(x)

    spy = Spy(fragile)
    with pytest.raises(RuntimeError) as caught:
        solve(spy, BOX, name, 1000)
    assert caught.value is error
    assert error.result.nfev == 499
    assert error.result.fun == bowl(error.result.x)
    if name in STATIC:
        assert error.result.fun == min(map(bowl, spy.points[:499]))

    spy = Spy(fragile)
    result = solve(spy, BOX, name, 1000, on_error="skip")
    assert (result.nfev, result.n_failed, len(spy.points)) == (1000, 1, 1000)
    assert "no convergence" in result.message


@pytest.mark.parametrize("function", [bowl, numba.njit(bowl)], ids=["python", "compiled"])
def test_ctrl_c(function, tmp_path):
    options = {"method": "pso", "checkpoint": tmp_path / "run.ckpt"}
    ds.minimize(function, BOX, max_evals=1000, **options)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        ds.minimize(function, BOX, max_time=30, **options)
    stopped = caught.value.result
    assert stopped.nfev > 1000
    assert stopped.fun == bowl(stopped.x)
    resumed = ds.minimize(function, BOX, max_evals=stopped.nfev, **options)
    assert (resumed.nfev, resumed.fun) == (stopped.nfev, stopped.fun)


@every_method
@pytest.mark.parametrize("options", [{}, {"batch": True}, {"on_error": "skip"}])
def test_the_objective_edits_and_keeps_its_argument(name, options):
    kept = []

    def rude(x):
        value = bowl(x.T)
        x -= 1
        kept.append((x, x.copy()))
        return value

    result = solve(rude, BOX, name, 600, **options)
    np.testing.assert_array_equal(result.x, solve(bowl, BOX, name, 600).x)
    assert all(np.array_equal(*pair) for pair in kept)


@every_method
def test_the_global_generators_are_left_alone(name):
    before = np.random.get_state()[1].tolist(), np.random.get_state()[2], random.getstate()
    plain = solve(bowl, BOX, name, 600)
    ds.minimize(bowl, BOX, method=name, max_evals=10)
    assert before == (
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
        random.getstate(),
    )
    drawing = solve(lambda x: bowl(x) + 0 * np.random.rand(), BOX, name, 600)
    np.testing.assert_array_equal(drawing.x, plain.x)


@pytest.mark.parametrize("options", [{}, {"on_error": "skip"}])
def test_the_shape_of_a_batchs_values(options):
    method = ds.PSO(particles=25)
    for wrong in (np.sum, lambda rows: rows.sum(axis=0), lambda rows: rows):
        with pytest.raises(ValueError, match=r"shape \(25,\)"):
            solve(wrong, BOX, method, batch=True, **options)
    column = solve(lambda rows: bowl(rows.T)[:, None], BOX, method, 500, batch=True, **options)
    assert column.fun == solve(bowl, BOX, method, 500).fun


@every_method
def test_an_integer_beside_a_real(name):
    spy = Spy(lambda p: (p["x"] - 0.3) ** 2 + (p["n"] - 2.4) ** 2)
    result = solve(spy, {"x": (-1, 1), "n": ds.Integer(0, 5)}, name, 5000)
    assert {type(p["n"]) for p in spy.points} == {int}
    assert result.x == {"x": pytest.approx(0.3, abs=precision(name)), "n": 2}


@every_static_method
def test_no_point_of_a_discrete_space_is_paid_for_twice(name):
    spy = Spy(lambda p: (p["a"] - 3) ** 2 + (p["b"] - 5) ** 2)
    result = solve(spy, {"a": ds.Integer(0, 9), "b": ds.Integer(1, 8)}, name, 500)
    different, checks = len({tuple(p.values()) for p in spy.points}), 2 * (name == "adaptive")
    assert different <= len(spy.points) == result.nfev <= min(different, 80) + checks
    assert result.x == {"a": 3, "b": 5}


@every_method
def test_a_log_scale_searches_the_exponents(name):
    spy = Spy(lambda x: np.sum(np.log10(x / [0.04, 3e7, 1e4]) ** 2))
    result = solve(spy, [ds.Real(1e-3, 1e9, log=True)] * 3, name)
    np.testing.assert_allclose(np.log10(result.x / [0.04, 3e7, 1e4]), 0, atol=precision(name))
    assert 1e-3 <= np.min(spy.points) <= np.max(spy.points) <= 1e9


@every_static_method
def test_an_optimum_on_the_wall(name):
    assert solve(sum, [(0, 1)] * 10, name).fun < 1e-6


@every_static_method
def test_an_optimum_near_the_wall(name):
    near = solve(lambda x: (x[0] - 0.99) ** 2, [(0, 1)], name, 5000)
    assert near.x[0] == pytest.approx(0.99, abs=1e-4)


@every_method
def test_a_fixed_variable(name):
    spy = Spy(bowl)
    result = solve(spy, [(-5, 5), (0.1, 0.1), (-5, 5)], name, 10_000)
    assert {x[1] for x in spy.points} == {0.1}
    np.testing.assert_allclose(result.x, [1, 0.1, 1], atol=precision(name))


@pytest.mark.parametrize(
    ("bounds", "options", "message"),
    [
        ([(0, 1), (2, 1)], {}, "variable 1: low .* above"),
        ([(0, np.inf)], {}, "variable 0: high must be a finite"),
        ({"rate": ds.Real(np.nan, 1)}, {}, "variable 'rate': low must be a finite"),
        (BOX, {"max_eval": 5}, "did you mean 'max_evals'"),
        (BOX, {"method": "dpsolla"}, "did you mean 'dpsola'"),
    ],
)
def test_mistakes_are_refused_before_any_evaluation(bounds, options, message):
    spy = Spy(bowl)
    with pytest.raises((ValueError, TypeError), match=message):
        ds.minimize(spy, bounds, **options)
    assert spy.points == []


@pytest.mark.parametrize(
    "name", [n for n in METHODS if "inertia" in method_class(n)().parameters()]
)
def test_inertia_2(name):
    spy = Spy(bowl)
    solve(spy, BOX, method_class(name)(inertia=2), 10_000)
    assert np.all(np.abs(spy.points) <= 5)


@every_static_method
def test_an_equality_constraint(name):
    spy = Spy(lambda x: x @ x)
    result = solve(spy, [(-5, 5)] * 2, name, 3000, constraints=LinearConstraint([1, 1], 2, 2))
    assert result.success
    assert result.fun == pytest.approx(2, abs=1e-3)
    assert np.abs(np.sum(spy.points, axis=1) - 2).max() <= 1e-8


@every_static_method
def test_constraints_that_nothing_satisfies(name):
    too_far = NonlinearConstraint(lambda x: x[0] + x[1], 3, np.inf)
    result = solve(pytest.fail, [(0, 1)] * 2, name, 1000, constraints=too_far)
    assert not result.success
    assert "feasible" in result.message
    np.testing.assert_allclose([*result.x, result.violation], 1)


@every_static_method
def test_an_offset_or_a_tiny_scale(name):
    plain = solve(bowl, BOX, name, 3000).x
    np.testing.assert_allclose(solve(lambda x: bowl(x) + 1e6, BOX, name, 3000).x, plain, atol=1e-3)
    np.testing.assert_allclose(solve(lambda x: bowl(x) * 1e-9, BOX, name, 3000).x, plain, atol=1e-6)


def test_a_budget_that_ends_in_mid_batch():
    spy = Spy(bowl)
    result = solve(spy, BOX, ds.PSO(particles=25), 110)
    assert len(spy.points) == result.nfev == 110
    assert "max_evals" in result.message


@every_method
def test_x0_is_evaluated_and_never_beaten_by_worse(name):
    x0 = [0.1, 0.7, -4.3]
    spy = Spy(lambda x: -1.0 if x.tolist() == x0 else bowl(x))
    result = solve(spy, BOX, name, 3000, x0=x0)
    assert spy.points[0].tolist() == x0
    if name not in CONTROLLERS:  # They go by the slope, and their best is of the last 20 trials.
        assert result.x.tolist() == x0


ROUNDS = """
def rounds(optimizer, count):
    seen = []
    for _ in range(count):
        points = optimizer.ask(7)
        optimizer.tell(points[:0:-1], [x @ x for x in points[:0:-1]])
        if len(points) == 1:
            optimizer.tell(points, [points[0] @ points[0]])
        seen.append(points.tobytes().hex())
    return "".join(seen) + repr(optimizer.best)
"""


def test_resuming_in_a_new_process_with_points_still_out(tmp_path):
    exec(ROUNDS, names := {})
    expected = []
    for name in METHODS:
        optimizer = ds.Optimizer(BOX, name, rng=0)
        names["rounds"](optimizer, 20)
        optimizer.save(tmp_path / name)
        expected.append(names["rounds"](optimizer, 20))
    script = f"import driftswarm as ds\n{ROUNDS}\nfor name in {list(METHODS)}:\n"
    script += "    print(rounds(ds.Optimizer.load(name), 20))"
    assert python(script, tmp_path).splitlines() == expected


def python(script, folder):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_ask_10_tell_9():
    optimizer = ds.Optimizer(BOX, ds.PSO(particles=10), rng=0)
    points = optimizer.ask(10)
    optimizer.tell(points[:9], bowl(points[:9].T))
    np.testing.assert_array_equal(optimizer.ask(), points[9:])


def test_telling_a_point_that_was_never_asked():
    optimizer = ds.Optimizer(BOX, "pso", rng=0)
    points = optimizer.ask(2)
    with pytest.raises(ValueError, match="never asked"):
        optimizer.tell([points[0], [0, 0, 0]], [1.0, 2.0])
    assert optimizer.best is None
    optimizer.tell(points, [4.0, 3.0])
    assert (optimizer.best.fun, optimizer.nfev) == (3.0, 2)


def test_a_lambda_on_workers_from_a_script_without_a_guard(tmp_path):
    script = """
import multiprocessing, driftswarm as ds
shift = 0.5
for workers in (1, 2):
    r = ds.minimize(lambda x: ((x - shift) ** 2).sum(), [(-5, 5)] * 3, max_evals=300, rng=0, workers=workers)
    print(r.x.tolist(), r.nfev, multiprocessing.active_children(), multiprocessing.get_start_method(allow_none=True))
"""  # noqa: E501
    (tmp_path / "script.py").write_text(script)
    as_file = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    lines = as_file.splitlines() + python(script, tmp_path).splitlines()
    assert lines == [lines[0]] * 4
    assert lines[0].endswith("300 [] None")


def test_memory_stays_flat():
    problem, sizes = ds.problems.Sphere(150), []

    def measure(intermediate_result):
        if intermediate_result.nfev in (150_000, 1_500_000):
            gc.collect()
            sizes.append(psutil.Process().memory_info().rss)

    solve(problem, problem.bounds, ds.PSO(particles=150), 1_500_000, callback=measure)
    assert sizes[1] - sizes[0] < 2_000_000


def test_importing_and_running_touch_nothing(tmp_path):
    script = """
import logging, multiprocessing, sys, driftswarm as ds
ds.minimize(sum, [(0, 1)], max_evals=10)
assert not logging.root.handlers and logging.root.level == logging.WARNING
assert multiprocessing.get_start_method(allow_none=True) is None
print([name for name in ("scipy.optimize", "rich", "loky", "matplotlib") if name in sys.modules])
"""
    assert python(script, tmp_path) == "[]\n"
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("name", [name for name in DYNAMIC if method_class(name).responds])
def test_the_best_of_a_drifting_system_is_recent(name):
    def power(x, step):
        return (1 - step / 20_000) * (100 - (x[0] - step / 5000) ** 2)

    optimizer = ds.Optimizer([(-5, 5)], name, maximize=True, rng=0)
    for step in range(10_000):
        points = optimizer.ask(1)
        optimizer.tell(points, [power(points[0], step)])
    best = optimizer.best
    assert best.age < 1000
    assert best.fun == pytest.approx(power(best.x, 10_000), abs=5)
