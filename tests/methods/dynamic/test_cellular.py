"""Cellular PSO's rules, and its cells against a plain reference."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from stepping import Bench, unit_box

import driftswarm as ds
from driftswarm.methods.dynamic.cellular.cells import Cells


@pytest.mark.parametrize("capacity", [4, 100])
def test_cellular_thins_crowded_cells_and_keeps_its_best(capacity):
    bench, evicted, best = Bench(ds.CellularPSO(density=3, cells_per_particle=capacity)), 0, np.inf
    for _ in range(60):
        asked = bench.iteration()
        evicted += len(asked) - 1
        assert [count for _, count in asked] == [40] + [1] * (len(asked) - 1)
        cells = np.minimum(bench.state.particles.positions * 10 // 1, 9)
        assert np.unique(cells, axis=0, return_counts=True)[1].max() <= 3
        assert bench.state.particles.best_values.min() <= best
        best = bench.state.particles.best_values.min()
    assert evicted > 0


def test_cellular_keeps_its_first_points_if_a_change_comes_before_their_values():
    bench = Bench("cellular", informed=True)
    first = bench.rows()
    bench.state.react()
    np.testing.assert_array_equal(bench.rows(), first)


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
