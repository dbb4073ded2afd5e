"""The online tracker, on plants whose optimum is known at every moment."""

import math

import numpy as np
import pytest
from drifting_bell import NOISE, SQUARE, bell, circling, noisy_bell, online, play, regret, two_hills

import driftswarm as ds


def test_it_follows_a_drift_and_reports_the_noise_and_the_speed():
    optimizer = online()
    assert optimizer.status.state == "starting"
    trials = play(optimizer, noisy_bell, 1571)
    assert regret(trials)[50:].mean() < 0.012
    assert optimizer.best.fun == pytest.approx(1.0, abs=0.02)
    np.testing.assert_allclose(optimizer.best.x, circling(1571), atol=0.25)
    state, noise, drift, dead_time = optimizer.status
    assert (state, noise, dead_time) == ("tracking", pytest.approx(0.01, rel=0.3), 0)
    np.testing.assert_allclose(drift, [-0.0015, 0.0], atol=0.001)


@pytest.mark.parametrize("x0", [(1.0, 0.0), None])
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-200, 0.0), (2.0**200, 0.0), (1.0, 1024.0)])
def test_scaling_or_shifting_the_values_changes_nothing(x0, scale, offset):
    ticks = 80 if offset else 600  # An offset costs digits, which a long run would show.
    plain = play(online(x0=x0), noisy_bell, ticks)
    other = play(online(x0=x0), lambda x, tick: scale * noisy_bell(x, tick) + offset, ticks)
    np.testing.assert_allclose(other, plain, atol=1e-5)


@pytest.mark.parametrize("x0", [(1.0, 0.0), None])
def test_the_variables_units_change_nothing(x0):
    scale, shift = np.array([1e-9, 1e5]), np.array([1e-8, -7e6])
    bounds = np.array(SQUARE) * scale[:, None] + shift[:, None]
    optimizer = online(bounds, x0 and x0 * scale + shift)
    other = play(optimizer, lambda x, tick: noisy_bell((x - shift) / scale, tick), 80)
    plain = play(online(x0=x0), noisy_bell, 80)
    np.testing.assert_allclose((other - shift) / scale, plain, atol=1e-5)


def test_a_level_that_swings_does_not_mislead_it():
    trials = play(online(), lambda x, tick: noisy_bell(x, tick) * (2 + math.sin(tick / 30)), 1500)
    assert regret(trials)[100:].mean() < 0.025


def test_it_follows_a_jump():
    trials = play(online(), lambda x, tick: noisy_bell(x + 1.2 * (tick >= 500), tick), 800)
    assert regret(trials + 1.2)[600:].mean() < 0.02


def test_a_quiet_sensor_does_not_leave_it_crawling_after_a_jump():
    plants = [ds.problems.plants.RFMatch(noise=0.05, rng=seed) for seed in range(10)]
    runs = [ds.run(plant, ds.Tracker(online=True), rng=plant.rng, audits=0) for plant in plants]
    assert np.mean([run.mean_trial_error for run in runs]) < 0.05 * 900


def test_its_first_approach_does_not_go_far_over_a_soft_cliff():
    def ramp(x):  # 0.82 at the start, and 0.93 at best.
        return (1 + 1.5 * (x[..., 0] - 0.6)) / (1 + np.exp((x[..., 0] - 0.6) / 0.008))

    def read(x, tick):
        return ramp(x) + 0.003 * NOISE[tick, 0]

    runs = [play(online([(0, 1)], [0.48], seed), read, 100) for seed in range(20)]
    assert np.median([ramp(trials).min() for trials in runs]) > 0.6


def test_it_follows_a_plant_that_is_played_elsewhere():
    optimizer = online(x0=(-4.0, -4.0), max_step=0.02)
    for tick in range(30):
        optimizer.tell(optimizer.ask(1), [noisy_bell(circling(0), tick)], at=[circling(0)])
    trials = play(optimizer, noisy_bell, 200)
    assert np.linalg.norm(trials[0] - circling(0)) <= 0.2
    assert regret(trials).mean() < 0.05


@pytest.mark.parametrize("max_step", [None, 0.05])
@pytest.mark.parametrize("explore", [None, True])
def test_with_x0_it_leaves_its_hill_only_if_told_to_explore(explore, max_step):
    for seed in range(3):
        optimizer = online(x0=[3.0, 3.1], rng=seed, explore=explore, max_step=max_step)
        trials = play(optimizer, lambda x, tick: two_hills(x, (1.0, 4.0)), 1500)
        assert trials[0].tolist() == [3.0, 3.1]
        assert np.linalg.norm(np.diff(trials, axis=0), axis=1).max() <= 10 * (max_step or 2)
        np.testing.assert_allclose(optimizer.best.x, -3.0 if explore else 3.0, atol=0.05)
        assert explore or abs(trials - 3.0).max() < 1.0


def test_exploring_it_moves_to_a_hill_that_has_overtaken_its_own():
    optimizer, states = online(x0=None), set()
    for heights, summit in [((5.0, 4.0), 3.0), ((3.0, 4.0), -3.0)]:
        for _ in range(1500):
            points = optimizer.ask(1)
            states.add(optimizer.status.state)
            optimizer.tell(points, [two_hills(points[0], heights)])
        np.testing.assert_allclose(optimizer.best.x, summit, atol=0.05)
    assert states >= {"starting", "tracking", "exploring"}


MIXED = {
    "volts": (0.0, 360.0),
    "gain": ds.Real(1e-3, 1e3, log=True),
    "threads": ds.Integer(1, 64),
    "fixed": (2.0, 2.0),
    "batch": ds.Choice([1, 2, 4, 8, 16]),
    "mode": ds.Choice(["a", "b", "c"]),
}
START = {"volts": 100.0, "gain": 1.0, "threads": 10, "fixed": 2.0, "batch": 2, "mode": "a"}


