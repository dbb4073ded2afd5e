"""Curve fits to noisy data: in wide boxes with no guess, and from a guess beside SciPy.

    python benchmarks/fits.py boxes|minimize|guess [FIRST SEED] [SEEDS]

Two thirds of the models, with their parameters, are from NIST's StRD. The data are made here.
A seed draws the noise, the box and the guess. The best fit is SciPy's, from the true parameters.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize
import timing
from numpy import arctan, cos, exp, pi, sin

import driftswarm as ds

CLOSE = 1e-4  # A fit is found when its sum of squares is within this share of the best.


class Model(NamedTuple):
    curve: Any
    truth: tuple
    times: tuple  # For `linspace`.
    noise: float


def peaks(t, a, b, c, d, e, f, g, h):
    return a * exp(-b * t) + c * exp(-(((t - d) / e) ** 2)) + f * exp(-(((t - g) / h) ** 2))


def lorentzians(t, a, b, c, d, e, f, g):
    return a / (1 + ((t - b) / c) ** 2) + d / (1 + ((t - e) / f) ** 2) + g


def cubics(t, a, b, c, d, e, f, g):
    return (a + t * (b + t * (c + t * d))) / (1 + t * (e + t * (f + t * g)))


def cycles(t, a, b, c, d, e, f, g, h, i):
    waves = ((12, b, c), (d, e, f), (g, h, i))
    return a + sum(u * cos(2 * pi * t / p) + v * sin(2 * pi * t / p) for p, u, v in waves)


MODELS = {
    "Misra1a": Model(lambda t, a, b: a * (1 - exp(-b * t)), (238.9, 5.5e-4), (77, 760, 14), 0.1),
    "BoxBOD": Model(lambda t, a, b: a * (1 - exp(-b * t)), (213.8, 0.547), (1, 10, 6), 17),
    "DanWood": Model(lambda t, a, b: a * t**b, (0.769, 3.86), (1.3, 1.7, 6), 0.03),
    "Chwirut": Model(
        lambda t, a, b, c: exp(-a * t) / (b + c * t), (0.19, 6.1e-3, 0.0105), (0.5, 6, 54), 3.2
    ),
    "MGH09": Model(
        lambda t, a, b, c, d: a * (t * t + b * t) / (t * t + c * t + d),
        (0.193, 0.191, 0.123, 0.136), (0.06, 2, 22), 0.003,
    ),
    "MGH10": Model(
        lambda t, a, b, c: a * exp(b / (t + c)), (5.61e-3, 6181, 345.2), (50, 125, 16), 2.6
    ),
    "MGH17": Model(
        lambda t, a, b, c, d, e: a + b * exp(-d * t) + c * exp(-e * t),
        (0.375, 1.94, -1.46, 0.01287, 0.0221), (0, 320, 33), 0.0014,
    ),
    "Lanczos": Model(
        lambda t, a, b, c, d, e, f: a * exp(-b * t) + c * exp(-d * t) + e * exp(-f * t),
        (0.0951, 1, 0.861, 3, 1.558, 5), (0, 1.15, 24), 1e-5,
    ),
    "Bennett5": Model(
        lambda t, a, b, c: a * (b + t) ** (-1 / c), (-2523, 46.7, 0.932), (7.4, 12.3, 154), 0.0018
    ),
    "Rat43": Model(
        lambda t, a, b, c, d: a / (1 + exp(b - c * t)) ** (1 / d),
        (699.6, 5.28, 0.76, 1.28), (1, 15, 15), 15,
    ),
    "Eckerle4": Model(
        lambda t, a, b, c: a / b * exp(-0.5 * ((t - c) / b) ** 2),
        (1.554, 4.09, 451.5), (400, 500, 35), 0.0068,
    ),
    "Gauss": Model(peaks, (99, 0.0109, 101, 111.6, 23.3, 73.7, 147.8, 19.7), (1, 250, 250), 2.3),
    "Thurber": Model(cubics, (1288, 1491, 583, 75.4, 0.966, 0.398, 0.0497), (-3, 2.2, 37), 13.7),
    "Hahn1": Model(
        cubics, (1.078, -0.1227, 4.09e-3, -1.43e-6, -5.76e-3, 2.41e-4, -1.23e-7),
        (14, 850, 236), 0.08,
    ),
    "Roszman1": Model(
        lambda t, a, b, c, d: a - b * t - arctan(c / (t - d)) / pi,
        (0.202, -6.2e-6, 1204, -181), (-4870, -464, 25), 0.0049,
    ),
    "ENSO": Model(
        cycles, (10.5, 3.08, 0.533, 44.3, -1.62, 0.526, 26.9, 0.212, 1.5), (1, 168, 168), 2.2
    ),
    "Hill": Model(
        lambda t, a, b, c, d: a + b / (1 + (c / t) ** d), (4, 92, 13, 1.7), (0.5, 100, 30), 2
    ),
    "Gompertz": Model(
        lambda t, a, b, c: a * exp(-b * exp(-c * t)), (5200, 14, 0.06), (0, 120, 40), 60
    ),
    "Two Lorentzians": Model(
        lorentzians, (40, 3.1, 0.2, 12, 6.4, 0.5, 2), (0, 10, 200), 0.6,
    ),
    "Ringing": Model(
        lambda t, a, b, c, d, e: a * exp(-b * t) * cos(c * t + d) + e,
        (2.4, 0.3, 7.1, 0.8, 0.5), (0, 10, 150), 0.1,
    ),
    "Resonance": Model(
        lambda t, a, b, c: a / np.hypot(b * b - t * t, c * t), (3e4, 310, 22), (100, 600, 60), 0.05
    ),
    "Oral dose": Model(
        lambda t, a, b, c, d: a * (exp(-b * (t - d)) - exp(-c * (t - d))),
        (11, 0.09, 1.5, 0.2), (0.5, 24, 30), 0.15,
    ),
    "Stretched decay": Model(
        lambda t, a, b, c, d: a * exp(-((t / b) ** c)) + d,
        (800, 2e-3, 0.6, 25), (1e-4, 0.02, 80), 4
    ),
    "Two steps": Model(
        lambda t, a, b, c, d, e, f: a / (1 + exp((b - t) / c)) + d / (1 + exp((e - t) / f)),
        (3, 42, 2.5, 5, 71, 4), (20, 95, 76), 0.08,
    ),
}  # fmt: skip


class Case:
    """The box reaches from 0 to 3 to 30 times each true value. Odd seeds allow either sign."""

    def __init__(self, name, seed):
        self.curve, truth, times, noise = MODELS[name]
        rng, truth = np.random.default_rng([seed, *name.encode()]), np.array(truth, float)
        self.times = np.linspace(*times)
        self.data = self.curve(self.times, *truth) + noise * rng.normal(size=len(self.times))
        tight = dict.fromkeys(("ftol", "xtol", "gtol"), 1e-14) | {"max_nfev": 10_000}
        self.best = scipy.optimize.least_squares(self.residuals, truth, x_scale="jac", **tight)
        self.goal = 2 * self.best.cost * (1 + CLOSE)
        far = np.maximum(abs(truth), abs(self.best.x)) * 10 ** rng.uniform(0.5, 1.5, len(truth))
        far *= np.sign(self.best.x)
        self.bounds = np.sort([-far * (seed % 2), far], axis=0).T.tolist()
        self.guess = truth * exp(0.15 * rng.normal(size=len(truth)))

    def residuals(self, x):
        return self.curve(self.times, *x) - self.data

    def sum_of_squares(self, x):
        residuals = self.residuals(x)
        return residuals @ residuals

    def stderr(self):
        """By the usual formula, with slopes that are exact to rounding."""
        x, steps = self.best.x, 1e-30j * np.eye(len(self.best.x))
        try:
            slopes = np.array([self.residuals(x + step).imag * 1e30 for step in steps])
        except TypeError:  # The curve takes no complex numbers.
            slopes = self.best.jac.T
        norms = np.linalg.norm(slopes, axis=1)
        spread = np.linalg.norm(np.linalg.pinv(slopes / norms[:, None]), axis=0) / norms
        return spread * np.sqrt(2 * self.best.cost / (len(self.times) - len(x)))


def in_boxes(seeds, search):
    timing.print_heading("Model", "Parameters", "Found", "Median calls")
    found = 0
    for name, model in MODELS.items():
        results = [search(Case(name, seed), seed) for seed in seeds]
        calls = [result.nfev if result.success else np.inf for result in results]
        found += (count := np.isfinite(calls).sum())
        timing.print_row(
            name, len(model.truth), f"{count}/{len(seeds)}", f"{np.median(calls):,.0f}"
        )
    print(f"\nFound {found / len(seeds):.1f} of {len(MODELS)}")


def boxes(seeds):
    def search(case, seed):
        options = {"max_evals": 5000, "target": case.goal, "rng": seed}
        return ds.least_squares(case.residuals, case.bounds, **options)

    in_boxes(seeds, search)


def minimize(seeds):
    def search(case, seed):
        options = {"max_evals": 10_000, "target": case.goal, "rng": seed}
        return ds.minimize(case.sum_of_squares, case.bounds, **options)

    in_boxes(seeds, search)


def scipy_from_guess(case):
    """Its calls, with those for the Jacobian, and whether it found the fit."""
    calls = []
    result = scipy.optimize.least_squares(
        lambda x: calls.append(x) or case.residuals(x), case.guess
    )
    return len(calls), 2 * result.cost <= case.goal


def guess(seeds):
    """Both stop by themselves. Calls and standard errors are compared where both found the fit."""
    timing.print_heading("Model", "Found", "By SciPy", "Calls", "SciPy's", "Worst stderr is off by")
    ratios = []
    for name in MODELS:
        found, calls, errors = np.zeros(2, int), [], [0.0]
        for seed in seeds:
            case = Case(name, seed)
            fit = ds.least_squares(case.residuals, x0=case.guess, rng=seed)
            theirs, they_found = scipy_from_guess(case)
            found += [fit.fun <= case.goal, they_found]
            if fit.fun <= case.goal and they_found:
                calls.append((fit.nfev, theirs))
                ratios.append(fit.nfev / theirs)
                # Terms of one form may swap places.
                errors.append(abs(np.sort(fit.stderr) / np.sort(case.stderr()) - 1).max())
        medians = np.median(calls, axis=0) if calls else "--"
        timing.print_row(name, *found, *medians, f"{max(errors):.2%}")
    shares = np.quantile(ratios, [0.5, 0.9]).round(2)
    print(f"\nCalls over SciPy's: median {shares[0]}, nine in ten at most {shares[1]}")


def main(part="boxes", first=100, count=10):
    seeds = range(int(first), int(first) + int(count))
    {"boxes": boxes, "minimize": minimize, "guess": guess}[part](seeds)


if __name__ == "__main__":
    np.seterr(all="ignore")
    main(*sys.argv[1:])
