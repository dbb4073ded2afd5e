"""The online tracker, on plants whose optimum is known at every moment."""

import collections
import math

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint

import driftswarm as ds
from driftswarm.problems.plants import PLANTS

SQUARE = [(-5.0, 5.0)] * 2
NOISE = np.random.default_rng(0).normal(size=(6000, 3))


def online(bounds=SQUARE, x0=(1.0, 0.0), rng=0, **options):
    return ds.Optimizer(bounds, ds.Tracker(online=True, **options), maximize=True, x0=x0, rng=rng)


def play(optimizer, measure, ticks, late=0, start=0):
    """One trial a tick. Returns the trials."""
    trials, waiting = [], collections.deque()
    for tick in range(start, start + ticks):
        points = optimizer.ask(1)
        waiting.append((points, [measure(points[0], tick)]))
        if len(waiting) > late:
            optimizer.tell(*waiting.popleft())
        trials.append(points[0])
    return trials if isinstance(trials[0], dict) else np.array(trials)


def circling(tick):
    return 1.5 * np.array([np.cos(tick / 1000), np.sin(tick / 1000)]).T


def bell(x, tick):
    return np.exp(-0.5 * ((x - circling(tick)) ** 2).sum(axis=-1))


def noisy_bell(x, tick):
    return bell(x, tick) + 0.01 * NOISE[tick, 0]


def regret(trials, start=0):
    return 1.0 - bell(trials, start + np.arange(len(trials)))


def two_hills(x, heights):
    return max(heights[0] - np.linalg.norm(x - 3.0), heights[1] - np.linalg.norm(x + 3.0))


def test_it_follows_a_drift_and_reports_the_noise_and_the_speed():
    optimizer = online()
    assert optimizer.status.state == "starting"
    trials = play(optimizer, noisy_bell, 1571)
    assert regret(trials)[50:].mean() < 0.012
    assert optimizer.best.fun == pytest.approx(1.0, abs=0.02)
    np.testing.assert_allclose(optimizer.best.x, circling(1571), atol=0.25)
    state, noise, drift = optimizer.status
    assert (state, noise) == ("tracking", pytest.approx(0.01, rel=0.3))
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


def test_it_learns_a_sensors_lag():
    shown = [bell(np.array([1.0, 0.0]), 0)]

    def measure(x, tick):
        shown[0] = 0.7 * shown[0] + 0.3 * bell(x, tick)
        return shown[0] + 0.003 * NOISE[tick, 0]

    assert regret(play(online(), measure, 2000))[500:].mean() < 0.012


def test_it_follows_a_jump():
    trials = play(online(), lambda x, tick: noisy_bell(x + 1.2 * (tick >= 500), tick), 800)
    assert regret(trials + 1.2)[600:].mean() < 0.02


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


@pytest.mark.parametrize("explore", [False, True])
@pytest.mark.parametrize("limits", [None, {"volts": 3.0, "gain": 0.5, "threads": 2, "batch": 8}])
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


def ramp(x, tick):
    """It rises along x[0], up to an edge that drifts. The best value there is 0."""
    over = x[0] + 0.5 * x[1] - 2.0 - tick / 2000
    return over - 0.2 * (x[1] - 1.0) ** 2 + 0.01 * NOISE[tick, 0], over


@pytest.mark.parametrize("kind", ["measured", "cliff", "failure", "flag"])
def test_it_stays_just_behind_an_edge(kind):
    def measure(x, tick):
        value, over = ramp(x, tick)
        if kind == "measured":
            return ds.Outcome(value, constraints=[over + 0.02 * NOISE[tick, 1], -1.0])
        if kind == "flag":
            return ds.Outcome(value, constraints=[np.sign(over)])
        return value if over <= 0 else value - 3.0 if kind == "cliff" else np.nan

    trials = play(online(x0=(0.0, 0.0)), measure, 1500)
    values, overs = np.transpose([ramp(x, tick) for tick, x in enumerate(trials)])[:, 200:]
    assert np.mean(overs > 0.0) < 0.05
    assert values.mean() > -0.3
    assert kind != "measured" or overs.max() < 0.05


@pytest.mark.parametrize("max_step", [None, 0.02])
def test_a_known_constraint_is_never_broken(max_step):
    method = ds.Tracker(online=True, max_step=max_step)
    rule = LinearConstraint([1.0, 0.5], ub=2.0)
    optimizer = ds.Optimizer(SQUARE, method, maximize=True, x0=[0, 0], constraints=rule, rng=0)
    trials = play(optimizer, lambda x, tick: ramp(x, 0)[0] + 0.01 * NOISE[tick, 1], 600)
    assert (trials @ [1.0, 0.5]).max() <= 2.0 + 1e-8
    assert np.linalg.norm(np.diff(trials, axis=0), axis=1).max() <= 10 * (max_step or 1)
    assert (trials[300:] @ [1.0, 0.5]).mean() > 1.8


@pytest.mark.parametrize("late", [0, 3])
@pytest.mark.parametrize(
    ("rule", "top", "best"),
    [  # At each best point the gradient is normal to the edge, or between the corner's normals.
        (LinearConstraint([1, 1], ub=2), (4, 2.5), (0, 2)),
        (LinearConstraint([[1, 1], [0, 1]], ub=[2, 1]), (4, 2.5), (1, 1)),
        (NonlinearConstraint(lambda x: x @ x, 0, 9), (3.6, 2.7), (1.8, 2.4)),
        (NonlinearConstraint(lambda x: x @ x, 9, np.inf), (0.9, -2.25), (1.8, -2.4)),
    ],
)
def test_it_finds_the_best_point_along_a_known_constraint(rule, top, best, late):
    def measure(x, tick):
        return 0.05 * NOISE[tick, 0] - (x - top) ** 2 @ [1, 8]

    method = ds.Tracker(online=True)
    optimizer = ds.Optimizer(SQUARE, method, maximize=True, x0=[2.5, -1], constraints=rule, rng=0)
    np.testing.assert_allclose(play(optimizer, measure, 300, late)[200:].mean(0), best, atol=0.15)


def test_it_soon_leaves_a_start_that_breaks_a_measured_constraint():
    def measure(x, tick):
        return ds.Outcome(ramp(x, tick)[0], constraints=[x.sum() + 0.1 * NOISE[tick, 1]])

    breaches = [(play(online(rng=seed), measure, 20).sum(1) > 0).sum() for seed in range(10)]
    assert np.mean(breaches) < 6


def test_a_measured_constraint_holds_where_it_meets_a_bound():
    def measure(x, tick):
        over = x[1] - 0.6 * x[0] + 0.01 * NOISE[tick, 1]
        return ds.Outcome(x[1] - 0.59 * x[0] + 0.02 * NOISE[tick, 0], constraints=[over])

    for seed in range(5):
        assert (play(online(x0=(4.0, 2.0), rng=seed), measure, 500) @ [-0.6, 1]).max() < 0.15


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


def test_minimize_visits_the_points_that_asking_does():
    method, points = ds.Tracker(online=True), []
    ds.maximize(
        lambda x: points.append(x.copy()) or bell(x, 0), SQUARE, method=method, max_evals=300, rng=0
    )
    np.testing.assert_array_equal(points, play(online(x0=None), lambda x, tick: bell(x, 0), 300))
