"""The options of `minimize`, and the agreement of its loops."""

import csv
import inspect
import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
import scipy.optimize

import driftswarm as ds
from driftswarm.running.compiled import CompiledLoop
from driftswarm.running.scheduler import Scheduler

BOX = [(-5, 5)] * 3
SMALL = ds.PSO(particles=20)


def bowl(x):
    return (x[0] - 1.0) ** 2 + (x[1] - 2.0) ** 2 + (x[2] - 3.0) ** 2


def solve(function=bowl, bounds=BOX, **options):
    return ds.minimize(function, bounds, **{"method": SMALL, "max_evals": 600, "rng": 0} | options)


def summary(result):
    history = {name: column.tolist() for name, column in result.history.items()}
    return repr(result.x), result.fun, result.nfev, result.n_failed, result.message, history


@numba.njit
def fussy(x):
    if x[0] < -1.0:
        raise ValueError("too low")
    return (x[0] - 1.0) ** 2 + (x[1] - 2.0) ** 2 + (x[2] - 3.0) ** 2


@numba.njit
def distance(x, centre, scales):
    return scales[0] * np.sum((x - centre) ** 2) + scales[1]


compiled_bowl = numba.njit(bowl)
MIXED = [ds.Real(0.01, 100, log=True), ds.Integer(-9, 9), ds.Choice([0.5, 2.75, 8])]


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (compiled_bowl, {"target": 0.01}),
        (compiled_bowl, {"max_time": 100}),
        (compiled_bowl, {"callback": lambda intermediate_result: intermediate_result.fun < 0.1}),
        (compiled_bowl, {"bounds": MIXED}),
        (compiled_bowl, {"bounds": [ds.Integer(-50, 50)] * 3, "max_evals": 150}),
        (compiled_bowl, {"bounds": [ds.Integer(-50, 50)] * 3, "max_evals": 5000}),
        (fussy, {"on_error": "skip"}),
        (fussy, {"on_error": "skip", "bounds": [ds.Integer(-5, 5)] * 3}),
        (distance, {"args": (np.arange(6.0)[::2], (2, 0.5))}),
    ],
)
def test_a_compiled_objective_stays_compiled_and_agrees_with_python(function, options, monkeypatch):
    expected = solve(lambda *arguments: function(*arguments), **options)
    monkeypatch.delattr(Scheduler, "_send")
    monkeypatch.delattr(CompiledLoop, "_with_python_objective")
    assert summary(solve(function, **options)) == summary(expected)


def test_compiled_arguments_are_read_afresh_in_each_run():
    for centre in (np.ones(3), np.full(3, -2.0)):
        result = solve(distance, args=(centre, (1, 0.0)), max_evals=2000)
        np.testing.assert_allclose(result.x, centre, atol=1e-3)


def test_a_compiled_function_that_the_compiled_loop_cannot_call_still_works():
    assert solve(numba.njit(lambda x: np.array([compiled_bowl(x)]))).fun == solve().fun
    with pytest.raises(numba.TypingError):
        solve(numba.njit(lambda x: x.nothing), on_error="skip")


@pytest.mark.parametrize("options", [{}, {"target": 0.05}, {"bounds": [ds.Integer(-9, 9)] * 3}])
def test_the_result_does_not_depend_on_the_workers(options):
    def uneven(x):
        time.sleep(0.001 * (x[0] > 1))
        return bowl(x)

    with ThreadPoolExecutor(4) as executor:
        assert summary(solve(uneven, workers=executor, **options)) == summary(solve(**options))
        rows = solve(lambda x: bowl(x.T), workers=executor, batch=True, **options)
    assert summary(rows) == summary(solve(lambda x: bowl(x.T), batch=True, **options))


def test_only_the_points_that_kill_or_hang_a_worker_fail(tmp_path):
    seen = []
    solve(lambda x: seen.append(x[0]) or 0.0, max_evals=20)
    deadly, endless = seen[3], seen[11]

    def moody(x):
        if x[0] == deadly:
            os._exit(1)
        time.sleep(60 * (x[0] == endless))
        return x[0]

    result = solve(moody, max_evals=20, workers=2, timeout=1, log=tmp_path / "log.csv")
    assert (result.nfev, result.n_failed) == (20, 2)
    failed = {
        row["nfev"]: row["error"][:6] for row in rows_of(tmp_path / "log.csv") if row["error"]
    }
    assert failed == {"4": "Worker", "12": "TimedO"}


