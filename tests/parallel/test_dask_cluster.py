"""The pool on a Dask cluster."""

import contextlib
import ctypes
import os
import time

import dask
import pytest
from distributed import Client

from driftswarm.parallel import Pool, TimedOutError, WorkerDiedError


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with dask.config.set({"distributed.scheduler.allowed-failures": 1}), Client(**options) as found:
        yield found


def outcomes(workers, tasks, timeout=None):
    def function(task):
        if task == "die":
            os._exit(3)
        if task == "raise":
            raise KeyError(os.fsdecode(b"caf\xe9"))
        if task == "freeze":
            time.sleep(0.1)  # Other calls begin and end first.
            ctypes.PyDLL(None).sleep(100)
        return task * task

    with Pool(function, workers, timeout) as pool:
        return {
            each.task: type(each.error) if each.error else each.value for each in pool.run(tasks)
        }


def test_only_guilty_tasks_fail(client):
    expected = {"die": WorkerDiedError, "raise": KeyError} | {k: k * k for k in range(8)}
    assert outcomes(client.get_executor(), list(expected)) == expected


def test_a_call_that_holds_the_gil_is_ended(client):
    from distributed import WorkerPlugin

    class Impatient(WorkerPlugin):
        def setup(self, worker):
            from driftswarm.parallel import calls

            calls.GRACE_SECONDS = 0.1

    client.register_plugin(Impatient())
    expected = {"freeze": TimedOutError, 2: 4, 3: 9, 4: 16}
    assert outcomes(client, list(expected), timeout=0.5) == expected


def test_workers_that_join_make_room(client, tmp_path):
    def wait_for(path):
        while not path.exists():
            time.sleep(0.01)

    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(Pool(wait_for, client))
        stack.callback((tmp_path / "end").touch)  # Or the cluster would be slow to close.
        while pool.has_room():
            pool.submit(tmp_path / "end")
        assert (pool.size, pool.running) == (2, 3)
        client.cluster.scale(2)
        assert pool.wait() == []
        assert (pool.size, pool.has_room()) == (4, True)
