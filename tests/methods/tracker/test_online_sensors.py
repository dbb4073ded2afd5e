"""The online tracker, with readings that are missing, false, coarse or late."""

import numpy as np
import pytest
from drifting_bell import NOISE, bell, circling, noisy_bell, online, play, regret

import driftswarm as ds
from driftswarm.problems.plants import PLANTS


def test_it_learns_a_sensors_lag():
    shown = [bell(np.array([1.0, 0.0]), 0)]

    def measure(x, tick):
        shown[0] = 0.7 * shown[0] + 0.3 * bell(x, tick)
        return shown[0] + 0.003 * NOISE[tick, 0]

    assert regret(play(online(), measure, 2000))[500:].mean() < 0.012


@pytest.mark.parametrize("length", [20, 200])
@pytest.mark.parametrize("fault", ["missing", "zero", "false", "frozen", "noise"])
def test_it_holds_its_place_through_an_outage(fault, length):
    optimizer = online()
    play(optimizer, noisy_bell, 300)
    place = optimizer.best.x
    stuck = {"missing": np.nan, "zero": 0.0, "false": 9999.0, "frozen": 0.99}
    during = play(optimizer, lambda x, t: stuck.get(fault, 0.002 * NOISE[t, 1]), length, start=300)
    assert optimizer.status.state == "holding" or (fault, length) == ("noise", 20)
    np.testing.assert_allclose(during.mean(axis=0), place, atol=0.12)
    after = play(optimizer, noisy_bell, 200, start=300 + length)
    assert regret(after, 300 + length)[100:].mean() < 0.02
    assert optimizer.status.state == "tracking"


def test_without_readings_it_is_lost_but_stays_unless_it_may_explore():
    for explore, least, most in [(False, 0.0, 1.0), (True, 8.0, 10.0)]:
        optimizer = online(explore=explore)
        trials = play(optimizer, lambda x, tick: noisy_bell(x, tick) if tick < 99 else np.nan, 600)
        assert optimizer.status.state == "lost"
        assert least < np.ptp(trials[400:, 0]) <= most


@pytest.mark.parametrize("x0", [(1.0, 0.0), None])
@pytest.mark.parametrize("false", [-9999.0, 9999.0, 1e300])
@pytest.mark.parametrize("when", [0, 1, 4, 5, 6, 9, 100])
def test_a_false_reading_at_any_tick_does_no_harm(when, false, x0):
    optimizer = online(x0=x0)
    play(optimizer, lambda x, tick: false if tick == when else noisy_bell(x, tick), 300)
    assert bell(optimizer.best.x, 300) > 0.96
    assert optimizer.best.fun == pytest.approx(1.0, abs=0.05)


@pytest.mark.parametrize("factor", [1e-3, 0.5, 1e3])
def test_a_rescaled_sensor_is_soon_believed(factor):
    trials = play(online(), lambda x, tick: noisy_bell(x, tick) * factor ** (tick > 300), 700)
    assert regret(trials)[400:].mean() < 0.02


def test_a_coarse_meter_is_not_taken_for_a_frozen_one():
    trials = play(online(), lambda x, tick: round(20 * bell(x, tick)) / 20, 2000)
    assert regret(trials)[100:].mean() < 0.025


@pytest.mark.parametrize("max_step", [None, 0.05])
def test_late_readings_are_used(max_step):
    trials = play(online(max_step=max_step), noisy_bell, 1500, late=10)
    assert regret(trials)[200:].mean() < 0.018


@pytest.mark.parametrize("late", [1, 3, 10])
def test_a_late_reading_of_x0_does_not_pull_the_next_step_back_there(late):
    for seed in range(5):
        trials = play(online(max_step=0.004, rng=seed), noisy_bell, 40, late)
        assert np.linalg.norm(np.diff(trials, axis=0), axis=1).max() <= 0.04


def test_outcomes_may_come_in_any_order_or_never():
    optimizer, rng = online(), np.random.default_rng(0)
    for tick in range(0, 1200, 4):
        points = rng.permutation(optimizer.ask(4))[:3]
        optimizer.tell(points, [noisy_bell(x, tick + k) for k, x in enumerate(points)])
    assert bell(optimizer.best.x, 1200) > 0.97


def test_it_recovers_when_a_cliff_has_passed_over_it_during_a_gap():
    gap = {"fault": "missing", "fault_start": 300, "fault_ticks": 200}
    for seed in range(200, 220):
        plant = PLANTS["engine"](ticks=700, rng=seed, **gap)
        run = ds.run(plant, ds.Tracker(online=True), rng=seed, audits=0, trace=True)
        assert run.trace[600:].mean() < 0.02 * plant.optima.mean()


def test_it_holds_if_a_sensor_shows_only_noise_after_a_gap():
    def measure(x, tick):
        return np.nan if 200 <= tick < 220 else bell(x, 0) * (tick < 200) + 0.01 * NOISE[tick, 0]

    ends = np.array([play(online(rng=seed), measure, 420)[400:].mean(0) for seed in range(5)])
    assert np.median(np.linalg.norm(ends - circling(0), axis=1)) < 0.3


@pytest.mark.parametrize("dim", [1, 2, 7, 40])
@pytest.mark.parametrize("seed", range(3))
def test_whatever_it_reads_its_trials_are_finite_inside_the_box_and_within_max_step(dim, seed):
    rng = np.random.default_rng(seed)
    junk = [np.nan, np.inf, 0.0, 1e-320, -1e308, 1e308, 1.0]
    kinds = [np.sum, lambda x: rng.choice(junk), lambda x: rng.normal() * 10.0 ** rng.integers(300)]
    picks = rng.integers(3, size=(20, 2))

    def measure(x, tick):
        value, limit = (kinds[k](x) for k in picks[tick // 40])
        return ds.Outcome(value, constraints=[limit]) if seed else value

    trials = play(online([(-0.1, 0.7)] * dim, None, seed, max_step=0.1), measure, 800, late=seed)
    assert np.all((trials >= -0.1) & (trials <= 0.7))
    assert np.linalg.norm(np.diff(trials, axis=0), axis=1).max() <= 0.08