def test_an_error_in_a_batch_fails_only_its_own_rows():
    def rows(points):
        return [fussy(x) for x in points]

    expected = solve(fussy, on_error="skip")
    assert summary(solve(rows, batch=True, on_error="skip")) == summary(expected)
    assert expected.n_failed > 0


@pytest.mark.parametrize("options", [{}, {"on_error": "skip"}])
def test_the_target_stops_the_run_at_once(options):
    values = []
    result = solve(lambda x: values.append(bowl(x)) or values[-1], target=0.5, **options)
    assert min(values[:-1]) > 0.5 >= values[-1] == result.fun
    assert (result.success, result.nfev) == (True, len(values))
    assert not solve(target=-1, **options).success
    highest = ds.maximize(lambda x: -bowl(x), BOX, method=SMALL, target=-0.5, rng=0, **options)
    assert highest.nfev == result.nfev


@pytest.mark.parametrize("options", [{}, {"on_error": "skip"}])
def test_max_time_is_checked_at_every_evaluation(options):
    result = solve(lambda x: time.sleep(0.02) or 1.0, max_time=0.05, **options)
    assert 1 <= result.nfev <= 3
    assert "max_time" in result.message


def test_callbacks_follow_scipy():
    points, counts = [], []

    def watch(intermediate_result):
        counts.append(intermediate_result.nfev)
        if len(counts) == 3:
            raise StopIteration

    assert "callback" in solve(callback=watch).message
    assert counts == [20, 40, 60]
    result = solve(callback=points.append, max_evals=110)
    assert len(points) == 6
    np.testing.assert_array_equal(points[-1], result.x)


@pytest.mark.parametrize("answer", [None, "1.5", 1j, [1.0, 2.0]])
def test_an_answer_that_is_no_number_is_an_error(answer):
    with pytest.raises((TypeError, ValueError), match="the objective must return"):
        solve(lambda x: answer)


@pytest.mark.parametrize(
    "kind", [int, np.float32, np.array, lambda v: [v], lambda v: np.array([v])]
)
def test_any_kind_of_number_will_do(kind):
    assert solve(lambda x: kind(3), max_evals=5).fun == 3


@pytest.mark.parametrize("kind", [np.float32, np.int8, np.int64, np.uint64, np.bool_])
def test_a_compiled_objective_may_return_any_kind_of_number(kind):
    result = solve(numba.njit(lambda x: kind(1.0 + 0.0 * x[0])), max_evals=5, target=0.5)
    assert (result.fun, result.success) == (1, False)


def test_every_cell_of_a_whole_variable_is_equally_likely():
    seen = []
    space = {"n": ds.Integer(1, 4), "kind": ds.Choice([None, "b", (1, 2)]), "x": (0, 1)}
    solve(lambda p: seen.append(p) or np.nan, space, max_evals=6000)
    for name, options in (("n", [1, 2, 3, 4]), ("kind", [None, "b", (1, 2)])):
        shares = [np.mean([p[name] == option for p in seen]) for option in options]
        np.testing.assert_allclose(shares, 1 / len(options), atol=0.03)


def test_walls_are_exact_on_a_log_scale():
    space = [ds.Real(0.003, 7e8, log=True), ds.Integer(1, 1000, log=True)]
    assert solve(lambda x: np.log(x).sum(), space, method="adaptive").x.tolist() == [0.003, 1]
    assert solve(lambda x: -np.log(x).sum(), space, method="adaptive").x.tolist() == [7e8, 1000]


def test_a_space_with_one_point_costs_one_evaluation():
    result = solve(lambda p: p["a"], {"a": (2, 2), "b": ds.Choice(["only"])})
    assert (result.x, result.nfev, result.success) == ({"a": 2.0, "b": "only"}, 1, True)


