"""Extremum seeking and SPSA, against steps worked by hand and on the plants."""

import collections

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.problems.plants import Engine, LaserCavity

both = pytest.mark.parametrize("kind", [ds.ExtremumSeeking, ds.SPSA])


def trials(method, function, count, bounds=((0, 1),) * 2, x0=(0.5, 0.5), late=0):
    optimizer, out, played = ds.Optimizer(bounds, method, x0=x0, rng=0), collections.deque(), []
    for tick in range(count):
        (x,) = optimizer.ask(1)
        played.append(x)
        out.append(([x], [function(x, tick)]))
        if len(out) > late:
            optimizer.tell(*out.popleft())
    return np.array(played)


def bowl(x, tick):
    return (x[0] - 0.8) ** 2 + 2 * (x[1] - 0.3) ** 2


def test_extremum_seeking_by_hand():
    readings = [10.0, 12.0, 10.1, 0.0]
    method = ds.ExtremumSeeking(dither=0.1, gain=0.4)
    played = trials(method, lambda x, tick: readings[tick], 4, [(0, 1)], [0.5])
    dither = 0.1 * np.sin(np.pi * (1 / 3 + 0.9) / 2 * np.arange(4))
    # The level goes from 10 to 10.6, so the differences are 2 and -0.5, of usual size 2 and 1.94.
    centres = 0.5 - 0.2 * np.cumsum([0, 0, dither[1], -0.5 / 1.94 * dither[2]])
    assert played[:, 0] == pytest.approx(centres + dither)


def test_spsa_by_hand():
    readings = [7.0, 3.0, 1.0, 1.0, 1000.0, 0.0, 0.0]
    played = trials(ds.SPSA(dither=0.1, gain=0.4), lambda x, tick: readings[tick], 7)
    centres, ways = (played[1::2] + played[2::2]) / 2, (played[1::2] - played[2::2]) / 2
    assert abs(ways) == pytest.approx(np.full((3, 2), 0.1))
    assert centres[0] == pytest.approx([0.5, 0.5])
    assert centres[1] == pytest.approx(centres[0] - 0.4 * ways[0])
    assert centres[2] == pytest.approx(centres[1] + 2 * 0.4 * ways[1])  # Clipped at 2.


@both
@pytest.mark.parametrize("late", [0, 3, 10])
def test_it_finds_the_optimum_with_late_readings(kind, late):
    played = trials(kind(dither=0.02, gain=0.2), bowl, 900, late=late)
    assert played[-200:].mean(axis=0) == pytest.approx([0.8, 0.3], abs=0.02)


@both
def test_the_readings_units_do_not_matter(kind):
    plain = trials(kind(), bowl, 100)
    for scale, offset in ((1e-150, 0), (1e150, 0), (3, -1000)):
        other = trials(kind(), lambda x, t, a=scale, b=offset: a * bowl(x, t) + b, 100)
        assert other == pytest.approx(plain, abs=1e-6)


@both
@pytest.mark.parametrize("reading", [np.nan, 5.0], ids=["missing", "frozen"])
def test_it_holds_its_place_without_information(kind, reading):
    assert abs(trials(kind(), lambda x, tick: reading, 200) - 0.5).max() <= 0.03 + 1e-12


@both
def test_it_survives_the_largest_readings(kind):
    played = trials(kind(), lambda x, tick: (-1) ** tick * 1.7e308, 50)
    assert np.all((played >= 0) & (played <= 1))


@both
def test_it_steps_along_integers(kind):
    played = trials(kind(), lambda x, tick: abs(x[0] - 4), 300, [ds.Integer(0, 5)], [1])
    assert abs(played[-50:] - 4).mean() <= 1


@both
def test_it_leaves_infeasible_ground(kind):
    def limited(x, tick):
        return ds.Outcome(bowl(x, tick), constraints=[x[0] - 0.3])

    assert trials(kind(), limited, 400)[-100:, 0].mean() == pytest.approx(0.3, abs=0.05)


@both
@pytest.mark.parametrize("plant", [Engine(rng=0), LaserCavity(rng=0)], ids=lambda each: each.name)
def test_it_tracks_a_plant(kind, plant):
    still, moving = (ds.run(plant, kind(dither=0.01, gain=g), rng=0, audits=0) for g in (0, 0.4))
    assert moving.mean_trial_error < still.mean_trial_error / 5
