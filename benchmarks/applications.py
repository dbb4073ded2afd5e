"""Problems of the kinds that users bring: `adaptive`, pycma and SciPy's differential evolution.

    python benchmarks/applications.py [FIRST SEED] [SEEDS]

The curve fits take their models and parameters from NIST's StRD, with data made here and without
noise. A cell gives the runs that reached the problem's goal, and the median best value.
"""

import math
import sys
from typing import Any, NamedTuple

import constraints
import numba
import numpy as np
import rivals
import timing
from flybys import FLYBY_BOUNDS, flyby_cost
from numpy import exp

import driftswarm as ds


class Case(NamedTuple):
    function: Any
    bounds: list
    budget: int
    goal: float


def fit(model, times, truth, bounds, budget):
    """The share of the data's variance that the model leaves unexplained."""
    times = np.linspace(*times, 30)
    data = model(times, *truth)
    variance = data.var() * len(data)

    def misfit(x):
        residuals = model(times, *x.tolist()) - data
        return residuals @ residuals / variance

    return Case(misfit, bounds, budget, 1e-12)


def design(name):
    """The gap to the best known cost. Infeasible points rank last, so all three see one number."""
    bounds, cost, limits, _, known = constraints.PROBLEMS[name]
    is_whole = np.array([isinstance(each, ds.Integer) for each in bounds])

    def gap(x):
        x = np.where(is_whole, np.rint(x), x).tolist()
        violation = sum(max(each, 0.0) for each in limits(*x))
        return 1e6 * (1 + violation) if violation else cost(*x) / known - 1

    ranges = [(b.low - 0.49, b.high + 0.49) if isinstance(b, ds.Integer) else b for b in bounds]
    return Case(gap, ranges, 10_000, 1e-6)


def thurber(t, a, b, c, d, e, f, g):
    return (a + t * (b + t * (c + t * d))) / (1 + t * (e + t * (f + t * g)))


def two_peaks(t, a, b, c, d, e, f, g, h):
    return a * exp(-b * t) + c * exp(-(((t - d) / e) ** 2)) + f * exp(-(((t - g) / h) ** 2))


@numba.njit
def cluster(x):
    """Lennard-Jones energy, above the least for 7 atoms."""
    energy = 16.505384
    for i in range(0, len(x), 3):
        for k in range(0, i, 3):
            square = (x[i] - x[k]) ** 2 + (x[i + 1] - x[k + 1]) ** 2 + (x[i + 2] - x[k + 2]) ** 2
            inverse = 1 / (square**3 + 1e-30)
            energy += 4 * inverse * (inverse - 1)
    return energy


CENTRE = np.array([1.3, -2.1, 0.4, 3.3, -0.7, 2.2, -3.6, 0.9])
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0] * np.logspace(0, 1, 8)
SCALES = np.logspace(-12, 12, 8)


def bowl(x):
    y = (x - CENTRE) @ TURN
    return y @ y


def noisy(x):
    """Up to 50% too high, by a hash of the point, so that a run repeats."""
    return bowl(x) * (1 + hash(tuple(x.tolist())) % 1009 / 2018)