NAMED = {"rate": ds.Real(0.1, 10, log=True), "n": ds.Integer(1, 8), "kind": ds.Choice(["=a", "b"])}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (0, 1)}, "variable 0: expected"),
        ({"bounds": []}, "1 to 100,000 variables"),
        ({"bounds": [(None, 1)]}, "variable 0: low"),
        ({"bounds": [(-1e308, 1e308)]}, "too wide"),
        ({"bounds": {"r": ds.Real(0, 1, log=True)}}, "'r': a log scale"),
        ({"bounds": {"n": ds.Integer(0, 2.5)}}, "'n': high must be a whole"),
        ({"bounds": {"c": ds.Choice("ab")}}, "'c': a Choice takes a list"),
        ({"bounds": [ds.Choice(["a", "b"])]}, "use a dict"),
        ({"bounds": {"c": ["a", "b"]}}, r"'c': for a list of options, write ds.Choice"),
        ({"bounds": {"c": [16, 32, 64]}}, r"ds.Choice\(\[16, 32, 64\]\)"),
        ({"x0": [0, 0]}, "x0: expected 3"),
        ({"x0": [0, 0, 6]}, "x0: variable 2: its value must be at most 5"),
        ({"bounds": NAMED, "x0": {"rate": 1, "n": 2}}, "'kind' is missing"),
        ({"bounds": NAMED, "x0": {"rat": 1, "n": 2, "kind": "b"}}, "did you mean 'rate'"),
        ({"bounds": NAMED, "x0": {"rate": 1, "n": 2, "kind": "c"}}, "not one of its options"),
        ({"max_evals": 0}, "max_evals must be at least 1"),
        ({"on_error": "skipp"}, "did you mean 'skip'"),
        ({"timeout": -1}, "timeout must be"),
        ({"target": np.nan}, "target must be"),
        ({"constraints": [sum]}, "NonlinearConstraint"),
        ({"function": ds.problems.MovingPeaks(dim=3)}, "to be maximised"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        solve(**{"function": pytest.fail} | options)


@pytest.mark.parametrize("call", [solve, lambda **options: ds.Optimizer(BOX, **options)])
def test_another_librarys_name_for_an_option_leads_to_ours(call):
    with pytest.raises(TypeError, match="'seed'; it is called 'rng'"):
        call(seed=0)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_log_has_every_evaluation_and_keeps_text_as_text(tmp_path):
    path, seen = tmp_path / "log.csv", []
    x0 = {"rate": 0.3, "n": 2, "kind": "=a"}
    for _ in range(2):
        solve(lambda p: seen.append(p) or -p["rate"], NAMED, x0=x0, log=path, max_evals=50)
    rows = rows_of(path)
    assert list(rows[0].values()) == ["1", "0.3", "2", "'=a", "-0.3", ""]
    assert [float(row["rate"]) for row in rows] == [p["rate"] for p in seen]
    with pytest.raises(ValueError, match="other columns"):
        solve(log=path)
    assert rows_of(path) == rows


def test_the_history_is_the_bounded_record_of_improvements():
    values = []
    history = solve(lambda x: values.append(bowl(x)) or values[-1]).history
    best, first = np.unique(np.minimum.accumulate(values), return_index=True)
    assert history["nfev"].tolist() == (first[::-1] + 1).tolist()
    assert history["fun"].tolist() == best[::-1].tolist()
    falling = iter(range(0, -10_000, -1))
    long = solve(lambda x: next(falling), max_evals=10_000).history
    assert len(long["fun"]) <= 1024
    assert (long["nfev"][[0, -1]].tolist(), long["fun"][-1]) == ([1, 10_000], -9999)


def test_a_result_prints_plots_and_pickles():
    from matplotlib.figure import Figure

    result = solve(np.sum, [(1, 2)] * 200)
    assert len(repr(result)) < 200
    assert summary(pickle.loads(pickle.dumps(result))) == summary(result)
    (line,) = result.plot(Figure().subplots()).lines
    assert line.get_xydata()[-1].tolist() == [600, result.fun]


def test_progress_shows_only_when_watched_or_asked_for(capsys):
    solve()
    assert "%" not in capsys.readouterr().err
    solve(progress=True)
    assert "100% 600 evaluations" in capsys.readouterr().err


def test_the_twins_share_a_signature():
    assert inspect.signature(ds.minimize) == inspect.signature(ds.maximize)
    assert list(inspect.signature(ds.maximize).parameters)[:3] == ["fun", "bounds", "method"]


@pytest.mark.parametrize("bounds", [BOX, scipy.optimize.Bounds(-5, 5)])
def test_scipy_calls_us(bounds):
    seen = []
    result = scipy.optimize.minimize(
        lambda x, offset: bowl(x) + offset,
        [0, 0, 9],
        args=(7,),
        bounds=bounds,
        method=ds.scipy_method,
        constraints={"type": "ineq", "fun": lambda x: 2 - x[2]},
        callback=lambda intermediate_result: seen.append(intermediate_result["fun"]),
        tol=1e-6,
        options={"method": SMALL, "maxiter": 60, "rng": 0},
    )
    assert isinstance(result, scipy.optimize.OptimizeResult)
    assert (result.success, result.status, result.nit, len(seen)) == (True, 0, 60, 60)
    assert result.fun == pytest.approx(8, abs=1e-4)


def test_a_masked_answer_is_a_failure():
    result = solve(lambda x: np.ma.sqrt(x[0] - 1) + 3)
    assert result.n_failed > 0
    assert result.fun >= 3
