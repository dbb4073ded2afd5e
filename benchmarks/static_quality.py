"""`adaptive` on BBOB and on the DPSOLA paper's functions, its cost, and what its automaton adds.

python benchmarks/static_quality.py [bbob] [in_flight] [ablation] [paper] [cost] [large]
"""

import heapq
import resource
import statistics
import sys
import time

import timing

timing.use_one_core()

import ioh
import numpy as np
import rivals

import driftswarm as ds
from driftswarm.study.papers.dpsola import EVALUATIONS, FUNCTIONS

TARGETS = np.logspace(2, -8, 51)
FIRST_INSTANCE = 101  # Those below served for tuning.
# Variables, budgets, and the instances for `adaptive` and for pycma.
SETTINGS = (
    (10, (1_000, 5_000, 20_000), 30, 8),
    (2, (4_000,), 30, 5),
    (5, (10_000,), 15, 3),
    (20, (40_000,), 5, 1),
    (40, (80_000,), 2, 1),
)
GROUPS = {
    "Separable": range(1, 6),
    "Moderate": range(6, 10),
    "Ill-conditioned": range(10, 15),
    "Multimodal": range(15, 20),
    "Weak structure": range(20, 25),
}


def ours(problem, budget, seed, method="adaptive"):
    bounds, target = [(-5, 5)] * problem.meta_data.n_variables, problem.optimum.y + TARGETS[-1]
    options = {"method": method, "max_evals": budget, "target": target, "rng": seed}
    return ds.minimize(lambda rows: problem(rows.tolist()), bounds, batch=True, **options).fun


def theirs(problem, budget, seed, longest):
    dim, target = problem.meta_data.n_variables, problem.optimum.y + TARGETS[-1]
    key = f"bbob {dim}"
    found = rivals.improvements(rivals.pycma, key, problem, [(-5, 5)] * dim, longest, target, seed)
    return rivals.best_within(found, budget)


def shares(solve, dim, budget, instances, first=FIRST_INSTANCE, functions=range(1, 25), **options):
    """The share of the targets that each run reached, by function and instance."""
    reached = np.zeros((len(functions), instances))
    for row, column in np.ndindex(reached.shape):
        function, instance = functions[row], first + column
        problem = ioh.get_problem(function, instance, dim)
        error = solve(problem, budget, 100 * instance + function, **options) - problem.optimum.y
        reached[row, column] = np.mean(error <= TARGETS * (1 + 1e-5))  # Rounding, at the last.
    return reached


def summary(reached):
    """The mean, and its standard error over instances."""
    means = reached.mean(axis=0)
    error = f" ± {statistics.stdev(means) / len(means) ** 0.5:.3f}" if len(means) > 1 else ""
    return f"{means.mean():.3f}{error}"


def bbob():
    timing.print_heading(
        "Variables", "Evaluations", "Instances", "adaptive", "On pycma's", "pycma BIPOP"
    )
    for dim, budgets, instances, few in SETTINGS:
        for budget in budgets:
            own = shares(ours, dim, budget, instances)
            peer = shares(theirs, dim, budget, few, longest=budgets[-1])
            cells = map(summary, (own, own[:, :few], peer))
            timing.print_row(dim, f"{budget:,}", f"{instances}, {few}", *cells)


def with_workers(problem, budget, seed, workers, sigma, repeats):
    """On a simulated clock: each worker asks when it falls free, and run times are log-normal."""
    optimizer = ds.Optimizer([(-5, 5)] * problem.meta_data.n_variables, "adaptive", rng=seed)
    times = np.random.default_rng(seed).lognormal(0, sigma, budget + workers).tolist()
    running = sorted((times[job], job, optimizer.ask(1)[0].tolist()) for job in range(workers))
    for job in range(workers, budget + workers):
        now, _, point = heapq.heappop(running)
        optimizer.tell(point, value := problem(point))
        if value <= problem.optimum.y + TARGETS[-1]:
            break
        point = optimizer.ask(1)[0].tolist()
        repeats.append(any(point == other for _, _, other in running))
        heapq.heappush(running, (now + times[job], job, point))
    return optimizer.best.fun


def in_flight():
    timing.print_heading("In flight", "Run times", "Targets reached", "Repeats of a running point")
    for workers, sigma in ((4, 1), (16, 0), (16, 0.5), (16, 1), (64, 1)):
        repeats = []
        reached = shares(with_workers, 10, 5000, 30, workers=workers, sigma=sigma, repeats=repeats)
        times = f"Log-normal, sigma {sigma}" if sigma else "Equal"
        timing.print_row(workers, times, summary(reached), f"{np.mean(repeats):.3%}")


def ablation():
    timing.print_heading("Evaluations", "Steering", "All", *GROUPS)
    for budget in SETTINGS[0][1]:
        for steering in ("automaton", "prior", "random"):
            reached = shares(ours, 10, budget, 10, method=ds.Adaptive(steering=steering))
            groups = (f"{reached[np.array(group) - 1].mean():.2f}" for group in GROUPS.values())
            timing.print_row(f"{budget:,}", steering, summary(reached), *groups)


def paper(seeds=range(100, 107)):
    timing.print_heading("Function", "Variables", "Median", "Worst", "Median evaluations to 1e-10")
    for name in FUNCTIONS:
        values, costs = [], []
        for seed in seeds:
            problem = ds.problems.make_problem(name, moved=True, rng=seed)
            result = ds.minimize(problem, problem.bounds, max_evals=EVALUATIONS, rng=seed)
            values.append(result.fun)
            costs.append(min(result.history["nfev"][result.history["fun"] < 1e-10], default=np.inf))
        cells = f"{np.median(values):.0e}", f"{max(values):.0e}", f"{np.median(costs):,.0f}"
        timing.print_row(name, problem.dim, *cells)


def rugged(x):
    """It costs next to nothing, and no search ends early on it."""
    return x[0] * x[1] % 1.0 + x[2] * x[2]


def cost(budget=20_000):
    """Time for each evaluation in 10-D, less the objective's own."""
    import cma

    bounds, points = [(-5, 5)] * 10, np.ones((budget, 10))

    def adaptive():
        return ds.minimize(rugged, bounds, max_evals=budget, rng=0).nfev

    def pycma():
        options = {"verbose": -9, "seed": 1, "maxfevals": budget // 4}
        return cma.fmin2(rugged, np.ones(10), 2, options)[1].countevals

    own, peer, alone = timing.seconds_each(adaptive, pycma, lambda: len([*map(rugged, points)]))
    timing.print_heading("adaptive", "pycma, without bounds", "Ratio")
    own, peer = own - alone, peer - alone
    timing.print_row(timing.show(own), timing.show(peer), f"1/{peer / own:.0f}")


def large(dim=1000, budget=500_000):
    timing.print_heading(f"{dim:,} variables", "Best", "Evaluations", "Seconds", "Whole process")
    for name in ("sphere", "schwefel-1.2", "ackley", "rastrigin"):
        problem = ds.problems.make_problem(name, dim=dim, moved=True, rng=100)
        ds.minimize(problem, problem.bounds, max_evals=1)
        started = time.process_time()
        result = ds.minimize(problem, problem.bounds, max_evals=budget, target=1e-10, rng=100)
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        cells = f"{result.fun:.0e}", f"{result.nfev:,}", f"{seconds:.1f}", f"{peak:.0f} MB"
        timing.print_row(name, *cells)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bbob, in_flight, ablation, paper, cost, large)}
    print(timing.hardware())
    for name in sys.argv[1:] or parts:
        parts[name]()