def mixed_plant(p, tick):
    misses = [(p["volts"] - 200) / 100, math.log10(p["gain"] / 5), (p["threads"] - 30) / 15]
    misses += [math.log2(p["batch"] / 8) / 2, {"a": 0.5, "b": 1.0, "c": 0.0}[p["mode"]]]
    return 0.01 * NOISE[tick, 0] - sum(miss**2 for miss in misses)


@pytest.mark.parametrize(
    ("limits", "explore"),
    [
        (None, False),
        (None, True),
        ({"volts": 3.0, "gain": 0.5, "threads": 2, "batch": 8}, False),
        ({"volts": 3.0, "gain": 20.0, "threads": 2, "batch": 8}, True),  # Or one visit takes all.
    ],
)
def test_integers_and_choices_are_tracked_within_each_variables_limit(limits, explore):
    optimizer, trials = online(MIXED, START, max_step=limits, explore=explore), []
    for start in range(0, 1500, 300):
        optimizer.notify_change()
        trials += play(optimizer, mixed_plant, 300, start=start)
    for name, limit in (limits or {}).items():
        assert limit / 2 <= abs(np.diff([trial[name] for trial in trials])).max() <= limit
    best = optimizer.best.x
    assert (best["batch"], best["mode"]) == (8, "c")
    assert mixed_plant(best, 0) > -0.08


def test_one_limit_for_all_counts_the_integers_too():
    optimizer = online([(0, 1), ds.Integer(0, 29), ds.Integer(0, 29)], [0, 0, 0], max_step=0.04)
    trials = play(optimizer, lambda x, tick: -np.sum((x / [1, 30, 30] - 0.7) ** 2), 800)
    assert np.linalg.norm(np.diff(trials / [1, 30, 30], axis=0), axis=1).max() <= 0.04
    np.testing.assert_allclose(optimizer.best.x, [0.7, 21, 21], atol=0.05)


def test_choices_alone_need_no_other_variable():
    optimizer = online({"mode": ds.Choice(["a", "b", "c"])}, {"mode": "a"})
    worth = {"a": 1.0, "b": 0.0, "c": 2.0}
    for noise in (0.0, 0.1):
        trials = play(optimizer, lambda p, t, s=noise: worth[p["mode"]] + s * NOISE[t, 0], 400)
        assert np.mean([trial["mode"] == "c" for trial in trials]) > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_step": [1.0]}, "1 limits for 6 variables"),
        ({"max_step": {"volt": 1.0}}, "did you mean 'volts'"),
        ({"max_step": {"volts": 0}}, "'volts' must be above 0"),
        ({"max_step": {"volts": "1"}}, "'volts' must be a finite number"),
        ({"max_step": {"threads": 0.5}}, "'threads' moves in steps of 1"),
        ({"max_step": {"batch": 4}}, "'batch' moves in steps of 8"),
        ({"max_step": 0.01}, "one step of variable 'threads'"),
        ({"max_step": 5}, "own units, give a list or dict"),
        ({"max_step": [1.0] * 6, "online": False}, "needs online=True"),
        ({"explore": False, "online": False}, "needs online=True"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ds.Optimizer(MIXED, ds.Tracker(**{"online": True} | options))


def test_too_many_variables_or_constraints_are_refused():
    with pytest.raises(ValueError, match="at most 300 variables"):
        online([(0, 1)] * 301, None)
    optimizer = online()
    with pytest.raises(ValueError, match="7"):
        optimizer.tell(optimizer.ask(1), [ds.Outcome(1.0, constraints=[-1.0] * 8)])


def test_the_automaton_stops_widening_when_only_the_level_falls():
    optimizer = online()
    play(optimizer, lambda x, tick: noisy_bell(x, 0) * (2 + math.sin(tick / 30)), 1500)
    assert optimizer._search.search.state.action_probabilities()["widen"] < 0.3


@pytest.mark.parametrize("x0", [START, None])
def test_a_saved_tracker_goes_on_exactly(x0, tmp_path):
    def measure(p, tick):
        return ds.Outcome(mixed_plant(p, tick), constraints=[p["volts"] - 190 + NOISE[tick, 1]])

    optimizer = online(MIXED, x0, max_step={"volts": 20, "gain": np.inf})
    play(optimizer, measure, 150)
    optimizer.save(tmp_path / "plant.ckpt")
    loaded = ds.Optimizer.load(tmp_path / "plant.ckpt")
    assert loaded.status == optimizer.status
    assert play(loaded, measure, 200, start=150) == play(optimizer, measure, 200, start=150)


def test_minimize_visits_the_points_that_asking_does():
    method, points = ds.Tracker(online=True), []
    ds.maximize(
        lambda x: points.append(x.copy()) or bell(x, 0), SQUARE, method=method, max_evals=300, rng=0
    )
    np.testing.assert_array_equal(points, play(online(x0=None), lambda x, tick: bell(x, 0), 300))


def test_it_returns_to_a_former_hill_though_its_own_shows_no_change():
    def height(tick):
        return 6.0 if tick // 150 % 2 else 2.0

    def measure(x, tick):
        return two_hills(x, (4.0, height(tick)))

    shares = []
    for seed in range(20):
        trials = play(online(x0=None, rng=seed), measure, 1800)
        shares += [trials[tick, 0] < 0 for tick in range(600, 1800) if height(tick) > 4.0]
    assert np.mean(shares) > 0.4
