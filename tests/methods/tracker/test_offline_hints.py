"""The offline tracker and points that it did not choose."""

import numpy as np
import pytest
from drifting_bell import play as play_in_time

import driftswarm as ds


def narrow_well(seed, width, dim=5):
    """A well of depth 1 in a shallow bowl, its centre, and a point on its side."""
    rng = np.random.default_rng(seed)
    centre, side = rng.uniform(-4.0, 4.0, dim), rng.normal(size=dim)

    def measure(x):
        return 0.002 * np.mean(x**2) - np.exp(-0.5 * np.sum(((x - centre) / width) ** 2))

    return measure, centre, centre + 1.5 * width * side / np.linalg.norm(side)


def play(optimizer, measure, ticks):
    return play_in_time(optimizer, lambda x, tick: measure(x), ticks)


@pytest.mark.parametrize("width", [0.01, 0.1, 0.5])
@pytest.mark.parametrize("way", ["x0", "never asked", "in place of an asked point"])
def test_a_point_on_the_side_of_a_narrow_well_is_climbed_at_once(way, width):
    for seed in range(6):
        measure, centre, start = narrow_well(seed, width)
        optimizer = ds.Optimizer([(-5, 5)] * 5, x0=start if way == "x0" else None, rng=seed)
        if way != "x0":
            play(optimizer, measure, 200 + seed)
            asked = [start] if way == "never asked" else optimizer.ask(1)
            optimizer.tell(asked, [measure(start)], at=[start])
        play(optimizer, measure, 200)
        assert np.linalg.norm(optimizer.best.x - centre) < 0.2 * width


def test_a_told_point_is_climbed_even_if_it_is_not_the_best_yet():
    well, centre, start = narrow_well(0, 0.1)

    def measure(x):
        return min(well(x), 0.01 * np.sum((x + centre) ** 2) - 0.8)

    optimizer = ds.Optimizer([(-5, 5)] * 5, rng=0)
    play(optimizer, measure, 500)
    assert optimizer.best.fun < measure(start)
    optimizer.tell([start], [measure(start)], at=[start])
    play(optimizer, measure, 500)
    np.testing.assert_allclose(optimizer.best.x, centre, atol=0.02)


def test_a_warm_start_shows_where_the_other_summits_are():
    (first, _, near_first), (second, centre, near_second) = (narrow_well(k, 0.1) for k in (0, 1))
    names = list("abcde")
    rows = [
        dict(zip(names, x, strict=True), fun=fun)
        for x, fun in ((near_first, -2), (near_second, -1))
    ]
    optimizer = ds.Optimizer(dict.fromkeys(names, (-5.0, 5.0)), warm_start=rows, rng=0)
    for _ in range(1000):
        points = optimizer.ask(1)
        x = np.array([*points[0].values()])
        optimizer.tell(points, [first(x) + 2.0 * second(x)])
    np.testing.assert_allclose([*optimizer.best.x.values()], centre, atol=0.02)


def test_a_flood_of_told_points_leaves_the_best_of_them_to_be_climbed():
    measure, centre, start = narrow_well(0, 0.1)
    points = np.random.default_rng(0).uniform(-5.0, 5.0, (1000, 5))
    points[500] = start
    optimizer = ds.Optimizer([(-5, 5)] * 5, rng=0)
    optimizer.tell(points, [measure(x) for x in points], at=points)
    play(optimizer, measure, 200)
    np.testing.assert_allclose(optimizer.best.x, centre, atol=0.02)


def test_max_step_counts_from_the_last_point_that_was_played():
    outside_a_disc = {"type": "ineq", "fun": lambda x: x @ x - 4.0}
    optimizer = ds.Optimizer(
        [(-5, 5)] * 2,
        ds.Tracker(max_step=0.05),
        x0=[-4.0, 0.0],
        constraints=outside_a_disc,
        repair=False,
        rng=0,
    )
    trials = play(optimizer, lambda x: np.linalg.norm(x - [4.0, 0.0]), 2000)
    assert np.linalg.norm(np.diff(trials, axis=0), axis=1).max() <= 0.5
    assert optimizer.best.fun < 0.05


def test_a_device_that_stops_short_is_not_sent_on_for_ever():
    optimizer = ds.Optimizer([(-5, 5)] * 2, ds.Tracker(max_step=0.05), x0=[0.0, 0.0], rng=0)
    for _ in range(2000):
        points = optimizer.ask(1)
        reached = points.clip(-2.0, 2.0)
        optimizer.tell(points, [np.linalg.norm(reached - [1.5, 3.0])], at=reached)
    np.testing.assert_allclose(optimizer.best.x, [1.5, 2.0], atol=0.05)


def test_x0_among_whole_numbers_is_climbed_too():
    space = {name: ds.Integer(0, 20) for name in "abc"}
    optimizer = ds.Optimizer(space, x0=dict.fromkeys(space, 10), rng=0)
    play(optimizer, lambda x: sum(abs(each - 11) for each in x.values()), 30)
    assert optimizer.best.fun <= 1
