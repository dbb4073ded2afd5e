"""`workers=` on threads, in groups, and for objectives that are too cheap to share."""

import ctypes
import ctypes.util
import itertools
import math
import os
import signal
import threading
import time
from concurrent.futures import Executor, ThreadPoolExecutor

import numba
import numpy as np
import pytest

import driftswarm as ds
from driftswarm.running import sharing, threaded
from driftswarm.running.function import Function
from driftswarm.space import Space

BOX = [(-5, 5)] * 4
COLUMNS = ("nfev", "x0", "x3", "fun", "error")


@numba.njit
def scratched(x, scratch, fails_above):
    """Threads that shared `scratch` would mix their points up."""
    if x[0] > fails_above:
        raise ValueError("too high")
    scratch[:] = x
    x[:] = 0.0
    value = 0.0
    for turn in range(400):
        value += abs(math.sin(scratch[turn % 4] - 1.0)) + 0.01 * scratch[turn % 4] ** 2
    return value


@pytest.fixture
def steps(monkeypatch):
    """It counts the steps on threads, and has runs change loops after every step."""
    taken, step = [], threaded.ThreadedLoop.step
    monkeypatch.setattr("loky.cpu_count", lambda: 3)
    monkeypatch.setattr(threaded, "CHUNK_SECONDS", 0.002)
    monkeypatch.setattr(threaded, "TURNS_IN_A_STEP", 10)
    monkeypatch.setattr(threaded.ThreadedLoop, "step", lambda *a: taken.append(1) or step(*a))

    def alternate(self, busy):
        self.is_on, self.alone = not self.is_on, 1e-5

    monkeypatch.setattr(sharing.Sharing, "review", alternate)
    return taken


def run(bounds=BOX, fails_above=9.0, **options):
    options = {"max_evals": 1500, "args": (np.zeros(4), fails_above)} | options
    return ds.minimize(scratched, bounds, **options)


def assert_same(one, other):
    assert (one.fun, one.nfev, one.message) == (other.fun, other.nfev, other.message)
    for column in COLUMNS:
        np.testing.assert_array_equal(one.trials[column], other.trials[column])


CASES = [
    {},
    {"method": "pso"},
    {"method": "tracker"},
    {"target": 12.0},
    {"max_evals": None, "target": 4.5, "x0": [0.3] * 4},
    {"fails_above": 1.5, "on_error": "skip"},
    {"bounds": [ds.Integer(-2, 2)] * 4},
    {"bounds": [ds.Integer(-2, 2)] * 4, "method": "pso"},
    {"warm_start": [{f"x{i}": 0.5 for i in range(4)} | {"fun": 3.0}]},
]


@pytest.mark.parametrize("options", CASES)
def test_threads_visit_the_points_of_one_worker(options, steps):
    assert_same(run(workers=3, rng=0, **options), run(rng=0, **options))
    assert steps


@pytest.mark.parametrize("options", CASES)
def test_asynchronous_threads_give_each_point_its_own_value(options, steps):
    result = run(workers=3, rng=0, asynchronous=True, **options)
    points = np.column_stack([result.trials[f"x{i}"] for i in range(4)]).astype(float)
    fails = points[:, 0] > options.get("fails_above", 9.0)
    values = [scratched(x, np.zeros(4), 9.0) for x in points]
    np.testing.assert_array_equal(result.trials["fun"], np.where(fails, np.nan, values))
    assert [bool(each) for each in result.trials["error"]] == fails.tolist()
    assert result.trials["nfev"].tolist() == list(range(1, result.nfev + 1))
    assert result.nfev == 1500 or "target" in options or "bounds" in options
    assert steps


@pytest.mark.parametrize("asynchronous", [False, True])
def test_an_error_on_a_thread_reaches_the_caller_with_the_best_so_far(asynchronous, steps):
    with pytest.raises(ValueError, match="too high") as caught:
        run(fails_above=4.9, method="tracker", workers=3, rng=0, asynchronous=asynchronous)
    result = caught.value.result
    assert result.fun in result.trials["fun"]
    assert max(result.trials["x0"]) <= 4.9


def test_threads_stop_on_time_and_at_ctrl_c(monkeypatch):
    monkeypatch.setattr(sharing.Sharing, "review", lambda self, _: setattr(self, "is_on", True))
    assert run(workers=2, max_evals=None, max_time=0.05).message.startswith("max_time")
    before, wait = threading.active_count(), threaded.ThreadedLoop._wait
    monkeypatch.setattr(
        threaded.ThreadedLoop, "_wait", lambda *a: signal.raise_signal(signal.SIGINT) or wait(*a)
    )
    with pytest.raises(KeyboardInterrupt) as caught:
        run(workers=2, max_evals=10**6)
    assert caught.value.result.nfev == len(caught.value.result.trials["fun"])
    while threading.active_count() > before:
        time.sleep(0.001)


def test_threads_compile_nothing_again_for_a_column_of_data(steps):
    distance = numba.njit(lambda x, column: abs(x[0] - column[1]))
    column = np.arange(6.0).reshape(3, 2)[:, 1]
    result = ds.minimize(distance, BOX, args=(column,), max_evals=300, workers=2, rng=0)
    np.testing.assert_array_equal(result.trials["fun"], abs(result.trials["x0"] - 3.0))
    assert steps
    assert len(distance.signatures) == 1


