"""The pool behind `workers=` and studies."""

import atexit
import ctypes
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from driftswarm.parallel import Pool, TimedOutError, WorkerDiedError


def moody():
    """A closure, so that it travels by value."""

    def function(task):
        if task == "die":
            os._exit(3)
        if task == "hang":
            time.sleep(60)
        if task == "raise":
            raise KeyError("no such thing")
        time.sleep(0.02)
        return task * task

    return function


def outcomes(workers, tasks, timeout=None):
    with Pool(moody(), workers, timeout) as pool:
        found = list(pool.run(tasks))
    assert len(found) == len(tasks)
    return {each.task: type(each.error) if each.error else each.value for each in found}


SQUARES = {k: k * k for k in range(8)}


def test_only_guilty_tasks_fail_in_our_processes():
    expected = {"die": WorkerDiedError, "hang": TimedOutError, "raise": KeyError} | SQUARES
    assert outcomes(2, list(expected), timeout=1) == expected
    assert multiprocessing.active_children() == []


@pytest.mark.posix
def test_a_worker_killed_from_outside_costs_nothing():
    with Pool(lambda task: (time.sleep(0.1), os.getpid())[1], 2) as pool:
        running = pool.run(range(6))
        os.kill(next(running).value, signal.SIGKILL)
        assert [each.error for each in running] == [None] * 5


def test_time_in_an_executors_queue_does_not_count():
    expected = {"hang": TimedOutError, "raise": KeyError} | SQUARES
    with ThreadPoolExecutor(1) as executor:
        assert outcomes(executor, list(expected), timeout=0.5) == expected
        assert executor.submit(abs, -1).result() == 1


def test_a_broken_process_pool_is_replaced():
    expected = {9: 81, "die": WorkerDiedError} | SQUARES
    executor = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    with executor, pytest.warns(RuntimeWarning, match="executor broke"):
        assert outcomes(executor, list(expected)) == expected


def test_tasks_are_drawn_lazily():
    tasks = itertools.count()
    with ThreadPoolExecutor(2) as executor, Pool(abs, executor) as pool:
        assert len(list(itertools.islice(pool.run(tasks), 10))) == 10
    assert next(tasks) <= 14


def test_what_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent"):
        Pool(lambda task: lock, 2)


@pytest.mark.parametrize("workers", [0, -2, 1.5, "two", map, 10**6])
def test_bad_workers_are_refused(workers):
    with pytest.raises(ValueError, match="workers must be"):
        Pool(abs, workers)


NESTED_WITHOUT_A_GUARD = """
import os, subprocess, sys
from driftswarm.parallel import Pool

def inner(task):
    subprocess.Popen(["sleep", "100"])
    subprocess.Popen(["sleep", "100"], start_new_session=True)
    print("busy", flush=True)
    sum(range(10**12))  # Holds the GIL.

def outer(task):
    with Pool(inner, 2) as pool:
        list(pool.run([0]))

with Pool(outer, 2) as pool:
    list(pool.run([0]))
"""


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
@pytest.mark.posix
def test_no_process_outlives_its_parent(tmp_path, how):
    script = tmp_path / "script.py"
    script.write_text(NESTED_WITHOUT_A_GUARD)
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"busy\n"
        processes = psutil.Process(parent.pid).children(recursive=True)
        assert len(processes) >= 3
        parent.send_signal(signal.Signals[how])
        parent.wait(20)
    deadline = time.monotonic() + 20
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    survivors = list(filter(is_alive, processes))
    for process in survivors:
        process.kill()
    assert survivors == []


def test_an_exception_with_its_own_constructor_arrives_as_itself():
    class MeshError(Exception):
        def __init__(self, cell, reason):
            super().__init__(f"cell {cell} is {reason}")
            self.cell = cell

    def function(task):
        raise MeshError(task, "inverted")

    with Pool(function, 2) as pool:
        ((_, _, error, _),) = pool.run([7])
    assert (type(error), str(error), error.cell) == (MeshError, "cell 7 is inverted", 7)


@pytest.fixture(scope="module")
def process_pool():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        yield executor


@pytest.fixture(params=["this thread", "processes", "threads", "process pool"])
def workers(request, process_pool):
    with ThreadPoolExecutor(2) as threads:
        kinds = {"this thread": 1, "processes": 2, "threads": threads, "process pool": process_pool}
        yield kinds[request.param]


def test_submit_and_wait(workers):
    with Pool(moody(), workers) as pool:
        assert (pool.size, pool.running, pool.wait()) == (1 if workers == 1 else 2, 0, [])
        for task in range(pool.size):
            assert pool.has_room()
            pool.submit(task)
        assert not pool.has_room()
        for task in range(pool.size, 8):
            pool.submit(task)
        finished = []
        while pool.running:
            assert pool.running + len(finished) == 8
            finished += pool.wait()
    assert {each.task: each.value for each in finished} == SQUARES
    assert min(each.seconds for each in finished) >= 0.02


def test_abandoned_tasks_never_come_back(workers):
    with Pool(moody(), workers) as pool:
        for task in range(5):
            pool.submit(task)
        pool.abandon()
        assert pool.running == 0
        assert [each.value for each in pool.run([7])] == [49]


def test_an_exception_whose_text_is_not_utf8_travels(workers):
    text = os.fsdecode(b"no mesh in caf\xe9")

    def function(task):
        raise FileNotFoundError(text)

    with Pool(function, workers) as pool:
        (finished,) = pool.run([0])
    assert (type(finished.error), str(finished.error)) == (FileNotFoundError, text)


