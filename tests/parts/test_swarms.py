"""Swarms, their exclusion and their speciation, against plain references."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from stepping import members, swarms_at

from driftswarm.parts.exclusion import exclude, next_rivals, share_of_box
from driftswarm.parts.extents import is_wider, radius_of, spans
from driftswarm.parts.species import Species


def test_the_exclusion_radius_of_ten_swarms_is_the_papers():
    assert 100 * 0.5 * share_of_box(10, 5) == pytest.approx(31.5, abs=0.05)


@pytest.mark.parametrize("dim", [1, 3, 11])
def test_exclusion_marks_the_worse_of_each_close_pair_as_swarms_move(dim):
    rng, count = np.random.default_rng(dim), 21
    swarms = swarms_at(rng.random((count, dim)), rng.random(count), [1] * count)
    for _ in range(40):
        points, values = swarms.bests[:count], swarms.best_values[:count]
        radius = rng.choice([0.9, 1.0]) * {1: 0.02, 3: 0.25, 11: 0.9}[dim]
        exclude(swarms, radius)
        beaten = ((cdist(points, points) < radius) & (values[:, None] > values)).any(axis=1)
        np.testing.assert_array_equal(swarms.marked[:count], beaten)
        for s in np.flatnonzero(beaten | (rng.random(count) < 0.1)):
            swarms.set_best(s, rng.random(dim), rng.random())
            swarms.marked[s] = False


def test_rivals_lie_within_both_territories():
    swarms = swarms_at([[0.5], [0.6], [0.4], [0.9]], [1, 2, 3, 4], [1] * 4)
    swarms.territories[:] = [0.2, 0.05, 0.15, 0.9]
    assert (next_rivals(swarms, 0, 0), next_rivals(swarms, 0, 2)[0]) == ((0, 2), 4)


def test_removal_keeps_the_others_whole_and_in_order():
    points = np.arange(18.0).reshape(9, 2)
    swarms = swarms_at(points, np.arange(9.0), [2, 3, 1, 3])
    swarms.asleep[2], swarms.territories[3] = True, 0.7
    swarms.remove(1)
    assert members(swarms) == [{0, 1}, {5}, {6, 7, 8}]
    for rows in (swarms.particles.positions, swarms.particles.velocities, swarms.particles.bests):
        np.testing.assert_array_equal(rows[:6], points[[0, 1, 5, 6, 7, 8]])
    np.testing.assert_array_equal(swarms.bests[:3], points[[0, 5, 6]])
    assert swarms.best_values[:3].tolist() == [0, 5, 6]
    assert (swarms.asleep[:3].tolist(), swarms.territories[2]) == ([False, True, False], 0.7)


def test_sizes_of_a_three_by_four_rectangle():
    swarms = swarms_at([[0, 0], [3, 0], [0, 4], [3, 4]], np.zeros(4), [4])
    assert radius_of(swarms, 0) == 2.5
    assert [spans(swarms, 0, 4, length) for length in (3.9, 4.1)] == [True, False]
    assert [is_wider(swarms, 0, 4, length) for length in (4.9, 5.1)] == [True, False]
    assert not is_wider(swarms, 0, 2, 3.1)


@pytest.mark.parametrize(("count", "size", "dim"), [(50, 5, 5), (71, 7, 2), (9, 2, 12), (3, 7, 1)])
def test_species_are_the_best_left_with_its_nearest(count, size, dim):
    rng = np.random.default_rng(count)
    points, values = rng.random((count, dim)), rng.random(count)
    left, expected, spreads = list(np.argsort(values)), [], []
    while left:
        distances = np.linalg.norm(points - points[left[0]], axis=1)
        expected.append(sorted(left, key=distances.__getitem__)[:size])
        spreads.append(distances[expected[-1][-1]])
        left = [i for i in left if i not in expected[-1]]
    swarms = swarms_at(points, values)
    species = Species.of(swarms, size)
    for _ in range(2):  # From a random order, and from the right one.
        swarms.count = 0
        species.group(count)
        assert members(swarms) == [set(group) for group in expected]
        assert swarms.names[::size].tolist() == [group[0] for group in expected]
        np.testing.assert_allclose(swarms.territories[: swarms.count], spreads)
        np.testing.assert_array_equal(swarms.particles.bests, points[swarms.names])
