"""AMP-PSO's costs and its rules, and its clustering against SciPy's."""

import itertools

import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist
from stepping import PROBE, Bench, cost, members, swarms_at

import driftswarm as ds
from driftswarm.engine.random import Random
from driftswarm.parts.amp_population import Population
from driftswarm.parts.clustering import Clusters


@pytest.mark.parametrize("variant", ["gi", "original"])
def test_amp_costs_a_step_and_two_trials_a_swarm(variant):
    bench = Bench(ds.AMPPSO(variant=variant))
    swarms, slept, injected = bench.state.swarms, 0, 0
    for _ in range(250):
        bench.until(PROBE)
        count = swarms.count
        steps = np.diff(swarms.starts[: count + 1]) @ ~swarms.asleep[:count]
        trials = 2 * count - swarms.stagnant[:count].sum()
        slept += swarms.asleep[:count].sum()
        asked = bench.iteration()
        injected += cost(asked, "end_injection")
        assert cost(asked) - cost(asked, "end_injection") == steps + trials
    assert min(slept, injected) > 0
    assert set(swarms.best_values[: swarms.count].round(3)) >= {1, 3, 9, 12}


def test_amp_reevaluates_its_positions_and_drops_an_unfinished_injection():
    bench = Bench("amp-pso", informed=True)
    bench.step()
    bench.until("end_injection")
    positions = bench.state.particles.positions[: bench.state.batch.first].copy()
    bench.state.react()
    np.testing.assert_array_equal(bench.rows(), positions)
    assert 0.008 < abs(bench.state.particles.velocities[: len(positions)]).max() <= 0.01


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
    clusters.merge_until_balanced(count, 1)
    clusters.form_swarms(swarms, 2, 0.0)
    found = [swarms.particles.positions[sorted(rows)] for rows in members(swarms)]
    expected = [points[group] for group in groups if len(group) > 1]
    assert sorted(sorted(a.tolist()) for a in found) == sorted(sorted(a.tolist()) for a in expected)
    singles = [points[group[0]].tolist() for group in groups if len(group) == 1]
    assert sorted(clusters.points[: clusters.count].tolist()) == sorted(singles)
    radii = [np.linalg.norm(a - a.mean(axis=0), axis=1).mean() for a in found]
    np.testing.assert_allclose(swarms.territories[: swarms.count], radii)


def test_the_population_follows_the_number_of_swarms():
    population, rng = Population.between(10, 150), Random.seeded(0)
    assert population.next_total(5, 40, rng) == 60  # No history: 20 more than there are.
    assert population.next_total(9, 50, rng) == 100  # The last total, and 10 for each new swarm.
    assert population.next_total(6, 30, rng) == 70  # The last total, less 10 for each lost.
    assert population.next_total(20, 120, rng) == 150  # The limit.
