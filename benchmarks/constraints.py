"""Constraints, as cheap rules (`constraints=`) and as measured in an `Outcome`.

python benchmarks/constraints.py rules [METHOD] [EVALUATIONS] [FIRST SEED] [SEEDS]
python benchmarks/constraints.py measured [FIRST SEED] [SEEDS]
python benchmarks/constraints.py coco [FIRST INSTANCE] [INSTANCES] [RIVAL: 0 or 1]
"""

import contextlib
import statistics
import sys
import tempfile
import time
from math import inf, sqrt

import numpy as np
import timing
from constrained_problems import PROBLEMS
from scipy.optimize import NonlinearConstraint, minimize

import driftswarm as ds


def gap(problem, **options):
    bounds, cost, limits, balances, known = problem
    constraints = [
        NonlinearConstraint(lambda x, function=function: function(*x.tolist()), lower, 0)
        for function, lower in ((limits, -inf), (balances, 0))
        if function
    ]
    result = ds.minimize(
        lambda x: cost(*x.tolist()), bounds, constraints=constraints, on_error="skip", **options
    )
    return (result.fun - known) / abs(known) if result.success else inf


def rules(method=ds.methods.DEFAULT_STATIC, evaluations=5000, first=100, count=10):
    seeds = range(int(first), int(first) + int(count))
    timing.print_heading(
        "Problem", "Within 1e-6", "Median gap", "Seconds", "Without repair", "Median gap"
    )
    for name, problem in PROBLEMS.items():
        cells = []
        for repair in (True, False):
            options = {"method": method, "max_evals": int(evaluations), "repair": repair}
            started = time.process_time()
            gaps = [gap(problem, rng=seed, **options) for seed in seeds]
            cells += [f"{sum(each < 1e-6 for each in gaps)} of {len(seeds)}"]
            cells += [f"{statistics.median(gaps):.0e}"]
            cells += [f"{(time.process_time() - started) / len(seeds):.2f}"] * repair
        timing.print_row(name, *cells)


def simulation(problem, kind):
    """An equality is met within 1e-4, as in the competition."""
    _, cost, limits, balances, _ = problem

    def simulate(x):
        x, chance = x.tolist(), hash(tuple(x.tolist())) % 1009 / 1009
        if kind == "failures" and chance < 0.1:
            return ds.Outcome(None)
        errors = np.ravel(balances(*x) if balances else [])
        excesses = np.r_[limits(*x) if limits else [], errors - 1e-4, -errors - 1e-4]
        value = np.float32(cost(*x)) if kind == "float32" else cost(*x)
        return ds.Outcome(None if kind == "no value" and excesses.max() > 0 else value, excesses)

    return simulate


def measured(first=100, count=10):
    """With no x0: the runs that come within 1e-6 in 5,000 simulations, and their median number."""
    seeds = range(int(first), int(first) + int(count))
    timing.print_heading("Problem", "Plain", "No value if infeasible", "10% fail", "Float32 cost")
    for name, problem in PROBLEMS.items():
        bounds, known, cells = problem[0], problem[-1], []
        options = {"max_evals": 5000, "target": known + 1e-6 * abs(known), "on_error": "skip"}
        for kind in ("plain", "no value", "failures", "float32"):
            runs = [ds.minimize(simulation(problem, kind), bounds, rng=s, **options) for s in seeds]
            median = np.median([run.nfev if run.success else inf for run in runs])
            cells += [f"{sum(run.success for run in runs)}/{len(runs)}, {median:,.0f}"]
        timing.print_row(name, *cells)


BUDGETS, TARGETS = (200, 500, 5000), np.logspace(2, -6, 41)


def ours(simulate, start, goal, seed):
    def outcome(x):
        return ds.Outcome(*simulate(x))

    ds.minimize(outcome, [(-5, 5)] * 10, x0=start, max_evals=BUDGETS[-1], target=goal, rng=seed)


def slsqp(simulate, start, goal, seed):
    """Restarted at random. The value and the constraints at one point are one simulation."""
    rng, known = np.random.default_rng(seed), {}

    def outcome(x):
        if x.tobytes() not in known:
            known[x.tobytes()] = simulate(x)
        return known[x.tobytes()]

    rule = {"type": "ineq", "fun": lambda x: -outcome(x)[1]}
    options = {"method": "SLSQP", "bounds": [(-5, 5)] * 10, "constraints": rule, "tol": 1e-12}
    while len(known) < BUDGETS[-1]:
        minimize(lambda x: outcome(x)[0], start, **options)
        start = rng.uniform(-5, 5, 10)


def shares(problem, search):
    """Of the targets that a feasible point has reached, at each budget."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        problem._best_parameter("print")
        least, values = problem(np.loadtxt("._bbob_problem_best_parameter.txt")), []

    def simulate(x):
        value, constraints = problem(x), problem.constraint(x)
        values.append(value - least if constraints.max() <= 0 else inf)
        return value, constraints

    search(simulate, problem.initial_solution, least + TARGETS[-1], problem.id_instance)
    return [np.mean(min(values[:budget]) <= TARGETS) for budget in BUDGETS]


def coco(first=11, count=5, with_rival=1):
    """The 54 functions of bbob-constrained in 10 variables, from their feasible starts."""
    import cocoex

    timing.print_heading("Simulations", *(f"{budget:,}" for budget in BUDGETS))
    for name, search in list({"adaptive": ours, "SLSQP": slsqp}.items())[: 1 + int(with_rival)]:
        means = []
        for instance in range(int(first), int(first) + int(count)):
            suite = cocoex.Suite("bbob-constrained", f"instances:{instance}", "dimensions:10")
            means.append(np.mean([shares(problem, search) for problem in suite], axis=0))
        errors = np.std(means, axis=0) / sqrt(max(len(means) - 1, 1))
        timing.print_row(name, *map("{:.3f} ± {:.3f}".format, np.mean(means, axis=0), errors))


if __name__ == "__main__":
    {"rules": rules, "measured": measured, "coco": coco}[sys.argv[1]](*sys.argv[2:])
