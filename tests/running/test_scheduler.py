"""Asynchronous runs, and runs that are cut off at any moment."""

import csv
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numba
import numpy as np
import pytest

import driftswarm as ds
from driftswarm.running.function import Function

BOX = [(-5, 5)] * 3


def bowl(x):
    return (x - 1) @ (x - 1)


@pytest.mark.parametrize("options", [{}, {"rng": 0, "asynchronous": True}, {"method": "tracker"}])
def test_one_slow_trial_holds_no_other_worker_back(options):
    calls, released = iter(range(1000)), threading.Event()

    def uneven(x):
        call = next(calls)
        if call == 199:
            released.set()
        assert call != 30 or released.wait(60)
        return bowl(x)

    with ThreadPoolExecutor(4) as executor:
        result = ds.minimize(uneven, BOX, max_evals=200, workers=executor, **options)
    assert (result.nfev, next(calls)) == (200, 200)
    assert result.fun < 0.1


def test_more_workers_than_a_batch_are_all_used():
    together = threading.Barrier(32, timeout=60)
    with ThreadPoolExecutor(32) as executor:
        result = ds.minimize(
            lambda x: together.wait() * 0 + bowl(x), BOX, max_evals=96, workers=executor
        )
    assert result.nfev == 96


@pytest.mark.parametrize(
    ("options", "mentions"),
    [
        ({"rng": 0}, 1),
        ({}, 0),
        ({"rng": 0, "asynchronous": False}, 0),
        ({"rng": 0, "method": "pso"}, 0),
    ],
)
def test_idle_workers_are_mentioned_once(options, mentions, capsys):
    with ThreadPoolExecutor(32) as executor:
        ds.minimize(bowl, BOX, max_evals=100, workers=executor, **options)
    assert capsys.readouterr().err.count("asynchronous=True") == mentions


@pytest.mark.parametrize("batch", [False, True])
def test_an_asynchronous_run_stops_for_every_reason(batch):
    function = (lambda rows: list(map(bowl, rows))) if batch else bowl
    with ThreadPoolExecutor(4) as executor:
        for options, reason in [
            ({"max_evals": 77}, "max_evals (77)"),
            ({"target": 1e-3}, "target"),
            ({"max_time": 0.05}, "max_time"),
            ({"callback": lambda x: True}, "callback"),
        ]:
            result = ds.minimize(function, BOX, workers=executor, batch=batch, **options)
            assert reason in result.message
            assert result.fun == min(result.trials["fun"])
        assert "converged" in ds.minimize(lambda x: 1.0, [(0, 1)], workers=executor).message


def test_a_worker_compiles_the_objective_before_its_time_runs():
    function = Function(numba.njit(lambda x, shift: x[0] + shift), (2.0,), batch=False)
    arrived = pickle.loads(cloudpickle.dumps(function.of_point()))
    assert len(arrived.fun.signatures) == 1
    assert arrived(np.ones(3)) == 3
    assert len(arrived.fun.signatures) == 1


def test_workers_on_a_problem_with_a_clock_are_refused():
    problem = ds.problems.MovingPeaks()
    with pytest.raises(ValueError, match="takes no workers"):
        ds.maximize(problem, problem.bounds, workers=2)


def test_threads_may_share_a_built_in_problem():
    problem = ds.problems.Rastrigin(5)
    with ThreadPoolExecutor(2) as executor:
        results = executor.map(
            lambda rng: ds.minimize(problem, problem.bounds, max_evals=200_000, rng=rng), range(4)
        )
    assert all(result.fun == problem.peek(result.x) for result in results)


KILLED = """
import os, signal, sys, time, concurrent.futures, driftswarm as ds
def slow(x):
    time.sleep(0.002 * (1 + x[0] % 1))
    with open("calls", "a") as calls:
        print(x.tolist(), file=calls)
    if len(open("calls").readlines()) >= int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    return ds.Outcome(x @ x, constraints=[1 - x[0]], first=x[0])
result = ds.minimize(slow, [(-5, 5)] * 3, max_evals=150, checkpoint="run.ckpt", log="log.csv",
                     workers=concurrent.futures.ThreadPoolExecutor(4))
assert result.trials["first"] == result.trials["x0"].tolist()
print(result.nfev, len(result.trials["fun"]))
"""


@pytest.mark.posix
def test_an_asynchronous_run_survives_kill_9(tmp_path):
    for calls in (40, 90, 1000):
        command = [sys.executable, "-c", KILLED, str(calls)]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert ran.returncode == (0 if calls == 1000 else -signal.SIGKILL), ran.stderr
    assert ran.stdout == "150 150\n"
    assert len((tmp_path / "calls").read_text().splitlines()) <= 150 + 2 * (4 + 2)
    assert numbers_in(tmp_path / "log.csv") == list(range(1, 151))
    assert sorted(os.listdir(tmp_path)) == ["calls", "log.csv", "log.csv.meta", "run.ckpt"]


def numbers_in(log):
    with open(log, newline="") as file:
        return [int(row["nfev"]) for row in csv.DictReader(file)]


def test_ctrl_c_at_any_line_changes_nothing(tmp_path, interrupting):
    options = {
        "max_evals": 150,
        "rng": 0,
        "log": tmp_path / "log.csv",
        "checkpoint": tmp_path / "run",
    }
    expected, result = ds.minimize(bowl, BOX, max_evals=150, rng=0), None
    lines, interrupts = np.random.default_rng(0), 0
    while result is None:
        try:
            with interrupting(lines.integers(1, 1000), after="step"):
                result = ds.minimize(bowl, BOX, **options)
        except KeyboardInterrupt:
            interrupts += 1
    assert interrupts > 15
    assert result.trials["fun"].tolist() == expected.trials["fun"].tolist()
    assert numbers_in(options["log"]) == list(range(1, 151))


def test_ctrl_c_does_not_split_an_executors_own_code():
    steps = []

    class Interrupted(ThreadPoolExecutor):
        def submit(self, *arguments):
            signal.raise_signal(signal.SIGINT)
            steps.append("went on")
            return super().submit(*arguments)

    with Interrupted(2) as executor, pytest.raises(KeyboardInterrupt):
        ds.minimize(bowl, BOX, workers=executor)
    assert steps == ["went on"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
