"""The tracker, on problems whose optimum is known at every moment."""

import numpy as np
import pytest
from drifting_bell import play, two_hills

import driftswarm as ds
from driftswarm.problems import GMPB, Function, MovingPeaks
from driftswarm.scoring import StagedRun

SQUARE = [(-5.0, 5.0)] * 2


def circling(tick):
    return 3.0 * np.array([np.cos(tick / 1000), np.sin(tick / 1000)])


@pytest.mark.parametrize("informed", [False, True])
@pytest.mark.parametrize("kind", [MovingPeaks, GMPB])
def test_it_halves_the_error_of_a_competition_leader(kind, informed):
    def error(method):
        problems = [kind(environments=20, rng=seed) for seed in range(3)]
        return sum(
            ds.run(each, method, rng=0, informed=informed).offline_error for each in problems
        )

    assert error("tracker") < 0.5 * error("spso-ap-ad")


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-40, 0.0), (2.0**40, 0.0), (1.0, 1024.0)])
def test_scaling_or_shifting_the_values_changes_nothing(scale, offset):
    ticks = 80 if offset else 2000  # An offset costs digits, which a long run would show.

    def trials(scale, offset):
        def measure(x, tick):
            return scale * two_hills(x, (2.0, 1.0) if tick < 40 else (1.0, 2.0)) + offset

        optimizer = ds.Optimizer(SQUARE, ds.Tracker(), maximize=True, rng=0)
        return play(optimizer, measure, ticks)

    np.testing.assert_allclose(trials(scale, offset), trials(1.0, 0.0), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_it_notices_a_change_and_forgets_the_old_best(seed):
    optimizer = ds.Optimizer(SQUARE, maximize=True, rng=seed)
    play(optimizer, lambda x, tick: two_hills(x, (9.0, 5.0)), 1000)
    assert optimizer.best.fun == pytest.approx(9.0, abs=1e-3)
    play(optimizer, lambda x, tick: two_hills(x - 0.2, (2.0, 4.0)), 400)
    assert optimizer.best.fun == pytest.approx(4.0, abs=0.02)
    np.testing.assert_allclose(optimizer.best.x, -2.8, atol=0.02)


def test_it_finds_a_change_that_spares_its_best_point():
    optimizer = ds.Optimizer(SQUARE, maximize=True, rng=0)
    play(optimizer, lambda x, tick: two_hills(x, (5.0, 3.0)), 2000)
    play(optimizer, lambda x, tick: two_hills(x, (5.0, 6.0)), 2000)
    np.testing.assert_allclose(optimizer.best.x, -3.0, atol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_no_change_and_one_lucky_reading_does_not_stay_best(seed):
    noise = np.random.default_rng(seed).normal(0.0, 0.05, 4000)
    noise[1500] = 10.0
    optimizer = ds.Optimizer(SQUARE, maximize=True, rng=seed)
    play(optimizer, lambda x, tick: two_hills(x, (2.0, 1.0)) + noise[tick], len(noise))
    assert two_hills(optimizer.best.x, (2.0, 1.0)) > 1.85
    assert optimizer.best.fun == pytest.approx(2.0, abs=0.25)
    assert optimizer._search.search.state.changes <= 3


def test_it_follows_a_steady_drift_and_reports_a_recent_value():
    def measure(x, tick):
        return np.linalg.norm(x - circling(tick)) + tick / 1000  # Old values look better.

    optimizer = ds.Optimizer(SQUARE, ds.Tracker(), rng=0)
    play(optimizer, measure, 5000)
    assert np.linalg.norm(optimizer.best.x - circling(5000)) < 0.3
    assert optimizer.best.fun == pytest.approx(measure(optimizer.best.x, 5000), abs=0.3)


@pytest.mark.parametrize(
    ("dim", "speed", "scale", "failures"),
    [(2, 1e-4, 1, 0), (2, 1e-7, 1e6, 0), (1, 1e-3, 1, 0), (5, 1e-4, 1e-6, 0), (2, 1e-4, 1, 0.1)],
)
def test_the_best_point_never_leaves_a_sliding_bowl(dim, speed, scale, failures):
    for seed in range(3):
        optimizer, rng = ds.Optimizer([(-5, 5)] * dim, rng=seed), np.random.default_rng(seed)
        for tick in range(2500):
            centre, points = speed * tick - 1.0, optimizer.ask(1)
            value = scale * np.sum((points - centre) ** 2)
            optimizer.tell(points, [np.nan if rng.random() < failures else value])
            if tick > 500:
                assert np.linalg.norm(optimizer.best.x - centre) < 0.3


def test_it_starts_at_x0_and_keeps_to_max_step_on_its_way_to_the_other_hill():
    method, arrivals = ds.Tracker(max_step=0.05), 0
    for seed in range(8):
        optimizer = ds.Optimizer(SQUARE, method, maximize=True, x0=[3.0, 3.1], rng=seed)
        trials = play(optimizer, lambda x, tick: two_hills(x, (1.0, 4.0)), 3000)
        assert trials[0].tolist() == [3.0, 3.1]
        assert np.linalg.norm(np.diff(trials, axis=0), axis=1).max() <= 0.5
        arrivals += np.allclose(optimizer.best.x, -3.0, atol=0.2)
    assert arrivals == 8


def test_it_climbs_a_sharp_slanted_ridge():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    ridge = Function(lambda x: abs(turn @ (x - 1.0)) @ [1, 5, 20, 100], [(-5, 5)] * 4)
    errors = [ds.run(ridge, "tracker", max_evals=20_000, rng=seed).fun for seed in range(3)]
    assert np.median(errors) < 0.1


@pytest.mark.parametrize(("kind", "move"), [(MovingPeaks, "line"), (GMPB, "ring")])
def test_the_automata_learn_the_move_that_suits_the_ground(kind, move):
    trial = StagedRun(kind(environments=5, rng=0), rng=0)
    trial.play()
    assert trial.search.state.action_probabilities()[move] > 0.75


def test_a_full_archive_gives_up_its_worst_summits():
    problem = MovingPeaks(peaks=50, environments=10, rng=0)
    assert ds.run(problem, ds.Tracker(summits=3), rng=0).best_error_before_change < 3.0


@pytest.mark.parametrize("max_step", [0.0, 1.5])
def test_max_step_is_a_fraction_of_the_range(max_step):
    with pytest.raises(ValueError, match="max_step is a fraction"):
        ds.Tracker(max_step=max_step)
