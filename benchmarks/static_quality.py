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

import applications
import ioh
import numpy as np
import rivals

import driftswarm as ds
from driftswarm.methods.adaptive.automaton import MOVES
from driftswarm.study.papers.dpsola import EVALUATIONS, FUNCTIONS

TARGETS = np.logspace(2, -8, 51)
FIRST_INSTANCE = 101  # Those below served for tuning.
# Variables, budgets, and the instances for `adaptive` and for its rivals.
SETTINGS = (
    (10, (100, 300, 1_000, 5_000, 20_000), 30, 5),
    (2, (20, 60, 200, 4_000), 30, 5),
    (5, (50, 150, 500, 10_000), 30, 5),
    (20, (200, 600, 2_000, 40_000), 10, 1),
    (40, (400, 4_000, 40_000), 4, 1),
)


def ours(problem, budget, seed, method="adaptive"):
    bounds, target = [(-5, 5)] * problem.meta_data.n_variables, problem.optimum.y + TARGETS[-1]
    options = {"method": method, "max_evals": budget, "target": target, "rng": seed}
    history = ds.minimize(
        lambda rows: problem(rows.tolist()), bounds, batch=True, **options
    ).history
    return list(zip(history["nfev"], history["fun"], strict=True))


def theirs(problem, budget, seed, rival):
    dim, target = problem.meta_data.n_variables, problem.optimum.y + TARGETS[-1]
    return rivals.improvements(rival, f"bbob {dim}", problem, [(-5, 5)] * dim, budget, target, seed)


def shares(solve, dim, budgets, instances, **options):
    """The share of the targets that each run reached, by budget, function and instance."""
    reached = np.zeros((len(budgets), 24, instances))
    for row, column in np.ndindex(24, instances):
        function, instance = row + 1, FIRST_INSTANCE + column
        problem = ioh.get_problem(function, instance, dim)
        found = solve(problem, budgets[-1], 100 * instance + function, **options)
        for k, budget in enumerate(budgets):
            error = rivals.best_within(found, budget) - problem.optimum.y
            reached[k, row, column] = np.mean(error <= TARGETS * (1 + 1e-5))  # The last's rounding.
    return reached


def summary(reached):
    """The mean, and its standard error over instances."""
    means = reached.mean(axis=0)
    error = f" ± {statistics.stdev(means) / len(means) ** 0.5:.3f}" if len(means) > 1 else ""
    return f"{means.mean():.3f}{error}"


def bbob():
    timing.print_heading("Variables", "Evaluations", "adaptive", "SLSQP, restarted", "pycma BIPOP")
    for dim, budgets, instances, few in SETTINGS:
        columns = [shares(ours, dim, budgets, instances)]
        columns += [
            shares(theirs, dim, budgets, few, rival=r) for r in (rivals.slsqp, rivals.pycma)
        ]
        for budget, *cells in zip(budgets, *columns, strict=True):
            timing.print_row(dim, f"{budget:,}", *map(summary, cells))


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
    return [(budget, optimizer.best.fun)]


def in_flight():
    timing.print_heading("In flight", "Run times", "Targets reached", "Repeats of a running point")
    for workers, sigma in ((4, 1), (16, 0), (16, 0.5), (16, 1), (64, 1)):
        repeats = []
        options = {"workers": workers, "sigma": sigma, "repeats": repeats}
        (reached,) = shares(with_workers, 10, [5000], 15, **options)
        times = f"Log-normal, sigma {sigma}" if sigma else "Equal"
        timing.print_row(workers, times, summary(reached), f"{np.mean(repeats):.3%}")


class Without(ds.Adaptive):
    move: str = ""

    def start(self, task):
        state = super().start(task)
        state.exact.automaton.is_allowed[MOVES.index(self.move)] = False
        return state


def ablation(budgets=(300, 1000, 5000, 20_000), instances=15):
    methods = {"adaptive": ds.Adaptive()}
    methods |= {kind: ds.Adaptive(steering=kind) for kind in ("prior", "random")}
    moves = ("bfgs", "cma-es", "coordinate")
    methods |= {f"Without {move}": Without(move=move) for move in moves}
    timing.print_heading("", *(f"{budget:,}" for budget in budgets), "Applications solved")
    for name, method in methods.items():
        reached = shares(ours, 10, budgets, instances, method=method)
        solved = [
            applications.ours(case, seed, method) <= applications.CASES[case].goal
            for case in applications.CASES
            for seed in range(100, 110)
        ]
        timing.print_row(name, *map(summary, reached), f"{sum(solved)} of {len(solved)}")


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


def kinked(x):
    return abs(x[0] - 1) + abs(x[1] + x[2]) ** 0.5 + x[3] * x[3]


def bowl(x):
    return (x[0] - 1) ** 2 + (x[1] + x[2]) ** 2 + x[3] * x[3]


def own_times(function, dim, budget=20_000):
    """For each evaluation, less the objective's own time."""
    import fcmaes_rust

    ones, points = np.ones(dim), np.ones((budget, dim))

    def adaptive():
        return ds.minimize(function, [(-5, 5)] * dim, max_evals=budget, rng=0).nfev

    def fcmaes():
        box, options = (-5 * ones, 5 * ones), {"seed": 1, "max_evaluations": budget}
        return fcmaes_rust.optimize_acma(function, None, ones, *box, 0.3 * ones, **options)[2]

    *both, alone = timing.seconds_each(adaptive, fcmaes, lambda: len([*map(function, points)]))
    return [each - alone for each in both]


def longest_suggestion(dim, budget=5000, in_flight=16):
    """Each suggestion's time is the least of three equal runs, which leaves out interruptions."""
    times, problem = np.zeros((3, budget)), ioh.get_problem(7, FIRST_INSTANCE, dim)
    for run in times:
        optimizer = ds.Optimizer([(-5, 5)] * dim, "adaptive", rng=0)
        running = [optimizer.ask(1) for _ in range(in_flight)]
        for trial in range(budget):
            values = problem((points := running.pop(0)).tolist())
            started = time.thread_time()
            optimizer.tell(points, values)
            running.append(optimizer.ask(1))
            run[trial] = time.thread_time() - started
    return times.min(axis=0).max()


def cost():
    timing.print_heading("Variables", "Objective", "adaptive", "fcmaes-rust", "Ratio")
    for dim in (10, 40):
        for function in (rugged, kinked, bowl):
            own, peer = own_times(function, dim)
            cells = timing.show(own), timing.show(peer), f"{own / peer:.2f}"
            timing.print_row(dim, function.__name__, *cells)
    timing.print_heading("Variables", "Longest suggestion")
    for dim in (5, 10, 16, 40, 100):
        timing.print_row(dim, timing.show(longest_suggestion(dim)))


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
    np.seterr(all="ignore")
    print(timing.hardware())
    for name in sys.argv[1:] or parts:
        parts[name]()
