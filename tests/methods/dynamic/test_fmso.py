"""FMSO's costs, and its selection against a plain reference."""

import numpy as np
import pytest
from stepping import Bench, cost, swarms_at

import driftswarm as ds
from driftswarm.methods.dynamic.fmso.selection import Tournament


def test_fmso_costs_100_and_20_for_each_child():
    bench = Bench(ds.FMSO(max_children=3))
    for _ in range(30):
        asked = bench.iteration()
        assert cost(asked, "give_birth") == 100
        assert 10 <= cost(asked, "mutate_children") == cost(asked, "select_children") <= 30
    assert sorted(bench.state.children.best_values.round()) == [1, 3, 9]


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
