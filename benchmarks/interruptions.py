"""Ctrl-C and `kill -9` at random moments. A resumed run must be the run that was never broken.

python benchmarks/interruptions.py [runs of each kind]
"""

import collections
import csv
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import timing
from scipy.optimize import NonlinearConstraint

import driftswarm as ds

BOX, BUDGET, THREADS = [(-5, 5)] * 3, 400, 4


def simulate(x):
    time.sleep(2e-4 * (1 + x[0] % 1))
    return ds.Outcome(np.sum((x - 1) ** 2), constraints=[x[0] - 0.5], first=x[0])


@numba.njit
def compiled(x):
    return np.sum(np.cos(3 * x) + x * x)


KINDS = {
    "Outcomes": {},
    "A paper's method": {"method": ds.DPSOLA(particles=15)},
    "Whole numbers": {"bounds": [ds.Integer(-30, 30)] * 3},
    "constraints=": {"constraints": NonlinearConstraint(lambda x: x @ x, 4, 9)},
    "Threads, in order": {"workers": THREADS},
    "Threads, asynchronous": {"workers": THREADS, "asynchronous": True},
    "Compiled": {"fun": compiled, "max_evals": 500_000, "log": None},
}


def solve(options, folder=None):
    files = {"checkpoint": folder / "run.ckpt", "log": folder / "log.csv"} if folder else {}
    options = {"fun": simulate, "bounds": BOX, "max_evals": BUDGET, "rng": 0} | files | options
    with ThreadPoolExecutor(THREADS) as threads:
        return ds.minimize(**options | ({"workers": threads} if "workers" in options else {}))


def broken(options, folder, started):
    sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    try:
        started.set()
        solve(options, folder)
        os._exit(0)
    except KeyboardInterrupt:
        os._exit(130)


def play(options, folder, signals):
    """Break the run until it ends. False if it ever failed in another way."""
    fork = multiprocessing.get_context("fork")
    longest = 0.12  # It grows, since resuming a long run can take as long.
    while True:
        process = fork.Process(target=broken, args=(options, folder, started := fork.Event()))
        process.start()
        started.wait()
        process.join(random.uniform(0.002, longest := 1.03 * longest))
        if process.is_alive():
            os.kill(process.pid, number := random.choice((signal.SIGINT, signal.SIGKILL)))
            signals[number] += 1
        process.join()
        if process.exitcode not in (130, -signal.SIGKILL):
            return process.exitcode == 0


def is_whole(options, folder, expected):
    result = solve(options, folder)
    is_same = options.get("asynchronous") or np.array_equal(
        result.trials["x0"], expected.trials["x0"]
    )
    if (folder / "log.csv").exists():
        with (folder / "log.csv").open(newline="") as file:
            numbers = sorted(int(row["nfev"]) for row in csv.DictReader(file))
        is_same = is_same and numbers == list(range(1, result.nfev + 1))
    is_tidy = {path.name for path in folder.iterdir()} <= {"run.ckpt", "log.csv", "log.csv.meta"}
    return bool(is_same) and is_tidy and result.nfev == expected.nfev


def ask_and_tell(method, interrupts):
    """Whether the search still converges."""
    optimizer = ds.Optimizer(BOX, method, rng=0)
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    for turn in range(interrupts + 1):
        try:
            signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 1e-3) * (turn > 0))
            while turn > 0 or optimizer.nfev < 100:
                points = optimizer.ask(3)
                optimizer.tell(points, [x @ x for x in points])
        except KeyboardInterrupt:
            pass
    return len(optimizer.ask()) > 0 and optimizer.best.fun < 1e-3


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 10
    timing.print_heading("Kind", "Ctrl-C", "kill -9", "Runs that ended whole")
    for kind, options in KINDS.items():
        signals, whole = collections.Counter(), 0
        for run in range(runs + 1):
            with tempfile.TemporaryDirectory() as name:
                if run == 0:  # It also compiles, before any fork.
                    expected, _ = solve(options), [solve(options, Path(name)) for _ in range(2)]
                else:
                    whole += play(options, Path(name), signals) and is_whole(
                        options, Path(name), expected
                    )
        timing.print_row(
            kind, signals[signal.SIGINT], signals[signal.SIGKILL], f"{whole} of {runs}"
        )
    for method in ("adaptive", "tracker", "pso", "ladabpso"):
        timing.print_row(f"Ask and tell, {method}", 500, 0, f"{ask_and_tell(method, 500):d} of 1")
