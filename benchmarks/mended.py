"""Our mendings of the papers' methods, away from the problems that they were tuned on.

python benchmarks/mended.py [gmpb] [bbob] [cost]
"""

import functools

import numpy as np
import timing
from sections import run_sections
from static_quality import ours, shares

import driftswarm as ds
from driftswarm.problems import GMPB, Griewank, MovingPeaks, Rosenbrock

SEEDS = range(2000, 2010)
GROUPS = {  # Of BBOB's functions, by number.
    "Separable": range(1, 6),
    "Moderate": range(6, 10),
    "Ill-conditioned": range(10, 15),
    "Multimodal": range(15, 20),
    "Weak structure": range(20, 25),
}


def gmpb():
    methods = ("ladabpso", "hmso", "mqso", "ladabpso-plus")
    timing.print_heading("GMPB, detecting", *methods)
    for instance in ("F2", "F5", "F8", "F9", "F12"):
        problems = [GMPB.instance(instance, rng=seed) for seed in SEEDS]
        errors = [[ds.run(p, m, rng=p.rng + 1).offline_error for p in problems] for m in methods]
        timing.print_row(instance, *(f"{mean:.3g}" for mean in np.mean(errors, axis=1)))


def bbob():
    timing.print_heading("BBOB, 10-D", *GROUPS, "All")
    for method in ("pso", "dglcpso", "dpsola", "dpsola-plus"):
        (reached,) = shares(ours, 10, [100_000], 3, method=method)
        groups = [reached[np.array(group) - 1].mean() for group in GROUPS.values()]
        timing.print_row(method, *(f"{share:.2f}" for share in [*groups, reached.mean()]))


def evaluations(problem, method):
    return ds.run(problem, method, rng=0).nfev


def cost():
    timing.print_heading("For an evaluation", "As printed", "Mended")
    for label, problem, name in (
        ("Moving Peaks, 10 peaks", MovingPeaks(peaks=10, rng=0), "ladabpso"),
        ("Moving Peaks, 200 peaks", MovingPeaks(peaks=200, rng=0), "ladabpso"),
        ("Rosenbrock, 25-D", Rosenbrock(moved=True, rng=0), "dpsola"),
        ("Griewank, 150-D", Griewank(moved=True, rng=0), "dpsola"),
    ):
        jobs = (functools.partial(evaluations, problem, each) for each in (name, f"{name}-plus"))
        timing.print_row(f"`{name}`, {label}", *map(timing.show, timing.seconds_each(*jobs)))


if __name__ == "__main__":
    run_sections(gmpb, bbob, cost)
