"""The offline tracker with many points out at once, on a simulated clock."""

import heapq

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.problems import MovingPeaks

CUBE = [(-5.0, 5.0)] * 3


def cone(x):
    return float(np.linalg.norm(x - 1.0))


def work(optimizer, measure, ticks, workers, sigma=1.0, loss=0.0, after_each=lambda: None):
    """Each worker asks when it falls free. Returns the points, and how many repeated one out."""
    rng, running, asked, repeats, now = np.random.default_rng(0), [], [], 0, 0.0
    for _ in range(ticks):
        while len(running) < workers:
            (x,) = optimizer.ask(1).tolist()
            repeats += any(x == other for *_, other in running)
            heapq.heappush(running, (now + rng.lognormal(0.0, sigma), len(asked), x))
            asked.append(x)
        now, _, x = heapq.heappop(running)
        value = measure(np.array(x))
        if rng.random() >= loss:
            optimizer.tell([x], [value])
        after_each()
    return np.array(asked), repeats


@pytest.mark.parametrize("noise", [0.0, 0.01])
@pytest.mark.parametrize(("workers", "sigma"), [(2, 1.0), (16, 0.0), (16, 1.0), (64, 1.0)])
def test_workers_get_new_points_and_find_the_optimum(workers, sigma, noise):
    optimizer, rng = ds.Optimizer(CUBE, rng=0), np.random.default_rng(1)
    _, repeats = work(optimizer, lambda x: cone(x) + noise * rng.normal(), 3000, workers, sigma)
    assert repeats < 0.02 * 3000
    assert cone(optimizer.best.x) < 0.01 + 10 * noise


@pytest.mark.parametrize("informed", [False, True])
@pytest.mark.parametrize("sigma", [0.0, 1.0])
def test_sixteen_in_flight_regain_a_peak_within_a_few_round_trips(sigma, informed):
    problem = MovingPeaks(peaks=1, change_every=1000, environments=20, rng=0).fresh(20_000)
    optimizer = ds.Optimizer(problem.bounds, maximize=True, informed=informed, rng=0)

    def announce():
        if informed and problem.nfev % 1000 == 0:
            optimizer.notify_change()

    work(optimizer, problem, 20_000, 16, sigma, after_each=announce)
    errors = np.median(problem.trace.reshape(20, 1000)[10:], axis=0)
    # The peak moves by 1 and is at most 12 steep. A random point is about 300 below it.
    assert errors[4] < 12.0  # A good point was among those out when it moved.
    assert errors[96] < 0.5


@pytest.mark.parametrize("workers", [1, 16])
def test_lost_points_are_not_waited_for(workers):
    optimizer = ds.Optimizer(CUBE, rng=0)
    work(optimizer, cone, 3000, workers, loss=0.3)
    assert optimizer.best.fun < 0.01


def test_points_that_never_come_back_count_as_failed():
    optimizer = ds.Optimizer(CUBE, rng=0)
    for _ in range(3000):
        points = optimizer.ask(1)
        if points[0, 0] < 0.9:  # The optimum is just beyond.
            optimizer.tell(points, [cone(points[0])])
    assert optimizer.best.fun < 0.15


def test_more_points_than_it_has_jobs_for_are_new_and_count_in_any_order():
    optimizer, rng = ds.Optimizer(CUBE, rng=0), np.random.default_rng(0)
    for _ in range(12):
        points = rng.permutation(optimizer.ask(3000))
        assert len(np.unique(points, axis=0)) > 0.95 * 3000
        optimizer.tell(points, np.linalg.norm(points - 1.0, axis=1))
    assert optimizer.best.fun == cone(optimizer.best.x) < 0.1


@pytest.mark.parametrize("workers", [1, 8])
def test_max_step_holds_across_changes_and_with_points_out(workers):
    optimizer = ds.Optimizer(CUBE, ds.Tracker(max_step=0.05), x0=[4.0, -4.0, 0.0], rng=0)
    rng = np.random.default_rng(0)

    def announce():
        if rng.random() < 0.01:
            optimizer.notify_change()

    asked, _ = work(optimizer, cone, 4000, workers, loss=0.02, after_each=announce)
    assert np.linalg.norm(np.diff(asked, axis=0), axis=1).max() <= 0.5
    assert np.linalg.norm(asked - 1.0, axis=1).min() < 0.01
