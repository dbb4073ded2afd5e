"""The plants' optima against SciPy, their scores against a plain loop, and their motions."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize

import driftswarm as ds
from driftswarm.problems import make_problem
from driftswarm.problems.plants import PLANTS, Database, Dryer, Engine, RadioLink, WindTurbine
from driftswarm.problems.plants.motions import Motions
from driftswarm.study.file import read


def advance(plant, ticks):
    for _ in range(ticks):
        plant(plant.x0)


@pytest.mark.parametrize("name", PLANTS)
@pytest.mark.parametrize("drift", [1, 3])
def test_no_search_beats_the_stated_optimum(name, drift):
    plant = make_problem(name, ticks=600, drift=drift, rng=drift)
    low, high = np.transpose(plant.bounds)
    assert np.all((low <= plant.solutions) & (plant.solutions <= high))

    def error(unit):
        shortfall = (plant.optimum - plant.peek(low + unit * (high - low))) / abs(plant.optimum)
        return shortfall if plant.maximize else -shortfall

    for tick in (0, 299, 598):
        assert plant.optimum == plant.optima[tick] == plant.peek(plant.solutions[tick])
        best = (plant.solutions[tick] - low) / (high - low)
        anywhere = np.random.default_rng(tick).random((200, len(low)))
        for start in (best, min(anywhere, key=error)):
            found = optimize.minimize(error, start, method="Nelder-Mead", options={"maxfev": 150})
            assert found.fun > -1e-12
        advance(plant, 299)


@pytest.mark.parametrize("name", PLANTS)
def test_the_start_is_safe_but_can_be_bettered(name):
    for seed in range(10):
        plant = make_problem(name, rng=seed)
        assert 0.02 < abs(plant.peek(plant.x0) / plant.optimum - 1) < 0.6


@pytest.mark.parametrize("name", ["database", "laser-cavity"])
def test_a_run_starts_at_x0_and_scores_the_true_value_of_each_trial(name):
    plant = make_problem(name, ticks=300, rng=4)
    run = ds.run(pickle.loads(pickle.dumps(plant)), "pso", rng=1, trace=True)
    optimizer = ds.Optimizer(plant.space, "pso", x0=plant.x0, maximize=plant.maximize, rng=1)
    errors, first = [], abs(plant.optimum - plant.peek(plant.x0))
    while not plant.done:
        (x,) = optimizer.ask(1)
        errors.append(abs(plant.optimum - plant.peek(x)))
        optimizer.tell([x], [plant(x)])
    assert errors[0] == first
    assert run.trace == pytest.approx(errors)
    assert run.mean_trial_error == pytest.approx(np.mean(errors))
    assert run.worst_trial_error == pytest.approx(max(errors))


def test_a_users_method_is_given_x0_if_it_takes_it():
    class Hold:
        def __init__(self, bounds, maximize, rng, x0=None):
            self.ask, self.tell = lambda: [x0], lambda points, values: None

    plant = Engine(ticks=10, drift=0, rng=0)
    error = plant.optimum - plant.peek(plant.x0)
    assert ds.run(plant, Hold).mean_trial_error == pytest.approx(error)


def test_the_turbines_level_moves_while_its_optimum_does_not():
    plant = WindTurbine(rng=0)
    assert np.ptp(plant.solutions, axis=0).tolist() == [0, 0]
    assert plant.optima.max() > 1.5 * plant.optima.min()


def test_the_engine_has_a_cliff_on_one_side():
    plant = Engine(rng=0)
    best, advance = plant.solutions[0], np.array([3, 0, 0])
    assert plant.peek(best + advance) == pytest.approx(0.6 * plant.peek(best - advance))


def test_the_radio_links_optimum_changes_hills():
    leaps = [abs(np.diff(RadioLink(rng=seed).solutions, axis=0)).max() for seed in range(10)]
    assert np.median(leaps) > 10


def test_the_databases_optimum_is_the_best_of_all_whole_settings():
    for seed in range(5):
        plant = Database(rng=seed)
        cache = plant.solutions[0, 2]
        settings = itertools.product(range(1, 49), range(1, 9), [cache], range(4))
        assert min(map(plant.peek, settings)) == plant.optimum
    assert plant.peek([7.6, 99, 6, -3]) == plant.peek([8, 8, 6, 0])
    assert np.isnan(plant.peek([8, 2, 6, np.nan]))


def test_the_dryers_limits_are_measured_and_fined():
    plant, unfined = Dryer(noise=0, rng=0), Dryer(noise=0, fined=False, rng=0)
    assert plant.true_constraints(plant.solutions[0]) == pytest.approx([0, 0], abs=1e-12)
    assert max(plant.true_constraints(plant.x0)) < 0
    reading, (damp, scorched) = plant.measure([4, 200])
    assert damp < 0 < scorched
    assert reading == pytest.approx(50 * 4 - 0.6 * 200 - 12 * scorched)
    assert unfined([4, 200]) == pytest.approx(50 * 4 - 0.6 * 200)
    assert unfined.mean_trial_error == plant.mean_trial_error
    noisy = Dryer(drift=0, rng=0)
    measured = np.array([noisy.measure(noisy.solutions[0])[1] for _ in range(500)])
    assert measured.std(axis=0) == pytest.approx([0.03, 0.2], rel=0.15)


def test_motions_have_their_stated_sizes():
    motions = Motions(np.random.default_rng(0), 401, 1.0)
    assert motions.swell(100, 500).var() == pytest.approx(1, rel=0.1)
    assert motions.walk(1600, 500)[-1].std() == pytest.approx(0.5, rel=0.1)
    assert abs(motions.walk(1, 10)).max() <= 2
    gaps = np.diff(np.flatnonzero(np.diff(motions.jumps(20)[:, 0])))
    assert 10 <= gaps.min() < gaps.max() <= 30


def test_a_study_ranks_plants_by_the_trials_played():
    plan = read(Path(__file__).parents[3] / "examples" / "live_study.toml")
    assert {cell.score for cell in plan.cells} == {"mean_trial_error"}
    assert {cell.problem.settings["fault"] for cell in plan.cells} == {None, "missing", "stuck"}
