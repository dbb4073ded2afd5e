"""The online tracker, on problems whose optimum is known at every moment."""

import numpy as np
import pytest

import driftswarm as ds

SQUARE = [(-5.0, 5.0)] * 2


def play(optimizer, measure, ticks):
    """One trial a tick. Returns the trials."""
    trials = []
    for tick in range(ticks):
        points = optimizer.ask(1)
        optimizer.tell(points, [measure(points[0], tick)])
        trials.append(points[0])
    return np.array(trials)


def two_hills(x, heights):
    return max(heights[0] - np.linalg.norm(x - 3.0), heights[1] - np.linalg.norm(x + 3.0))


def circling(tick):
    return 3.0 * np.array([np.cos(tick / 1000), np.sin(tick / 1000)])


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-40, 0.0), (2.0**40, 0.0), (1.0, 1024.0)])
def test_scaling_or_shifting_the_values_changes_nothing(scale, offset):
    ticks = 80 if offset else 2000  # An offset costs digits, which a long run would show.

    def trials(scale, offset):
        def measure(x, tick):
            return scale * two_hills(x, (2.0, 1.0) if tick < 40 else (1.0, 2.0)) + offset

        optimizer = ds.Optimizer(SQUARE, ds.Tracker(online=True), maximize=True, rng=0)
        return play(optimizer, measure, ticks)

    np.testing.assert_allclose(trials(scale, offset), trials(1.0, 0.0), atol=1e-5)


def test_it_follows_a_steady_drift_and_reports_a_recent_value():
    def measure(x, tick):
        return np.linalg.norm(x - circling(tick)) + tick / 1000  # Old values look better.

    optimizer = ds.Optimizer(SQUARE, ds.Tracker(online=True), rng=0)
    play(optimizer, measure, 5000)
    assert np.linalg.norm(optimizer.best.x - circling(5000)) < 0.3
    assert optimizer.best.fun == pytest.approx(measure(optimizer.best.x, 5000), abs=0.3)


def test_online_trials_are_good_on_average():
    def regret(online):
        optimizer = ds.Optimizer(SQUARE, ds.Tracker(online=online), rng=0)
        trials = play(optimizer, lambda x, tick: np.linalg.norm(x - circling(tick)), 3000)
        return np.linalg.norm(trials - circling(np.arange(3000)).T, axis=1).mean()

    assert regret(online=True) < min(0.4, 0.5 * regret(online=False))


def test_it_starts_at_x0_and_keeps_to_max_step_on_its_way_to_the_other_hill():
    method, arrivals = ds.Tracker(online=True, max_step=0.05), 0
    for seed in range(8):
        optimizer = ds.Optimizer(SQUARE, method, maximize=True, x0=[3.0, 3.1], rng=seed)
        trials = play(optimizer, lambda x, tick: two_hills(x, (1.0, 4.0)), 3000)
        assert trials[0].tolist() == [3.0, 3.1]
        assert np.linalg.norm(np.diff(trials, axis=0), axis=1).max() <= 0.5
        arrivals += np.allclose(optimizer.best.x, -3.0, atol=0.2)
    assert arrivals >= 6  # Online, exploring is rationed.
