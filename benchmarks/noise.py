"""`adaptive` under noise: what it finds, whether its estimate is honest, and what it costs.

python benchmarks/noise.py [coco] [regret] [discrete] [honesty] [cost]

Tuning used other functions, copies of COCO's with other optima, and the last two `SPACES`.
"""

import contextlib
import itertools
import tempfile
import time
from pathlib import Path

import timing

timing.use_one_core()

import numpy as np
from sections import run_sections

import driftswarm as ds

TARGETS = np.logspace(2, -8, 51)
BUDGETS, DIMS, SEEDS = (300, 3000), (2, 5, 10, 20), range(1000, 1003)
MOST_RATIO = 100.0  # So that a few runs that converge far cannot carry the mean.

# Each takes the offsets from the optimum, and those turned. Its least value is 0.
FUNCTIONS = {
    "bowl": lambda z, _: np.sum(np.arange(1, z.shape[-1] + 1) * z**2, -1) / z.shape[-1],
    "partial sums": lambda z, _: np.sum(np.cumsum(z, -1) ** 2, -1),
    "log-cosh": lambda _, y: 4 * np.sum(np.log(np.cosh(y)), -1),
    "quartic": lambda _, y: np.sum(y**4 / 4 + y**3 / 2 + y**2, -1),
    "cone": lambda z, _: 5 * np.linalg.norm(z, axis=-1),
    "largest": lambda _, y: 6 * abs(y).max(-1),
    "steps": lambda z, _: np.sum(np.rint(3 * z) ** 2, -1) / 9 + 0.01 * np.sum(z**2, -1),
    "ackley": lambda z, _: (
        20 * (1 - np.exp(-0.4 * np.sqrt(np.mean(z**2, -1))))
        + (np.e - np.exp(np.mean(np.cos(4 * np.pi * z), -1)))
    ),
}
NOISES = {
    "normal 0.03": lambda f, rng: f + 0.03 * rng.normal(size=f.shape),
    "normal 1": lambda f, rng: f + rng.normal(size=f.shape),
    "10% of the value": lambda f, rng: f * rng.normal(1, 0.1, f.shape),
    "30% of the value + 1": lambda f, rng: (f + 1) * rng.gamma(11, 1 / 11, f.shape) - 1,
    "Student, 3 degrees": lambda f, rng: f + 0.3 * rng.standard_t(3, f.shape),
    "counts": lambda f, rng: rng.poisson(4 * f + 2) / 4 - 0.5,
}


def problem(function, dim, noise, seed):
    """The true function and the noisy one, of points in rows."""
    rng = np.random.default_rng([seed, dim, len(function), len(noise)])
    optimum, turn = rng.uniform(-3.5, 3.5, dim), np.linalg.qr(rng.normal(size=(dim, dim)))[0]

    def true(x):
        return FUNCTIONS[function](x - optimum, (x - optimum) @ turn)

    return true, lambda x: NOISES[noise](true(x), rng)


def ours(noisy, dim, seed, method="adaptive"):
    options = {"method": method, "batch": True, "rng": seed}
    return [ds.minimize(noisy, [(-5, 5)] * dim, max_evals=n, **options).x for n in BUDGETS]


def tracker(noisy, dim, seed):
    return ours(noisy, dim, seed, "tracker")


def pycma(noisy, dim, seed):
    """The mean of its distribution, which is what its manual recommends under noise."""
    import cma

    options = {"bounds": [-5, 5], "verbose": -9, "seed": seed}
    strategy, means = cma.CMAEvolutionStrategy(np.zeros(dim), 2.5, options), []
    for budget in BUDGETS:
        while strategy.countevals < budget:
            points = strategy.ask()
            strategy.tell(points, noisy(np.array(points)).tolist())
        means.append(np.array(strategy.result.xfavorite))
    return means


def regrets(solve):
    """The median over the seeds, by function, size, noise and budget."""
    found = []
    for function, dim, noise, seed in itertools.product(FUNCTIONS, DIMS, NOISES, SEEDS):
        true, noisy = problem(function, dim, noise, seed)
        found.append(true(np.array(solve(noisy, dim, seed))))
    shape = len(FUNCTIONS), len(DIMS), len(NOISES), len(SEEDS), len(BUDGETS)
    return np.maximum(np.median(np.reshape(found, shape), axis=3), 1e-12)


def show_ratios(ratios):
    logs = np.log(np.clip(ratios, 1 / MOST_RATIO, MOST_RATIO))
    rows = {"All, geometric mean": logs.mean((0, 1, 2)), "All, median": np.median(logs, (0, 1, 2))}
    rows |= zip(FUNCTIONS, logs.mean((1, 2)), strict=True)
    rows |= zip((f"{dim} variables" for dim in DIMS), logs.mean((0, 2)), strict=True)
    rows |= zip(NOISES, logs.mean((0, 1)), strict=True)
    timing.print_heading("Regret over the better rival's", *(f"{n:,}" for n in BUDGETS))
    for name, row in rows.items():
        timing.print_row(name, *(f"{ratio:.2f}" for ratio in np.exp(row)))


def regret():
    show_ratios(regrets(ours) / np.minimum(regrets(pycma), regrets(tracker)))


