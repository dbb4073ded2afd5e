"""The static functions against plain NumPy, and what all problems share."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.problems import PROBLEMS, MovingPeaks, Sphere, make_problem


def penalty(x, free):
    return 100 * np.sum(np.maximum(abs(x) - free, 0) ** 4)


def p8(x):
    y = 1 + (x + 1) / 4
    chain = np.sum((y[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * y[1:]) ** 2))
    ends = 10 * np.sin(np.pi * y[0]) ** 2 + (y[-1] - 1) ** 2
    return np.pi / len(x) * (chain + ends) + penalty(x, 10)


def p16(x):
    chain = np.sum((x[:-1] - 1) ** 2 * (1 + np.sin(3 * np.pi * x[1:]) ** 2))
    ends = np.sin(3 * np.pi * x[0]) ** 2 + (x[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * x[-1]) ** 2)
    return 0.1 * (chain + ends) + penalty(x, 5)


def ackley(x):
    funnel, ripple = np.exp(-0.2 * np.sqrt(np.mean(x**2))), np.exp(np.mean(np.cos(2 * np.pi * x)))
    return 20 + np.e - 20 * funnel - ripple


REFERENCES = {
    "sphere": lambda x: np.sum(x**2),
    "schwefel-1.2": lambda x: np.sum(np.cumsum(x) ** 2),
    "schwefel-2.21": lambda x: np.max(abs(x)),
    "rosenbrock": lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2),
    "ackley": ackley,
    "griewank": lambda x: x @ x / 4000 - np.prod(np.cos(x / np.sqrt(np.arange(len(x)) + 1))) + 1,
    "penalized-p8": p8,
    "penalized-p16": p16,
    "rastrigin": lambda x: np.sum(x**2 - 10 * np.cos(2 * np.pi * x) + 10),
}


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("dim", [2, 8, 9, 17, 150])
def test_static_functions(name, dim):
    plain, moved = (make_problem(name, dim=dim, moved=moved, rng=dim) for moved in (False, True))
    low, high = plain.bounds[0]
    for scale in (1.0, 0.02):
        for x in np.random.default_rng(0).uniform(low, high, (10, dim)) * scale:
            assert plain(x) == pytest.approx(REFERENCES[name](x), rel=1e-12, abs=1e-13)
            assert moved(x - plain.solution + moved.solution) == pytest.approx(plain(x), rel=1e-9)
    assert plain(plain.solution) < 1e-25
    assert moved(moved.solution) < 1e-20
    assert np.all((abs(moved.solution) < high) & (moved.solution != plain.solution))


@pytest.mark.parametrize("name", [name for name in PROBLEMS if not PROBLEMS[name].live])
def test_a_problem_serves_many_runs_and_other_processes(name):
    problem = make_problem(name, dim=3)
    copies = (problem, problem, pickle.loads(pickle.dumps(problem)))
    first, *others = (ds.run(each, "pso", max_evals=500, rng=0) for each in copies)
    assert others == [first, first]
    assert problem.nfev == 0
    assert problem(first.x) == first.fun


def stairs(x, environment):
    return x[0] + environment


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda problem: pickle.loads(pickle.dumps(problem))]
)
@pytest.mark.parametrize(
    "problem",
    [
        MovingPeaks(dim=2, change_every=10, correlation=0.5, irregularity=0.3, rng=0),
        MovingPeaks(dim=2, change_every=10, noise=1.0, drift=True, rng=0),
        ds.problems.GMPB(dim=2, change_every=10, rng=0),
        ds.problems.FreePeaks(dim=2, change_every=10, rng=0),
        ds.problems.GDBG(dim=2, change_every=10, rng=0),
        ds.problems.Function(stairs, [(0, 1)] * 2, change_every=10),
        Sphere(2, moved=True),
    ],
)
def test_a_copy_keeps_its_place_and_scores_and_goes_its_own_way(problem, duplicate):
    def played(problem, points):
        values = [problem(x) for x in points]
        scores = problem.offline_error, problem.best_error_before_change, problem.mean_trial_error
        return values, scores, problem.nfev, problem.environment, problem.trace.tolist()

    problem, points = problem.fresh(trace=60), np.random.default_rng(0).random((60, 2))
    played(problem, points[:25])
    twin = duplicate(problem)
    assert played(twin, points[25:]) == played(problem, points[25:])
    assert problem.nfev == 60


def test_threads_that_call_one_problem_get_their_own_values_and_all_count():
    problem, interval = Sphere(2), sys.getswitchinterval()

    def values(k):
        return {call([k, 0]) for call in [problem, problem.peek] * 2000}

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(values, range(4))) == [{0}, {1}, {4}, {9}]
    finally:
        sys.setswitchinterval(interval)
    assert problem.nfev == 8000


def test_calls_from_other_threads_wait_while_the_landscape_is_lent():
    problem = Sphere(2)
    with ThreadPoolExecutor(1) as thread:
        with problem.exclusive() as landscape:
            assert (problem([1, 0]), landscape.evaluations) == (1, 1)
            waiting = thread.submit(problem, [3, 4])
            with pytest.raises(TimeoutError):
                waiting.result(0.05)
        assert waiting.result() == 25


def test_calling_a_problem_leaves_the_point_alone():
    problem, x = make_problem("penalized-p8", dim=2, moved=True), np.ones(2)
    problem(x)
    assert x.tolist() == [1, 1]


def test_a_moved_optimum_is_not_where_an_optimiser_with_the_same_seed_starts():
    problem = Sphere(20, moved=True, rng=0)
    guess = np.random.default_rng(0).uniform(-1, 1, 20)
    assert abs(np.corrcoef(guess, problem.solution)[0, 1]) < 0.9


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Sphere(0), "dim must be at least 1"),
        (lambda: Sphere(2.5), "dim must be a whole number"),
        (lambda: Sphere(10**9), "dim must be at most"),
        (lambda: Sphere(3)([1, 2]), r"shape \(3,\), not \(2,\)"),
        (lambda: Sphere(3)(1.0), r"shape \(3,\)"),
        (lambda: Sphere(3, rng=-1), "rng must be at least 0"),
        (lambda: MovingPeaks(peak=3), "did you mean 'peaks'"),
        (lambda: MovingPeaks(shape="cones"), "did you mean 'cone'"),
        (lambda: MovingPeaks(heights=(70, 30)), "heights must run from low to high"),
        (lambda: MovingPeaks(shift=float("nan")), "shift must be a finite number"),
        (lambda: MovingPeaks(peaks=100_000, dim=10_000), "past the limit"),
        (lambda: make_problem("gdbg", widths=(1, 2)), "unknown GDBG parameter 'widths'"),
        (lambda: make_problem("free-peaks", heights=(-1, 2)), "heights must be at least 0"),
        (lambda: make_problem("gmpb", instance="F13"), "unknown GMPB instance"),
        (lambda: make_problem("rosenbrok"), "did you mean 'rosenbrock'"),
        (lambda: ds.run(Sphere(2), "dpsloa"), "did you mean 'dpsola'"),
        (lambda: ds.run(Sphere(2), "pso", max_evals=0), "max_evals must be at least 1"),
        (lambda: ds.run(sum, "pso"), "see minimize"),
        (lambda: ds.run(Sphere(100_000), ds.PSO(particles=10**6)), "past the limit"),
        (lambda: ds.PSO(particles=True), "particles must be a whole number"),
        (lambda: ds.LADABPSO(p_min=0.9), "p_min"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
