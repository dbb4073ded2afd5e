"""FTMPSO's finder, trackers and response."""

import itertools

import numpy as np
import pytest
from stepping import PROBE, Bench, cost, started_state, tell

import driftswarm as ds


def test_the_finders_best_five_become_a_tracker_after_its_third_step():
    bench = Bench(ds.FTMPSO(convergence_radius=2))
    particles = bench.state.particles
    assert bench.until("learn_trackers").count(("avoid_trackers", 10)) == 3
    assert bench.state.swarms.starts[:3].tolist() == [0, 5, 15]
    assert bench.state.exclusion_radius == 0.5

    again = Bench(ds.FTMPSO(convergence_radius=0))  # The same finder, which never converges.
    for _ in range(3):
        again.until("avoid_trackers")
        again.step()
    np.testing.assert_array_equal(
        particles.best_values[:5], np.sort(again.state.particles.best_values[:10])[:5]
    )


def test_the_slow_sleep_but_the_best_which_tries_a_shrinking_cube():
    bench, slept = Bench("ftmpso"), 0
    state, swarms = bench.state, bench.state.swarms
    for _ in range(150):
        bench.until("learn_trial")
        trackers, width = swarms.count - 1, state.cloud_width
        best = np.argmin(swarms.best_values[:trackers])
        speeds = abs(state.particles.velocities[: 5 * trackers]).reshape(trackers, -1).max(axis=1)
        asleep = (speeds < 0.004) & (np.arange(trackers) != best)
        np.testing.assert_array_equal(swarms.asleep[:trackers], asleep)
        slept, gaps = slept + asleep.sum(), []
        while bench.phase != PROBE:
            gaps.append(abs(bench.rows() - swarms.bests[best]).max())
            bench.step()
        assert len(gaps) == 20
        assert 0.7 * width < max(gaps) <= width + 1e-15
        assert 0.8 * width <= state.cloud_width <= width
    assert slept > 0


def test_only_the_first_close_pair_of_trackers_loses_its_worse():
    rng = np.random.default_rng(0)
    swarms = started_state(ds.FTMPSO(finder_size=1, tracker_size=1), 2).swarms
    swarms.count, held = 0, []
    for point, value in zip(rng.random((60, 2)), rng.random(60), strict=True):
        swarms.set_best(swarms.add(1), point, value)
        held.append((point, value))
    for radius in np.linspace(0.02, 0.2, 60) * rng.uniform(0.9, 1.1, 60):
        pairs = itertools.combinations(range(len(held) - 1), 2)
        close = [(a, b) for a, b in pairs if np.linalg.norm(held[a][0] - held[b][0]) < radius]
        if close:
            del held[max(close[0], key=lambda s: held[s][1])]
        assert swarms.exclude_one(radius) == bool(close)
        assert swarms.best_values[: swarms.count].tolist() == [value for _, value in held]
    assert len(held) < 35


def test_the_shift_is_the_mean_of_all_that_the_trackers_have_seen():
    bench = Bench("ftmpso", informed=True)
    state, swarms = bench.state, bench.state.swarms
    assert cost(bench.run(2000), "learn_trial") > 0
    bench.until("learn_trial")
    trackers = swarms.count - 1
    for move, shift in [(0.0, 0.01), (0.02, 0.02), (0.06, 0.04)]:
        swarms.bests[:trackers, 0] += move
        bests, memories = swarms.bests[:trackers].copy(), state.particles.bests.copy()
        state.react()
        assert (state.shift, state.cloud_width) == pytest.approx((shift, 0.2 * shift))
        gaps = abs(bench.rows()[:-10].reshape(trackers, 5, 3) - bests[:, None])
        assert gaps[:, 0].max() == 0
        assert 0.4 * shift < gaps.max() <= 0.5 * shift
        np.testing.assert_array_equal(bench.rows()[-10:], memories[5 * trackers :][:10])
        tell(state, np.arange(5 * trackers + 10))
