"""The pool behind `workers=` and studies."""

import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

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


def test_dask():
    import dask
    from distributed import Client

    expected = {"die": WorkerDiedError, "raise": KeyError} | SQUARES
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), Client(**options) as c:
        assert outcomes(c.get_executor(), list(expected)) == expected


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


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_its_parent(tmp_path, how):
    script = tmp_path / "script.py"
    script.write_text(NESTED_WITHOUT_A_GUARD)
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"busy\n"
        family = psutil.Process(parent.pid).children(recursive=True)
        assert len(family) >= 3
        parent.send_signal(how)
        parent.wait(20)
    deadline = time.monotonic() + 20
    while any(map(is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.05)
    survivors = list(filter(is_alive, family))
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
