"""The online tracker, when readings are of earlier trials than it is told."""

import collections

import numpy as np
import pytest
from drifting_bell import NOISE, bell, noisy_bell, online, play, regret

import driftswarm as ds
from driftswarm.problems.plants import PLANTS
from driftswarm.scoring import StagedRun


def delayed(measure, delay):
    """Before the run, the plant stood at its first setting."""
    settings = collections.deque(maxlen=delay + 1)

    def read(x, tick):
        settings.append(x)
        return measure(settings[0], tick)

    return read


def played(name, seed, **settings):
    """The share of the optimum that each trial lost, and the tracker's state."""
    plant = PLANTS[name](rng=seed, **settings)
    run = StagedRun(plant, ds.Tracker(online=True), rng=seed, audits=0, trace=True)
    run.play()
    return run.result().trace / abs(plant.optima).mean(), run.search.state


@pytest.mark.parametrize(("delay", "late"), [(1, 0), (2, 0), (7, 0), (20, 0), (3, 4)])
def test_it_finds_a_dead_time_and_tracks_through_it(delay, late):
    for seed in range(3):
        optimizer = online(rng=seed, max_step=0.05)
        trials = play(optimizer, delayed(noisy_bell, delay), 600, late)
        assert optimizer.status.dead_time == delay
        assert regret(trials)[300:].mean() < 0.02
        assert np.linalg.norm(np.diff(trials, axis=0), axis=1).max() <= 0.5


def test_trials_that_are_never_told_count_towards_it():
    optimizer, read = online(), delayed(noisy_bell, 4)
    for tick in range(600):
        points = optimizer.ask(1)
        reading = read(points[0], tick)
        if NOISE[tick, 1] < 1.2:
            optimizer.tell(points, [reading])
    assert optimizer.status.dead_time == 4
    assert bell(optimizer.best.x, 600) > 0.98


def test_a_delay_that_at_tells_of_is_not_counted_again():
    optimizer, read = online(), delayed(lambda x, tick: x, 2)
    for tick in range(400):
        points = optimizer.ask(1)
        actual = read(points[0], tick)
        optimizer.tell(points, [noisy_bell(actual, tick)], at=[actual])
    assert optimizer.status.dead_time == 0
    assert bell(optimizer.best.x, 400) > 0.98


@pytest.mark.parametrize(("before", "after"), [(0, 1), (3, 0), (2, 6)])
def test_a_dead_time_may_change(before, after):
    optimizer = online()
    play(optimizer, delayed(noisy_bell, before), 400)
    trials = play(optimizer, delayed(noisy_bell, after), 500, start=400)
    assert optimizer.status.dead_time == after
    assert regret(trials, 400)[300:].mean() < 0.02


@pytest.mark.parametrize("delays", [(3, 0), (0, 3), (1, 5)])
def test_a_constraint_has_a_dead_time_of_its_own(delays):
    value = delayed(noisy_bell, delays[0])
    limit = delayed(lambda x, tick: x[0] - 1.2 + 0.01 * NOISE[tick, 1], delays[1])

    def measure(x, tick):
        return ds.Outcome(value(x, 0) + 0.01 * NOISE[tick, 0], constraints=[limit(x, tick)])

    trials = play(online(x0=(0.3, 0.4)), measure, 500)[200:]
    assert np.mean(trials[:, 0] > 1.2) < 0.05
    np.testing.assert_allclose(trials.mean(axis=0), [1.2, 0.0], atol=0.15)


@pytest.mark.parametrize("name", ["laser-cavity", "solar-string", "chiller", "beamline"])
def test_blind_steps_do_not_lose_the_peak(name):
    for seed in range(12):
        lost, state = played(name, seed, delay=1 + seed, ticks=700)
        assert state.history.delay() == 1 + seed
        assert lost[500:].mean() < 0.1


@pytest.mark.parametrize("name", ["wind-turbine", "photon-source", "engine", "chiller", "antenna"])
def test_it_finds_no_dead_time_where_there_is_none(name):
    for seed in range(10):
        run = StagedRun(PLANTS[name](rng=seed), ds.Tracker(online=True), rng=seed, audits=0)
        for tick in range(10, run.budget, 10):
            run.play(tick)
            assert run.search.state.history.delay() == 0


@pytest.mark.parametrize("delay", [0, 2])
@pytest.mark.parametrize("start", [0, 2, 15, 300])
@pytest.mark.parametrize(("fault", "ticks", "value"), [("stuck", 1, -9999), ("rescaled", 999, 1e3)])
def test_a_false_reading_or_a_new_scale_does_not_mislead_it(fault, ticks, value, start, delay):
    settings = {"fault": fault, "fault_start": start, "fault_ticks": ticks, "fault_value": value}
    misled = 0
    for seed in range(4):
        lost, state = played("beamline", seed, ticks=600, delay=delay, **settings)
        assert state.history.delay() == delay
        misled += lost[400:].mean() >= 0.05
    # A new scale among the first readings, with dead time too, misleads about one run in 15.
    assert misled <= ((fault, start, delay) == ("rescaled", 2, 2))


def test_it_finds_a_long_lag_that_hides_the_dither():
    """A time constant of 8 ticks keeps exp(-1/8) = 0.88 of the last reading."""
    lags = [played("chiller", seed, lag=8.0)[1].steering.model.lag for seed in range(40)]
    assert sum(abs(lag.share() - 0.88) > 0.08 for lag in lags) <= 4  # It misses about 1 in 30.


def test_a_saved_tracker_keeps_the_trials_that_have_yet_to_show(tmp_path):
    optimizer = online()
    play(optimizer, delayed(noisy_bell, 5), 200)
    optimizer.save(tmp_path / "plant.ckpt")
    loaded = ds.Optimizer.load(tmp_path / "plant.ckpt")
    assert loaded.status.dead_time == 5
    ends = [play(each, delayed(noisy_bell, 5), 50, start=200) for each in (loaded, optimizer)]
    np.testing.assert_array_equal(*ends)