def test_a_logged_run_on_threads_is_that_of_one_worker(tmp_path, steps):
    assert_same(run(workers=2, rng=0, log=tmp_path / "two"), run(rng=0, log=tmp_path / "one"))
    assert not steps
    assert sorted((tmp_path / "two").read_text().split()) == sorted(
        (tmp_path / "one").read_text().split()
    )


@pytest.mark.posix
def test_what_may_not_be_reentrant_is_left_to_processes():
    sine = ctypes.CDLL(ctypes.util.find_library("m")).sin
    sine.argtypes, sine.restype = [ctypes.c_double], ctypes.c_double
    column = np.ones((3, 2))[:, 0]
    parallel = numba.njit(lambda x: x.sum(), parallel=True)
    functions = (lambda x: column[0] * x[0], lambda x: sine(x[0]), lambda x: parallel(x))
    suits = [Function(numba.njit(f), (), False).suits_threads(Space(BOX)) for f in functions]
    assert suits == [True, False, False]


@pytest.fixture
def where(monkeypatch):
    """Where a run's trials were made, by a clock on which a handover takes 50 µs and a trial 10."""
    pid, review, clock = os.getpid(), sharing.Sharing.review, {"now": 0.0, "nfev": 0}

    def on_the_clock(self, _):
        nfev = self._record.nfev
        trials, cost = nfev - clock["nfev"], 1e-3 if nfev > clock.get("slow", math.inf) else 1e-5
        clock["now"] += trials * (cost / 2 + 5e-5 if self.is_on else cost)
        clock["nfev"] = nfev
        review(self, trials * cost)

    monkeypatch.setattr(sharing, "_cheap", {})
    monkeypatch.setattr(sharing, "LEAST_TRIALS", 50)
    monkeypatch.setattr(sharing, "perf_counter", lambda: clock["now"])
    monkeypatch.setattr(sharing.Sharing, "review", on_the_clock)

    def objective(x):
        return ds.Outcome(x @ x, is_here=os.getpid() == pid)

    def places(slow_after=math.inf, **options):
        clock.update(nfev=0, slow=slow_after)
        options |= {"max_evals": 400, "rng": 0, "callback": lambda x: None}  # A step a batch.
        result = ds.minimize(objective, BOX, workers=2, **options)
        assert result.fun == ds.minimize(lambda x: x @ x, BOX, max_evals=400, rng=0).fun
        return [key for key, _ in itertools.groupby(result.trials["is_here"])]

    return places


def test_a_cheap_objective_comes_here_once_workers_have_shown_it_cheap(where):
    assert where() == [False, True]
    assert where() == [True]
    assert where(timeout=60) == [False]


def test_one_that_turns_slow_goes_back(where):
    assert where(slow_after=200) == [False, True, False]


def test_one_that_kills_workers_never_comes_here(where):
    def deadly(x):
        return os._exit(1) if x[0] > 4 else x @ x

    result = ds.minimize(deadly, BOX, method=ds.PSO(particles=40), max_evals=240, workers=2, rng=0)
    assert result.n_failed == np.sum(result.trials["x0"] > 4) > 0


class Counting(Executor):
    """To the run, its workers might be processes."""

    tasks, _max_workers = 0, 2

    def __init__(self):
        self.threads = ThreadPoolExecutor(2)
        self.shutdown = self.threads.shutdown

    def submit(self, function):
        self.tasks += 1
        return self.threads.submit(function)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_each_point_of_a_group_is_called_once_and_fails_alone(asynchronous):
    calls, own = [], threading.local()

    def reusing(x):
        calls.append(x[0])
        if x[0] > 2:
            raise KeyError(x[0])
        vars(own).setdefault("out", np.zeros(1))[0] = x @ x
        return own.out

    with Counting() as executor:
        options = {"workers": executor, "asynchronous": asynchronous, "on_error": "skip", "rng": 0}
        trials = ds.minimize(reusing, BOX, max_evals=1000, **options).trials
    assert executor.tasks < 700
    assert sorted(calls) == sorted(trials["x0"])
    squares = sum(trials[f"x{i}"] ** 2 for i in range(4))
    np.testing.assert_allclose(trials["fun"], np.where(trials["x0"] > 2, np.nan, squares))
    assert np.isnan(trials["fun"]).any()


def test_an_error_in_a_group_travels_as_itself():
    class MeshError(Exception):
        def __init__(self, cell, reason):
            super().__init__(f"{cell}: {reason}")

    def fragile(x):
        if x @ x < 0.5:
            raise MeshError(3, "folded")
        return x @ x

    with pytest.raises(MeshError, match="3: folded") as caught:
        ds.minimize(fragile, BOX, method=ds.PSO(particles=40), max_evals=900, workers=2, rng=0)
    assert "in fragile" in str(caught.value.__cause__)
    assert caught.value.result.nfev > 40


@pytest.mark.parametrize(
    "options", [{"workers": 2, "asynchronous": True}, {"method": "pso", "noisy": True}]
)
def test_a_large_table_has_the_points_that_were_tried(options):
    """The quickest runs find their points by a replay, which holds only for the plain loop."""
    bounds = [(-5, 5)] * 300
    result = ds.minimize(
        lambda x: x[:, 7] ** 2, bounds, batch=True, max_evals=1000, rng=0, **options
    )
    np.testing.assert_array_equal(result.trials["fun"], result.trials["x7"] ** 2)
