"""What a second worker gains, and what each option costs, by the wall clock on two quiet cores.

python benchmarks/interfaces.py [threads] [processes] [cheap] [options]
"""

import itertools
import math
import sys
import tempfile
import time
from pathlib import Path

import numba
import timing

import driftswarm as ds

DIM = 10
BOUNDS = [(-5, 5)] * DIM


def rugged(x, work):
    """No search ends early on it. Its cost grows with `work`."""
    value = 0.0
    for i in range(len(x)):
        value += (x[i] - 1.0) ** 2 + 3.0 * math.sin(3.0 * (x[i] + x[i - 1])) ** 2
    for turn in range(work):
        value += 1e-30 * math.sin(turn + value)
    return value


compiled = numba.njit(rugged)


def plain(x, work):
    return rugged(x.tolist(), work)


def work_for(function, seconds):
    point = ds.minimize(function, BOUNDS, args=(0,), max_evals=1).x
    (each,) = timing.seconds_each(lambda: 20_000 + 0 * function(point, 20_000))
    return round(seconds / each)


def compare(function, seconds, duration, repeats, **options):
    """The time of an evaluation with one worker and with two, start-up included."""
    options |= {"args": (work_for(function, seconds),), "max_evals": round(duration / seconds)}

    def run(workers):
        return lambda: ds.minimize(function, BOUNDS, workers=workers, **options).nfev

    return timing.seconds_each(run(1), run(2), repeats=repeats, clock=time.perf_counter)


def gains(title, function, costs, duration, repeats):
    runs = {"`adaptive`": {}, "With `rng`": {"rng": 0}, "`pso`": {"method": "pso"}}
    timing.print_heading(title, *runs)
    for seconds in costs:
        times = (compare(function, seconds, duration, repeats, **each) for each in runs.values())
        timing.print_row(timing.show(seconds), *(f"{one / two:.2f}" for one, two in times))


def threads():
    gains("`njit`, 1 s", compiled, (5e-6, 2e-5, 5e-5, 1e-3), 1.0, 3)


def processes():
    gains("Python, 5 s", plain, (1e-4, 5e-4, 2e-3), 5.0, 2)


def cheap():
    """The time with two workers over that with one. Processes start only for a new function."""
    timing.print_heading("Objective", "Evaluations", "One worker", "Two, at first", "Two, again")
    for work, evaluations in itertools.product((0, 400), (20_000, 1_000_000)):
        for name, function in (("`njit`", compiled), ("Python", plain)):
            count = evaluations // (10 if work else 1)

            def run(workers, called=function, work=work, count=count):
                options = {"args": (work,), "max_evals": count, "workers": workers, "rng": 0}
                return ds.minimize(called, BOUNDS, **options).nfev

            def afresh(run=run, is_plain=function is plain):
                tag = time.time()
                return run(2, lambda x, turns: tag and plain(x, turns)) if is_plain else run(2)

            jobs = (lambda run=run: run(1), afresh, lambda run=run: run(2))
            one, *two = timing.seconds_each(*jobs, repeats=2, clock=time.perf_counter)
            timing.print_row(name, f"{count:,}", timing.show(one), *(f"{t / one:.2f}" for t in two))


def options():
    """The time that each adds to an evaluation of a Python objective of 10 µs."""
    timing.print_heading("Option", *(f"{dim}-D" for dim in (3, DIM, 30)))

    def objective(x):
        started = time.perf_counter()
        value = rugged([*x.values()][:3] if isinstance(x, dict) else x[:3].tolist(), 0)
        while time.perf_counter() < started + 1e-5:
            pass
        return value

    def with_outcome(x):
        return ds.Outcome(value := objective(x), twice=2 * value)

    def with_slack(x):
        return ds.Outcome(objective(x), constraints=[x[0] - 6.0])

    def with_constraints(x):
        return ds.Outcome(objective(x), constraints=[x[0] - 0.5, x[1] - x[2]])

    def run(dim, function=objective, is_named=False, file=None):
        bounds = {f"v{i}": (-5, 5) for i in range(dim)} if is_named else [(-5, 5)] * dim
        with tempfile.TemporaryDirectory() as folder:
            files = {file: Path(folder, "file")} if file else {}
            return ds.minimize(function, bounds, max_evals=20_000, rng=0, **files).nfev

    kinds = {
        "`log=`": {"file": "log"},
        "`checkpoint=`": {"file": "checkpoint"},
        "`Outcome`": {"function": with_outcome},
        "The same, with a constraint that never binds": {"function": with_slack},
        "The same, with two that bind, and SQP's work": {"function": with_constraints},
        "A dict space": {"is_named": True},
    }
    columns = []
    for dim in (3, DIM, 30):
        jobs = (lambda dim=dim, each=each: run(dim, **each) for each in ({}, *kinds.values()))
        bare, *times = timing.seconds_each(*jobs, repeats=3, clock=time.perf_counter)
        columns.append([timing.show(each - bare) for each in times])
    for name, *cells in zip(kinds, *columns, strict=True):
        timing.print_row(name, *cells)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (threads, processes, cheap, options)}
    print(timing.hardware())
    for name in sys.argv[1:] or parts:
        parts[name]()
