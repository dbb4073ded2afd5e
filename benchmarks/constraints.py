"""Constraints, as cheap rules (`constraints=`) and as measured in an `Outcome`.

    python benchmarks/constraints.py rules [METHOD] [EVALUATIONS] [FIRST SEED] [SEEDS]
    python benchmarks/constraints.py measured [FIRST SEED] [SEEDS]
    python benchmarks/constraints.py coco [FIRST INSTANCE] [INSTANCES] [RIVAL: 0 or 1]

The g problems are those of the CEC 2006 competition. Each problem gives its bounds, its cost,
its inequalities (at most 0), its equalities (0) and its best known value.
"""

import contextlib
import statistics
import sys
import tempfile
import time
from math import exp, inf, pi, prod, sin, sqrt

import numpy as np
import timing
from scipy.optimize import NonlinearConstraint, minimize

import driftswarm as ds


def vessel_cost(shell, head, r, length):
    shell, head = shell / 16, head / 16
    walls = 0.6224 * shell * r * length + 1.7781 * head * r**2
    return walls + 3.1661 * shell**2 * length + 19.84 * shell**2 * r


def vessel_limits(shell, head, r, length):
    volume = pi * r**2 * length + 4 / 3 * pi * r**3
    return [0.0193 * r - shell / 16, 0.00954 * r - head / 16, 1296000 - volume]


def beam_limits(h, weld, t, b):
    load, span, young, shear = 6000, 14, 30e6, 12e6
    direct, squared = load / (sqrt(2) * h * weld), ((h + t) / 2) ** 2
    radius, inertia = sqrt(weld**2 / 4 + squared), 2 * sqrt(2) * h * weld * (weld**2 / 12 + squared)
    twist = load * (span + weld / 2) * radius / inertia
    buckling = 4.013 * young * t * b**3 / 6 / span**2 * (1 - t / 2 / span * sqrt(young / 4 / shear))
    return [
        sqrt(direct**2 + direct * twist * weld / radius + twist**2) - 13600,
        6 * load * span / (b * t**2) - 30000,
        h - b,
        0.125 - h,
        4 * load * span**3 / (young * t**3 * b) - 0.25,
        load - buckling,
    ]


def spring_limits(d, coil, turns):
    return [
        1 - coil**3 * turns / (71785 * d**4),
        (4 * coil**2 - d * coil) / (12566 * (coil * d**3 - d**4)) + 1 / (5108 * d**2) - 1,
        1 - 140.45 * d / (coil**2 * turns),
        (d + coil) / 1.5 - 1,
    ]


def reducer_cost(b, m, z, l1, l2, d1, d2):
    gears = 0.7854 * b * m**2 * (3.3333 * z**2 + 14.9334 * z - 43.0934) - 1.508 * b * (
        d1**2 + d2**2
    )
    return gears + 7.4777 * (d1**3 + d2**3) + 0.7854 * (l1 * d1**2 + l2 * d2**2)


def reducer_limits(b, m, z, l1, l2, d1, d2):
    ratios = [
        27 / (b * m**2 * z),
        397.5 / (b * m**2 * z**2),
        1.93 * l1**3 / (m * z * d1**4),
        1.93 * l2**3 / (m * z * d2**4),
        sqrt((745 * l1 / (m * z)) ** 2 + 16.9e6) / (110 * d1**3),
        sqrt((745 * l2 / (m * z)) ** 2 + 157.5e6) / (85 * d2**3),
        m * z / 40,
        5 * m / b,
        b / (12 * m),
        (1.5 * d1 + 1.9) / l1,
        (1.1 * d2 + 1.9) / l2,
    ]
    return [ratio - 1 for ratio in ratios]


def g01_limits(a, b, c, d, e, f, g, h, i, j, k, m, n):
    sums = [2 * (a + b) + j + k - 10, 2 * (a + c) + j + m - 10, 2 * (b + c) + k + m - 10]
    caps = [j - 8 * a, k - 8 * b, m - 8 * c]
    return [*sums, *caps, j - 2 * d - e, k - 2 * f - g, m - 2 * h - i]


def g05_balances(a, b, c, d):
    return [
        1000 * (sin(-c - 0.25) + sin(-d - 0.25)) + 894.8 - a,
        1000 * (sin(c - 0.25) + sin(c - d - 0.25)) + 894.8 - b,
        1000 * (sin(d - 0.25) + sin(d - c - 0.25)) + 1294.8,
    ]


def g10_limits(a, b, c, d, e, f, g, h):
    return [
        0.0025 * (d + f) - 1,
        0.0025 * (e + g - d) - 1,
        0.01 * (h - e) - 1,
        833.33252 * d + 100 * a - a * f - 83333.333,
        1250 * (e - d) + b * (d - g),
        1250000 + c * (e - h) - 2500 * e,
    ]


PROBLEMS = {
    "pressure vessel": (
        [ds.Integer(1, 99)] * 2 + [(10, 200)] * 2, vessel_cost, vessel_limits, None, 6059.714335,
    ),
    "welded beam": (
        [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)],
        lambda h, weld, t, b: 1.10471 * h**2 * weld + 0.04811 * t * b * (14 + weld),
        beam_limits, None, 1.7248523086,
    ),
    "spring": (
        [(0.05, 2), (0.25, 1.3), (2, 15)],
        lambda d, coil, turns: (turns + 2) * coil * d**2,
        spring_limits, None, 0.0126652328,
    ),
    "speed reducer": (
        [(2.6, 3.6), (0.7, 0.8), ds.Integer(17, 28), (7.3, 8.3), (7.3, 8.3), (2.9, 3.9), (5, 5.5)],
        reducer_cost, reducer_limits, None, 2994.471066,
    ),
    "g01": (
        [(0, 1)] * 9 + [(0, 100)] * 3 + [(0, 1)],
        lambda *x: 5 * sum(v - v * v for v in x[:4]) - sum(x[4:]),
        g01_limits, None, -15,
    ),
    "g03": (
        [(0, 1)] * 10,
        lambda *x: -(10**5) * prod(x),
        None, lambda *x: sum(v * v for v in x) - 1, -1,
    ),
    "g05": (
        [(0, 1200)] * 2 + [(-0.55, 0.55)] * 2,
        lambda a, b, c, d: 3 * a + 1e-6 * a**3 + 2 * b + 2e-6 / 3 * b**3,
        lambda a, b, c, d: [c - d - 0.55, d - c - 0.55], g05_balances, 5126.49811,
    ),
    "g06": (
        [(13, 100), (0, 100)],
        lambda a, b: (a - 10) ** 3 + (b - 20) ** 3,
        lambda a, b: [100 - (a - 5) ** 2 - (b - 5) ** 2, (a - 6) ** 2 + (b - 5) ** 2 - 82.81],
        None, -6961.813876,
    ),
    "g10": (
        [(100, 10000)] + [(1000, 10000)] * 2 + [(10, 1000)] * 5,
        lambda *x: sum(x[:3]),
        g10_limits, None, 7049.248021,
    ),
    "g13": (
        [(-2.3, 2.3)] * 2 + [(-3.2, 3.2)] * 3,
        lambda *x: exp(prod(x)),
        None,
        lambda a, b, c, d, e: [a * a + b * b + c * c + d * d + e * e - 10, b * c - 5 * d * e,
                               a**3 + b**3 + 1],
        0.0539498478,
    ),
}  # fmt: skip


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
