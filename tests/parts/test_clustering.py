"""Clustering against SciPy's, and against a plain version."""

import itertools

import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist
from stepping import members, swarms_at

from driftswarm.parts.clustering import Clusters

SHAPES = [(2, 3), (3, 1), (20, 5), (45, 2), (60, 10)]


def pool(count, dim, by_nearest=False):
    points = np.random.default_rng(count).random((count, dim))
    clusters = Clusters.empty(count, dim, by_nearest)
    clusters.points[:], clusters.count = points, count
    return clusters, points, cdist(points, points)


def check_swarms(clusters, points, groups, smallest):
    swarms = swarms_at(points * 0, np.zeros(len(points)))
    clusters.form_swarms(swarms, smallest, 0.0)
    found = [swarms.particles.positions[sorted(rows)] for rows in members(swarms)]
    expected = [points[group] for group in groups if len(group) >= smallest]
    assert sorted(sorted(a.tolist()) for a in found) == sorted(sorted(a.tolist()) for a in expected)
    aside = [points[i].tolist() for group in groups if len(group) < smallest for i in group]
    assert sorted(clusters.points[: clusters.count].tolist()) == sorted(aside)
    radii = [np.linalg.norm(a - a.mean(axis=0), axis=1).mean() for a in found]
    np.testing.assert_allclose(swarms.territories[: swarms.count], radii)


@pytest.mark.parametrize(("count", "dim"), SHAPES)
@pytest.mark.parametrize("kind", ["complete", "single"])
@pytest.mark.parametrize(("left_out", "needed"), [(0, 1), (4, 1), (0, 12)])
def test_amp_cuts_scipys_tree_where_within_reaches_between(count, dim, kind, left_out, needed):
    _, points, distances = pool(count + left_out, dim)
    for labels in cut_tree(linkage(points[:count], kind)).T:
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        within = sum(distances[np.ix_(a, a)].sum() / 2 for a in groups)
        between = sum(distances[np.ix_(a, b)].min() for a, b in itertools.combinations(groups, 2))
        if within >= between and max(map(len, groups)) >= needed:
            break
    groups += [[i] for i in range(count, len(points))]
    for smallest in (2, 5):
        clusters = pool(len(points), dim, kind == "single")[0]
        clusters.merge_until_balanced(count, needed)
        check_swarms(clusters, points, groups, smallest)


@pytest.mark.parametrize(("count", "dim"), SHAPES[:4])
@pytest.mark.parametrize("most", [2, 5])
def test_cpso_merges_the_closest_that_fit_until_no_point_is_alone(count, dim, most):
    clusters, points, distances = pool(count, dim)
    groups = [[i] for i in range(count)]
    while min(map(len, groups)) == 1:
        pairs = [(a, b) for a, b in itertools.combinations(groups, 2) if len(a + b) <= most]
        if not pairs:
            break
        a, b = min(pairs, key=lambda pair: distances[pair[0]][:, pair[1]].max())
        groups = [group for group in groups if group not in (a, b)] + [a + b]
    clusters.merge_until_none_is_alone(most)
    check_swarms(clusters, points, groups, 1)