def coco(budgets=(1000, 20_000), instances="1-5"):
    """COCO's log holds the true values. It is read at the best trial, as COCO scores, and at x."""
    import cocoex

    cocoex.log_level("error")
    timing.print_heading("Evaluations", "Best trial", "At result.x")
    for budget in budgets:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            options, found = f"dimensions:10 instance_indices:{instances}", []
            suite = cocoex.Suite("bbob-noisy", "", options)
            for k in range(len(suite)):
                with suite.get_problem(k, cocoex.Observer("bbob", f"result_folder: {k}")) as f:
                    x = ds.minimize(f, [(-5, 5)] * 10, max_evals=budget, rng=k).x
                with suite.get_problem(k, cocoex.Observer("bbob", f"result_folder: x{k}")) as f:
                    f(x)
                logs = (next(Path("exdata", name).rglob("*.tdat")) for name in (f"{k}", f"x{k}"))
                found.append([float(log.read_text().splitlines()[-1].split()[2]) for log in logs])
        shares = (np.array(found)[..., None] <= TARGETS * (1 + 1e-5)).mean((0, 2))
        timing.print_row(f"{budget:,}", *(f"{share:.3f}" for share in shares))


def _tuning(p):
    cost = {"a": 0.8, "b": 0.0, "c": 1.5, "d": 0.4}[p["kind"]] + 0.5 * (p["flag"] == "on")
    return cost + (np.log10(p["rate"]) + 3) ** 2 + (p["n"] - 6) ** 2 / 8 + 4 * (p["x"] - 0.7) ** 2


TABLE = np.random.default_rng(0).permutation(30) / 10
SPACES = {
    "20 integers": ({"n": ds.Integer(1, 20)}, lambda p: (p["n"] - 7) ** 2 / 4),
    "30 unrelated options": (
        {"c": ds.Choice([*map(str, range(30))])},
        lambda p: TABLE[int(p["c"])],
    ),
    "6 integers to 40": (
        {f"n{k}": ds.Integer(0, 40) for k in range(6)},
        lambda p: sum((p[f"n{k}"] - 5 * k - 3) ** 2 for k in range(6)) / 20,
    ),
    "Mixed, 5 variables": (
        {
            "rate": ds.Real(1e-6, 1, log=True),
            "x": (0, 1),
            "n": ds.Integer(1, 16),
            "kind": ds.Choice(list("abcd")),
            "flag": ds.Choice(["on", "off"]),
        },
        _tuning,
    ),
}


def discrete(runs=30):
    """The mean true regret under normal noise of size 1."""
    timing.print_heading("Space", "Evaluations", "adaptive", "With noisy=False", "tracker")
    for (name, (space, true)), budget in itertools.product(SPACES.items(), BUDGETS):
        cells, normal = [], np.random.default_rng(0).normal
        for options in ({}, {"noisy": False}, {"method": "tracker"}):
            found = (
                ds.minimize(lambda p: true(p) + normal(), space, max_evals=budget, rng=s, **options)  # noqa: B023
                for s in range(runs)
            )
            cells.append(f"{np.mean([true(result.x) for result in found]):.3f}")
        timing.print_row(name, f"{budget:,}", *cells)


def _stop_after(count):
    return lambda intermediate_result: intermediate_result.nfev >= count


ENDINGS = {
    "max_evals=30": {"max_evals": 30},
    "max_evals=300": {"max_evals": 300},
    "max_evals=3000": {"max_evals": 3000},
    "A callback, at 200": {"callback": _stop_after(200)},
    "target=0.5": {"target": 0.5},
    "No budget": {},
}


def honesty(runs=50):
    """The bias is the mean of fun's real error, in units of the usual fun_error for its noise."""
    timing.print_heading("End of the run", "Median evaluations", "Bias", "Within 2 fun_error")
    for name, options in ENDINGS.items():
        found = []
        for noise, seed in itertools.product(NOISES, range(runs)):
            true, noisy = problem("bowl", 3, noise, seed)
            result = ds.minimize(noisy, [(-5, 5)] * 3, batch=True, rng=seed, **options)
            found.append((result.fun - true(result.x), result.fun_error, result.nfev))
        misses, errors, counts = np.reshape(found, (len(NOISES), runs, 3)).T
        scaled = misses / np.sqrt(np.mean(errors**2, axis=0))
        bias = f"{scaled.mean():+.2f} ± {scaled.std() / scaled.size**0.5:.2f}"
        timing.print_row(
            name, f"{np.median(counts):,.0f}", bias, f"{np.mean(abs(misses) <= 2 * errors):.0%}"
        )


def cost(budget=20_000):
    """Our own time with a compiled objective, and the slowest `ask` but for the clock's noise."""
    import numba

    bowl = numba.njit(lambda x: np.sum((x - 1.0) ** 2) + np.random.normal())
    timing.print_heading("Variables", "Each evaluation", "Slowest suggestion")
    for dim in (2, 10, 12, 20, 40):
        bounds, slowest = [(-5, 5)] * dim, []

        def run(bounds=bounds):
            return ds.minimize(bowl, bounds, max_evals=budget, rng=0).nfev

        (each,) = timing.seconds_each(run)
        for _ in range(3):
            optimizer, seconds = ds.Optimizer(bounds, "adaptive", rng=0), 0.0
            while optimizer.nfev < 4000:
                started = time.thread_time()
                points = optimizer.ask(1)
                seconds = max(seconds, time.thread_time() - started)
                optimizer.tell(points, [bowl(points[0])])
            slowest.append(seconds)
        timing.print_row(dim, timing.show(each), timing.show(min(slowest)))


if __name__ == "__main__":
    print(timing.hardware())
    run_sections(coco, regret, discrete, honesty, cost)
