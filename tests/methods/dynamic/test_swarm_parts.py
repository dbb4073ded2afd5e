"""The parts of the multi-swarm methods, against plain references."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist

from driftswarm.compiler.lanes import padded
from driftswarm.engine.box import Codec
from driftswarm.engine.method import Batch
from driftswarm.engine.random import Random
from driftswarm.parts.cells import Cells
from driftswarm.parts.clouds import Cloud, cauchy
from driftswarm.parts.clusters import Clusters
from driftswarm.parts.exclusion import exclude, next_rivals, share_of_box
from driftswarm.parts.particles import Particles
from driftswarm.parts.population import Population
from driftswarm.parts.species import Species
from driftswarm.parts.swarms import Swarms
from driftswarm.parts.tournament import Tournament


def unit_box(dim):
    return Codec.between(np.zeros(dim), np.ones(dim)).box


def swarms_at(points, values, sizes=()):
    count, dim = np.shape(points)
    batch = Batch(points=padded(count + 1, dim), values=np.zeros(count + 1))
    particles = Particles.on(batch, count, unit_box(dim), Random.seeded(0))
    particles.positions[:] = particles.bests[:] = particles.velocities[:] = points
    particles.values[:] = particles.best_values[:] = values
    swarms = Swarms.none(particles, batch, count)
    for size in sizes:
        swarms.elect(swarms.add(size))
    return swarms


def members(swarms):
    starts = swarms.starts[: swarms.count + 1]
    return [set(swarms.names[a:b].tolist()) for a, b in itertools.pairwise(starts)]


@pytest.mark.parametrize("dim", [1, 5, 7, 20])
@pytest.mark.parametrize("shape", ["ball", "centre-weighted", "shell"])
def test_clouds_have_their_distributions(shape, dim):
    cloud, points = Cloud.of(shape, unit_box(dim), Random.seeded(1)), np.zeros((600, dim))
    for point in points:
        cloud.sample(point, np.full(dim, 0.5), 0.1)
    offsets = (points - 0.5) / 0.1
    lengths = np.linalg.norm(offsets, axis=1)
    assert np.all(abs(offsets.mean(axis=0)) < 4 / np.sqrt(600 * dim))
    if shape == "shell":
        np.testing.assert_allclose(lengths, 1.0)
    else:
        law = stats.powerlaw(dim) if shape == "ball" else stats.halfnorm(scale=1 / 3)
        assert stats.kstest(lengths, law.cdf).pvalue > 1e-3


def test_cauchy_numbers():
    rng = Random.seeded(0)
    assert stats.kstest(np.ravel([cauchy(rng) for _ in range(300)]), "cauchy").pvalue > 1e-3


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
            swarms.lead(s, rng.random(dim), rng.random())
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
    assert swarms.radius(0) == 2.5
    assert [swarms.spans(0, 4, length) for length in (3.9, 4.1)] == [True, False]
    assert [swarms.is_wider(0, 4, length) for length in (4.9, 5.1)] == [True, False]
    assert not swarms.is_wider(0, 2, 3.1)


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


@pytest.mark.parametrize(("count", "dim"), [(2, 3), (3, 1), (20, 5), (45, 2), (60, 10)])
def test_clusters_are_scipys_complete_linkage_cut_where_within_reaches_between(count, dim):
    points = np.random.default_rng(count).random((count, dim))
    distances = cdist(points, points)
    for labels in cut_tree(linkage(points, "complete")).T:
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        within = sum(distances[np.ix_(a, a)].sum() / 2 for a in groups)
        between = sum(distances[np.ix_(a, b)].min() for a, b in itertools.combinations(groups, 2))
        if within >= between:
            break
    clusters, swarms = Clusters.empty(count, dim), swarms_at(points * 0, np.zeros(count))
    clusters.points[:], clusters.count = points, count
    clusters.settle(swarms)
    found = [swarms.particles.positions[sorted(rows)] for rows in members(swarms)]
    expected = [points[group] for group in groups if len(group) > 1]
    assert sorted(sorted(a.tolist()) for a in found) == sorted(sorted(a.tolist()) for a in expected)
    singles = [points[group[0]].tolist() for group in groups if len(group) == 1]
    assert sorted(clusters.points[: clusters.count].tolist()) == sorted(singles)
    radii = [np.linalg.norm(a - a.mean(axis=0), axis=1).mean() for a in found]
    np.testing.assert_allclose(swarms.territories[: swarms.count], radii)


@pytest.mark.parametrize("count", [1, 10, 37])
def test_a_tournament_keeps_the_half_with_the_most_wins(count):
    values = np.random.default_rng(count).integers(0, 30, 2 * count).astype(float)
    particles = swarms_at(np.arange(2.0 * count)[:, None], values).particles
    tournament = Tournament.of(particles, count, 10)
    tournament.select(0, count, count)
    wins = sum(values <= np.roll(values, -distance) for distance in tournament.distances)
    expected = np.argsort(-wins, kind="stable")[:count]
    assert sorted(particles.positions[:count, 0]) == sorted(expected)
    assert sorted(particles.values[:count]) == sorted(values[expected])


@pytest.mark.parametrize(("dim", "slices", "reach"), [(1, 30, 1), (3, 10, 2), (9, 4, 2)])
def test_cells_give_the_best_point_of_the_moore_neighbourhood(dim, slices, reach):
    rng, cells = np.random.default_rng(dim), Cells.empty(unit_box(dim), slices, reach, 400)
    for _ in range(2):
        walkers, points, values = rng.random((10, dim)), [], []
        formers, bests = [-1] * 10, [0] * 10
        for _ in range(40):
            walkers = np.clip(walkers + rng.normal(0, 0.08, walkers.shape), 0, 1)
            points.extend(walkers)
            values.extend(rng.random(10))
            homes = [cells.visit(*pair) for pair in zip(walkers, values[-10:], strict=True)]
            bests = [cells.best_near(*three) for three in zip(homes, formers, bests, strict=True)]
            formers = homes
            cells.settle()
            grid = np.minimum(np.floor(np.array(points) * slices), slices - 1)
            near = cdist(grid[-10:], grid, "chebyshev") <= reach
            expected = np.array(points)[np.where(near, values, np.inf).argmin(axis=1)]
            np.testing.assert_array_equal(cells.bests[bests], expected)
        assert cells.count == len(np.unique(grid, axis=0))
        cells.clear()


def test_the_population_follows_the_number_of_swarms():
    population, rng = Population.between(10, 150), Random.seeded(0)
    assert population.next_total(5, 40, rng) == 60  # No history: 20 more than there are.
    assert population.next_total(9, 50, rng) == 100  # The last total, and 10 for each new swarm.
    assert population.next_total(6, 30, rng) == 70  # The last total, less 10 for each lost.
    assert population.next_total(20, 120, rng) == 150  # The limit.