def test_what_cannot_travel_back_fails_its_task_alone():
    def function(task):
        if task == "error":
            raise ValueError("held", threading.Lock())
        return threading.Lock() if task == "value" else task

    with Pool(function, 2) as pool:
        finished = {each.task: each for each in pool.run(["error", "value", 3])}
    assert "ValueError: ('held'" in str(finished["error"].error)
    assert ", in function" in str(finished["error"].error.__cause__)
    assert "cannot be sent back" in str(finished["value"].error)
    assert finished[3].value == 3


class Unsized(Executor):
    def __init__(self, executor):
        self.submit = executor.submit


class Silent(Executor):
    """Its futures never show that they are running."""

    def __init__(self, executor):
        self.executor = executor

    def submit(self, function):
        future = Future()
        self.executor.submit(function).add_done_callback(lambda f: future.set_result(f.result()))
        return future


@pytest.mark.parametrize(("hidden", "most"), [(Unsized, 7), (Silent, 8)])
def test_an_executor_of_unknown_size_is_filled_but_not_flooded(hidden, most):
    meeting, in_flight = threading.Barrier(7, timeout=20), []
    function = lambda task: task < 6 and (meeting.wait(), meeting.wait())  # noqa: E731
    with ThreadPoolExecutor(6) as executor, Pool(function, hidden(executor)) as pool:
        while pool.running < most:
            while pool.has_room():
                pool.submit(pool.running)
            in_flight.append(pool.running)
            if pool.running < most:
                assert pool.wait() == []
        meeting.wait()  # So six run at once.
        assert (pool.size, pool.has_room(), max(in_flight)) == (None, False, most)
        meeting.wait()
        while pool.running:
            assert all(each.error is None for each in pool.wait())


def test_starting_a_worker_does_not_count_against_the_timeout():
    class SlowToLoad:
        def __reduce__(self):
            return time.sleep, (0.4,)

    heavy = SlowToLoad()
    with Pool(lambda task: heavy if task is None else os._exit(1), 1, timeout=0.3) as pool:
        errors = [each.error for each in pool.run([SlowToLoad(), "die", None])]
    assert [type(error) for error in errors] == [type(None), WorkerDiedError, type(None)]


def test_a_late_value_is_never_used():
    hold_the_gil = ctypes.PyDLL(None).usleep
    with ThreadPoolExecutor(2) as executor, Pool(hold_the_gil, executor, timeout=0.1) as pool:
        assert [type(each.error) for each in pool.run([200_000])] == [TimedOutError]


@pytest.mark.parametrize("forks", [True, False])
@pytest.mark.posix
def test_workers_are_light_and_independent(monkeypatch, forks):
    def function(task):
        heavy = {"numba", "scipy", "matplotlib"} & sys.modules.keys()
        return heavy, np.random.random(), os.getpid()

    from driftswarm.parallel import posix

    monkeypatch.setattr(posix, "FORKS", forks and posix.FORKS)
    with Pool(function, 3) as pool:
        heavy, draws, pids = zip(*(each.value for each in pool.run(range(3))), strict=True)
    assert (set().union(*heavy), len(set(draws))) == (set(), 3)
    assert not any(map(psutil.pid_exists, pids))


def test_idle_workers_run_their_exit_handlers(tmp_path):
    with Pool(lambda file: atexit.register(file.touch) and None, 2) as pool:
        list(pool.run([tmp_path / "ended"]))
    assert (tmp_path / "ended").exists()


@pytest.mark.posix
def test_the_supervisors_death_costs_nothing():
    def function(task):
        if task == "die":
            os._exit(3)
        return os.getppid()

    with Pool(function, 2) as pool:
        (first,) = pool.run([0])
        os.kill(first.value, signal.SIGKILL)
        errors = {each.task: type(each.error) for each in pool.run(["die", 1, 2, 3])}
    assert errors == {"die": WorkerDiedError} | dict.fromkeys([1, 2, 3], type(None))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"OMP_NUM_THREADS": "1"}, ["1", None, None, "1"]),
        ({"MKL_NUM_THREADS": "3"}, ["8", None, "3", "8"]),
    ],
)
def test_the_users_thread_limits_hold(monkeypatch, given, expected):
    names = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
    for name in names:
        monkeypatch.delenv(name, raising=False)
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("loky.cpu_count", lambda: 16)
    with Pool(os.getenv, 2) as pool:
        found = {each.task: each.value for each in pool.run(names)}
    assert [found[name] for name in names] == expected


FEW_DESCRIPTORS = """
import os, resource, sys, time
from driftswarm.parallel import Pool

def meet(task):
    open(f"{sys.argv[1]}/{task}", "w").close()
    while len(os.listdir(sys.argv[1])) < 40:
        time.sleep(0.02)
    return os.getpid()

resource.setrlimit(resource.RLIMIT_NOFILE, (24, 100))
with Pool(meet, 40, timeout=30) as pool:
    print(len({each.value for each in pool.run(range(40))}))
Pool(abs, 100)
"""


@pytest.mark.posix
def test_the_limit_on_open_files_is_raised_or_named(tmp_path):
    command = [sys.executable, "-c", FEW_DESCRIPTORS, tmp_path]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.stdout == "40\n"
    assert "hard limit of 100 open files" in ran.stderr