BOX = [(-5, 5)] * 8
CASES = {
    "Misra1a": fit(
        lambda t, a, b: a * (1 - exp(-b * t)),
        (77, 760), (238.94, 5.5016e-4), [(0, 1e4), (0, 1)], 2000,
    ),
    "MGH09": fit(
        lambda t, a, b, c, d: a * (t * t + b * t) / (t * t + c * t + d),
        (0.06, 4), (0.19281, 0.19128, 0.12306, 0.13606), [(0, 50)] * 4, 5000,
    ),
    "MGH10": fit(
        lambda t, a, b, c: a * exp(b / (t + c)),
        (50, 125), (5.6096e-3, 6181.3, 345.22), [(0, 10), (0, 1e6), (0, 1e5)], 10_000,
    ),
    "MGH17": fit(
        lambda t, a, b, c, d, e: a + b * exp(-d * t) + c * exp(-e * t),
        (0, 320), (0.37541, 1.9358, -1.4647, 0.012868, 0.022123),
        [(-100, 100)] * 3 + [(0, 2)] * 2, 10_000,
    ),
    "Bennett5": fit(
        lambda t, a, b, c: a * (b + t) ** (-1 / c),
        (7.4, 12.3), (-2523.5, 46.737, 0.93218), [(-1e4, 0), (0, 500), (0.1, 10)], 5000,
    ),
    "Rat43": fit(
        lambda t, a, b, c, d: a / (1 + exp(b - c * t)) ** (1 / d),
        (1, 15), (699.64, 5.2771, 0.75963, 1.2792), [(0, 5000), (0, 50), (0, 10), (0.1, 10)], 5000,
    ),
    "Eckerle4": fit(
        lambda t, a, b, c: a / b * exp(-0.5 * ((t - c) / b) ** 2),
        (430, 470), (1.5544, 4.0888, 451.54), [(0, 20), (0.1, 50), (0, 1000)], 3000,
    ),
    "Thurber": fit(
        thurber, (-3, 2.2), (1288.1, 1491.1, 583.24, 75.417, 0.9663, 0.39797, 0.049727),
        [(0, 1e4)] * 2 + [(0, 5e3), (0, 1e3), (0, 10), (0, 5), (0, 1)], 15_000,
    ),
    "Lanczos": fit(
        lambda t, a, b, c, d, e, f: a * exp(-b * t) + c * exp(-d * t) + e * exp(-f * t),
        (0, 1.15), (0.0951, 1, 0.8607, 3, 1.5576, 5), [(0, 20)] * 6, 10_000,
    ),
    "Gauss": fit(
        two_peaks, (1, 250), (98.94, 0.010946, 100.7, 111.64, 23.3, 73.705, 147.76, 19.668),
        [(0, 500), (0, 1)] + [(0, 500), (0, 250), (1, 100)] * 2, 15_000,
    ),
    **{
        name.capitalize(): design(name)
        for name in ("welded beam", "pressure vessel", "spring", "speed reducer")
    },
    "Flybys to Saturn": Case(flyby_cost, FLYBY_BOUNDS, 10_000, 5.02),
    "7 atoms": Case(cluster, [(-2, 2)] * 21, 20_000, 1e-4),
    "Noise": Case(noisy, BOX, 5000, 1e-8),
    "Plateaus": Case(lambda x: np.abs(np.rint((x - CENTRE) @ TURN)).sum(), BOX, 5000, 0.0),
    "Cliffs": Case(lambda x: bowl(x) + 10 * np.count_nonzero(x < CENTRE), BOX, 10_000, 1e-6),
    "Kinks": Case(lambda x: np.abs((x - CENTRE) @ TURN).max(), BOX, 10_000, 1e-8),
    "Half on walls": Case(
        lambda x: bowl(x) + 50 * (x - CENTRE)[::2].sum(),
        [(-5, 5) if i % 2 else (at, 5) for i, at in enumerate(CENTRE)], 5000, 1e-8,
    ),
    "Corner": Case(lambda x: np.sqrt(x).sum(), [(0, 1)] * 8, 2000, 1e-4),
    "Ranges 1e-12 to 1e12": Case(
        lambda x: bowl(x / SCALES), [(-5 * s, 5 * s) for s in SCALES], 2000, 1e-12
    ),
    "Box 1e8 times too wide": Case(lambda x: math.log1p(bowl(x)), [(-1e8, 3e8)] * 8, 5000, 1e-8),
}  # fmt: skip


def ours(name, seed, method="adaptive"):
    function, bounds, budget, goal = CASES[name]
    return ds.minimize(function, bounds, method=method, max_evals=budget, target=goal, rng=seed).fun


def theirs(name, seed, rival):
    return rivals.best_within(rivals.improvements(rival, name, *CASES[name], seed), math.inf)


def cell(name, values):
    return f"{sum(v <= CASES[name].goal for v in values)}/{len(values)}, {np.median(values):.3g}"


def main(first=100, count=10):
    seeds = range(int(first), int(first) + int(count))
    timing.print_heading(
        "Problem", "Variables", "Evaluations", "Goal", "adaptive", "pycma", "SciPy"
    )
    for name, case in CASES.items():
        columns = [[ours(name, seed) for seed in seeds]]
        columns += [[theirs(name, s, r) for s in seeds] for r in (rivals.pycma, rivals.scipy_de)]
        cells = (cell(name, values) for values in columns)
        timing.print_row(name, len(case.bounds), f"{case.budget:,}", f"{case.goal:g}", *cells)


if __name__ == "__main__":
    np.seterr(all="ignore")
    main(*sys.argv[1:])
