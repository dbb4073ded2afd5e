"""Time for an evaluation of a sphere: every method, through every interface, at many sizes.

The section `rivals` uses Moving Peaks instead. Name sections to run only those.
"""

from timing import hardware, print_heading, print_row, seconds_each, show, use_one_core

use_one_core()

import sys
import time

import numba
import numpy as np

import driftswarm as ds
from driftswarm.methods import METHODS

DIMENSIONS = (2, 10, 150, 1000)
COLUMNS = [f"{dim:,}-D" for dim in DIMENSIONS]
PEAK_SIZES = [(10, 5, 5000), (10, 5, 500), (200, 5, 5000), (10, 50, 5000), (200, 50, 5000)]


@numba.njit
def compiled_sphere(x):
    value = 0.0
    for coordinate in x:
        value += (coordinate - 1.0) ** 2
    return value


def sphere(x):
    return x.dot(x)


def sphere_rows(points):
    return np.einsum("ij,ij->i", points, points)


def built_in(method, dim, evaluations):
    problem = ds.problems.Sphere(dim, moved=True, rng=0)
    return lambda: ds.run(problem, method, max_evals=evaluations, rng=0).nfev


def minimizing(function, **options):
    def job(method, dim, evaluations):
        settings = options | {"method": method, "max_evals": evaluations, "rng": 0}
        return lambda: ds.minimize(function, [(-4, 5)] * dim, **settings).nfev

    return job


def asking(count):
    def job(method, dim, evaluations):
        def loop():
            optimizer, spent = ds.Optimizer([(-4, 5)] * dim, method, rng=0), 0
            while spent < evaluations:
                points = optimizer.ask(count)
                optimizer.tell(points, sphere_rows(points))
                spent += len(points)
            return spent

        return loop

    return job


INTERFACES = {
    "built in": built_in,
    "`njit`": minimizing(compiled_sphere),
    "batch": minimizing(sphere_rows, batch=True),
    "per point": minimizing(sphere),
    "`ask()`": asking(None),
    "`ask(1)`": asking(1),
}


def times(jobs):
    return map(show, seconds_each(*jobs, repeats=2))


def methods():
    print_heading("Built-in problem", *COLUMNS)
    for name in METHODS:
        print_row(f"`{name}`", *times(built_in(name, dim, 50_000) for dim in DIMENSIONS))


def interfaces():
    print_heading("Method", "Interface", *COLUMNS)
    for name in METHODS:
        for label, job in list(INTERFACES.items())[1:]:
            print_row(f"`{name}`", label, *times(job(name, dim, 10_000) for dim in DIMENSIONS))


def workers():
    print_heading("Two worker processes, wall time with start-up", *COLUMNS)
    jobs = (minimizing(lambda x: x.dot(x), workers=2)("pso", dim, 10_000) for dim in DIMENSIONS)
    print_row("`pso`", *map(show, seconds_each(*jobs, repeats=1, clock=time.perf_counter)))


def swarms():
    sizes = (11, 97, 997)
    print_heading("Particles, at 23-D", *(f"{size:,}" for size in sizes))
    for kind in map(ds.methods.method_class, METHODS):
        if "particles" in kind().parameters():
            jobs = (built_in(kind(particles=size), 23, 140_000) for size in sizes)
            print_row(f"`{kind.name}`", *times(jobs))


def lengths():
    budgets = (10**4, 10**5, 10**6)
    print_heading("Evaluations, at 7-D", *(f"{budget:,}" for budget in budgets))
    for name in METHODS:
        print_row(f"`{name}`", *times(built_in(name, 7, budget) for budget in budgets))


def rivals():
    names = ("ladabpso", "amp-pso", "amp-de", "ftmpso", "acfpso", "cpso", "spmp")
    print_heading("Moving Peaks: peaks, variables, period", *(f"`{name}`" for name in names))
    for peaks, dim, period in PEAK_SIZES:
        problem = ds.problems.MovingPeaks(
            peaks=peaks, dim=dim, change_every=period, environments=200_000 // period, rng=1
        )
        jobs = (lambda n=name, p=problem: ds.run(p, n, rng=0).nfev for name in names)
        print_row(f"{peaks}, {dim}, {period}", *times(jobs))


if __name__ == "__main__":
    sections = {
        job.__name__: job for job in (methods, interfaces, workers, swarms, lengths, rivals)
    }
    print(hardware())
    for name in sys.argv[1:] or sections:
        sections[name]()
