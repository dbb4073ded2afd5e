"""How busy each kind of worker is kept, when run times are log-normal.

python benchmarks/workers.py [KIND ...] [--workers N] [--trials N] [--median SECONDS] [--pool]

Each trial sleeps, and notes when it began and ended. "Busy" is the share of the workers' time that
was spent in trials, from the call (so with start-up) until the last trial starts. "Ahead" is how
many trials beyond the number of workers were in flight on average, which only `--pool` can see.
"""

import argparse
import contextlib
import functools
import multiprocessing
import random
import tempfile
import threading
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np

import driftswarm as ds
from driftswarm.parallel import Pool


def simulate(x, median, sigma, file):
    began = time.time()
    time.sleep(median * random.lognormvariate(0, sigma))
    with open(file, "a") as times:
        times.write(f"{began} {time.time()}\n")
    return float(np.sum(np.square(x)))


class Unsized(Executor):
    def __init__(self, executor):
        self.submit = executor.submit


class Silent(Executor):
    """Its futures do not even show that they are running."""

    def __init__(self, executor):
        self.executor = executor

    def submit(self, function):
        future = Future()

        def relay(done):
            if future.set_running_or_notify_cancel():
                future.set_result(done.result())

        self.executor.submit(function).add_done_callback(relay)
        return future


def process_pool(stack, count):
    executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))
    barrier = stack.enter_context(multiprocessing.Manager()).Barrier(count)
    list(stack.enter_context(executor).map(type(barrier).wait, [barrier] * count))
    return executor


def dask_client(stack, count, threads=8, late=False):
    from distributed import Client

    workers = count // threads
    options = {"threads_per_worker": threads, "dashboard_address": None, "silence_logs": 50}
    client = stack.enter_context(Client(n_workers=1 if late else workers, **options))
    threading.Timer(0.5, client.cluster.scale, [workers]).start()
    return client


KINDS = {
    "threads": lambda stack, count: stack.enter_context(ThreadPoolExecutor(count)),
    "processes": lambda stack, count: count,
    "process-pool": process_pool,
    "unsized-threads": lambda stack, count: Unsized(KINDS["threads"](stack, count)),
    "unsized-process-pool": lambda stack, count: Unsized(process_pool(stack, count)),
    "silent-threads": lambda stack, count: Silent(KINDS["threads"](stack, count)),
    "dask-alone": dask_client,
    "dask": dask_client,
    "dask-executor": lambda stack, count: dask_client(stack, count).get_executor(),
    "dask-one-thread-each": functools.partial(dask_client, threads=1),
    "dask-joining-late": functools.partial(dask_client, late=True),
}


def through_the_pool(objective, workers, trials):
    """Returns the mean number in flight."""
    with Pool(objective, workers) as pool:
        in_flight = []
        while trials or pool.running:
            while trials and pool.has_room():
                pool.submit(np.zeros(10))
                trials -= 1
            in_flight += [pool.running] * len(pool.wait()) * (trials > 0)
    return np.mean(in_flight)


def through_dask_alone(objective, client, trials, workers):
    """What the machine allows: Dask's own loop, with twice as many tasks as threads."""
    from distributed import as_completed

    submit = functools.partial(client.submit, objective, np.zeros(10), pure=False)
    futures = as_completed([submit() for _ in range(2 * workers)], with_results=True)
    for count, _ in enumerate(futures, 2 * workers):
        if count < trials:
            futures.add(submit())


def busy(times, since, workers):
    last_start = times[:, 0].max()
    return np.diff(times.clip(since, last_start)).sum() / (workers * (last_start - since))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), help=", ".join(KINDS))
    parser.add_argument("--workers", type=int, default=32)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--median", type=float, default=0.2)
    parser.add_argument("--sigma", type=float, default=1.0)
    parser.add_argument("--pool", action="store_true", help="without an optimiser")
    given = parser.parse_args()
    bounds = [(-5, 5)] * 10
    if not given.pool:  # Compile first.
        ds.minimize(np.sum, bounds, max_evals=500, workers=ThreadPoolExecutor(2))
    print(f"{'':22}{'busy':>7}{'second half':>13}{'ahead':>7}{'seconds':>9}")
    for kind in given.kinds:
        with contextlib.ExitStack() as stack:
            file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "times")
            objective = functools.partial(
                simulate, median=given.median, sigma=given.sigma, file=file
            )
            workers, ahead, called = KINDS[kind](stack, given.workers), np.nan, time.time()
            if kind == "dask-alone":
                through_dask_alone(objective, workers, given.trials, given.workers)
            elif given.pool:
                ahead = through_the_pool(objective, workers, given.trials) - given.workers
            else:
                ds.minimize(objective, bounds, max_evals=given.trials, workers=workers)
            times = np.loadtxt(file)
        seconds = times[:, 0].max() - called
        whole, late = (busy(times, called + part * seconds, given.workers) for part in (0, 0.5))
        print(f"{kind:22}{whole:7.1%}{late:13.1%}{ahead:7.1f}{seconds:9.1f}", flush=True)


if __name__ == "__main__":
    main()
