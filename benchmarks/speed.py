"""Our time for an evaluation beside each peer's, on one core. Name sections to run only those."""

from timing import hardware, print_heading, print_row, seconds_each, show, use_one_core

use_one_core()

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numba
import numpy as np
import peers

import driftswarm as ds
from driftswarm.problems import GMPB, MovingPeaks, make_problem

BASELINES = ("mqso", "amqso", "fmso", "cellular", "mpso", "hmso", "rpso")
LEADERS = ("spso-ap-ad", "amp-pso", "pspso")
FIRST_RUN = "import driftswarm as ds; ds.minimize(lambda x: x @ x, [(-5, 5)] * 2, max_evals=110)"


def report(work, ours, peer, theirs, target):
    ratio = theirs / ours
    verdict = f"{target:.3g}" + ("" if ratio >= target else " (missed)")
    print_row(work, show(ours), peer, show(theirs), f"{ratio:.3g}", verdict)


def compare(work, ours, peer, theirs, target):
    our_time, their_time = seconds_each(ours, theirs)
    report(work, our_time, peer, their_time, target)


def built_in(problem, method, evaluations=None):
    return lambda: ds.run(problem, method, max_evals=evaluations, rng=0).nfev


def minimizing(function, dim, particles, evaluations, **options):
    options |= {"method": ds.PSO(particles=particles), "max_evals": evaluations, "rng": 0}
    return lambda: ds.minimize(function, [(-5, 5)] * dim, **options).nfev


@numba.njit
def rosenbrock(x):
    value = 0.0
    for j in range(len(x) - 1):
        value += 100.0 * (x[j + 1] - x[j] ** 2) ** 2 + (x[j] - 1.0) ** 2
    return value


def sphere(x):
    return x.dot(x)


def sphere_rows(points):
    return np.einsum("ij,ij->i", points, points)


def static():
    works = [(name, 150, 150, 12) for name in ("rosenbrock", "griewank", "ackley")]
    for name, dim, particles, target in [*works, ("rosenbrock", 10, 30, 4)]:
        problem, work = make_problem(name, dim=dim), f"{name.title()} {dim}-D"
        pso, dpsola, pygmo = seconds_each(
            built_in(problem, ds.PSO(particles=particles), 150_000),
            built_in(problem, ds.DPSOLA(particles=particles), 150_000),
            peers.pygmo_built_in(name, dim, particles, 150_000),
        )
        report(f"`pso`, {work}", pso, "pygmo", pygmo, target)
        report(f"`dpsola`, {work}", dpsola, "our `pso`", pso, 1 / 1.5)
    pygmo = peers.pygmo_built_in("rosenbrock", 10, 30, 150_000)
    compare(
        "`pso`, your `njit` Rosenbrock 10-D",
        minimizing(rosenbrock, 10, 30, 150_000),
        "pygmo",
        pygmo,
        4,
    )


def jax():
    for name, same_work, target in (
        ("sphere", False, 2),
        ("sphere", True, 2),
        ("griewank", False, 5),
    ):
        ours = built_in(make_problem(name, dim=150), "pso", 150_000)
        theirs = peers.evosax_jitted(name, 150, 150, 150_000, same_work)
        peer = "evosax, with the same work" if same_work else "evosax, jitted"
        compare(f"`pso`, {name.title()} 150-D", ours, peer, theirs, target)


def dynamic():
    for peaks, target in ((10, 180), (200, 800)):
        problem = MovingPeaks(peaks=peaks, rng=0)
        for method in ("ladabpso", "mqso"):
            work, deap = f"`{method}`, Moving Peaks, {peaks} peaks", "DEAP's landscape alone"
            landscape = peers.deap_landscape(peaks, 100_000 // peaks)
            compare(work, built_in(problem, method), deap, landscape, target)
    ours = built_in(GMPB.instance("F2", rng=0), "mqso")
    compare("`mqso`, GMPB F2", ours, "`gmpb`'s landscape alone", peers.gmpb_landscape(10_000), 25)


def baselines():
    problem, methods = MovingPeaks(rng=0), BASELINES + LEADERS
    reference, *times = seconds_each(*(built_in(problem, name) for name in ("ladabpso", *methods)))
    for method, ours in zip(methods, times, strict=True):
        target = 1 / 2 if method in BASELINES else 1 / 5
        report(f"`{method}`, Moving Peaks, 10 peaks", ours, "our `ladabpso`", reference, target)


def compare_overhead(work, ours, peer, theirs, objective, argument, rows, target):
    """Both times leave out that of the objective, called alone."""

    def alone():
        for _ in range(2000):
            objective(argument)
        return 2000 * rows

    our_time, their_time, objective_time = seconds_each(ours, theirs, alone)
    report(work, our_time - objective_time, peer, their_time - objective_time, target)


def python():
    for dim, particles, target in ((10, 30, 3), (150, 150, 10)):
        sizes = (sphere_rows, dim, particles, 150_000)
        compare_overhead(
            f"On top of a NumPy batch objective, {dim}-D",
            minimizing(*sizes, batch=True),
            "pygmo's `pso_gen`",
            peers.pygmo_batch(*sizes),
            *(sphere_rows, np.ones((particles, dim)), particles, target),
        )
    sizes = (sphere, 10, 30, 150_000)
    ours, theirs = minimizing(*sizes), peers.pygmo_per_point(*sizes)
    work = "On top of a Python objective, 10-D"
    compare_overhead(work, ours, "pygmo", theirs, sphere, np.ones(10), 1, 3)

    def ask_and_tell():
        optimizer = ds.Optimizer([(-5, 5)] * 5, "tracker", rng=0)
        for _ in range(2000):
            points = optimizer.ask(1)
            optimizer.tell(points, [sphere(points[0])])
        return 2000

    theirs = peers.cmaes_ask_tell(sphere, 5, 2000)
    work = "`ask(1)` and `tell` of `tracker`, 5-D"
    compare_overhead(work, ask_and_tell, "cmaes", theirs, sphere, np.ones(5), 1, 4)


def startup():
    with tempfile.TemporaryDirectory() as folder:

        def process(code):
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            command = [sys.executable, "-c", code]
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            return 1

        def afresh():
            shutil.rmtree(Path(folder, "driftswarm"), ignore_errors=True)
            return process(FIRST_RUN)

        (cold,) = seconds_each(afresh, repeats=2, clock=time.perf_counter)
        jobs = (lambda: process(FIRST_RUN), lambda: process(peers.PYSWARMS_FIRST_RUN))
        ours, theirs = seconds_each(*jobs, clock=time.perf_counter)
    report("A whole process with a tiny `minimize`", ours, "PySwarms", theirs, 1 / 1.5)
    report("The same at the very first use", cold, "a fixed limit", 6.0, 1)


if __name__ == "__main__":
    sections = {job.__name__: job for job in (static, jax, dynamic, baselines, python, startup)}
    print(hardware())
    print_heading("Work", "Ours", "Peer", "Peer's time", "Times as fast", "Target")
    for name in sys.argv[1:] or sections:
        sections[name]()
