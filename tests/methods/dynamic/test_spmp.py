"""SPMP's clouds, roles and response."""

import math

import numpy as np
import pytest
from stepping import PROBE, Bench, cost, started_state, tell

import driftswarm as ds
from driftswarm.methods.dynamic.spmp.roles import ROAMING, SCOUT


def test_an_awake_swarm_costs_a_step_and_a_cloud_whose_step_adapts():
    bench, size, t = Bench("spmp"), 7, 1 / (5 + math.sqrt(7) / 2)
    state, swarms, clouds = bench.state, bench.state.swarms, bench.state.clouds
    for _ in range(40):
        bench.until(PROBE)
        count = swarms.count
        expected = (np.diff(swarms.starts[: count + 1]) + size) @ ~swarms.asleep[:count]
        assert cost(bench.iteration(), "begin_trials", "learn_trial") == expected
        bench.until("learn_trial")
        name, c = swarms.name(state.current), t * size / (2 + t * size)
        is_success = bench.values(bench.rows()).min() < swarms.best_values[state.current]
        y = (1 - c) * clouds.rates[name] + c * is_success
        step = clouds.steps[name] * math.exp((y - t) / ((1 + 3 / 14) * (1 - t)))
        bench.step()
        assert (clouds.rates[name], clouds.steps[name]) == pytest.approx((y, min(step, 0.25)))


def two_hills(*groups):
    """A map of 20 cells with hills at 0.25 and 0.75, and a swarm for each group of places."""
    state = started_state("spmp", 1)
    swarms, particles, log = state.swarms, state.particles, state.log
    cells, log.stop, swarms.count = np.r_[:7, 14:20], 13, 0  # Those between the hills are empty.
    log.points[:13, 0], log.scores[:13] = (
        (cells + 0.5) / 20,
        [0, 0, 0, 9, 10, 9, 8, 7, 8, 7, 0, 0, 0],
    )
    for group in groups:
        rows = slice(swarms.end(), swarms.end() + len(group))
        particles.bests[rows, 0] = particles.positions[rows, 0] = particles.best_values[rows] = (
            group
        )
        swarms.rebuild_best(s := swarms.add(len(group)))
        state.roles.begin(s, ROAMING)
    state.draw_map(20)
    return state


def places(state):
    swarms = state.swarms
    return [sorted(state.particles.bests[swarms.members(s), 0]) for s in range(swarms.count)]


def test_close_swarms_exclude_each_other_only_if_they_have_the_same_role():
    groups = [0.23, 0.24], [0.2, 0.22], [0.29, 0.3], [0.21, 0.5], [0.3, 0.5], [0.32, 0.5]
    state = two_hills(*groups)
    assert [state.roles.role(s) == ROAMING for s in range(6)] == [False] * 3 + [True] * 3
    state.roles.exclude()
    assert places(state) == [groups[1], groups[2], groups[3], groups[5]]


def test_a_stalled_swarm_leaves_a_swarm_in_each_core_where_it_has_two():
    straddling, lopsided = [0.2, 0.22, 0.5, 0.72, 0.77, 0.79], [0.23, 0.24, 0.78]
    state = two_hills(straddling, lopsided, [0.21, 0.76])
    state.swarms.stalls[:3] = 6, 3, 1
    state.roles.split_stalled()
    assert sorted(places(state)) == [[0.2, 0.22], [0.21, 0.76], [0.23, 0.24], [0.72, 0.77, 0.79]]


def test_the_swarms_that_are_kept_are_good_or_isolated():
    state = two_hills([0.1, 0.11], [0.12, 0.13], [0.3, 0.31], [0.9, 0.91])
    state.roles.keep_best(3)  # Twice their merits are 1, 0.975, 1.03 and 1.
    assert [group[0] for group in places(state)] == [0.1, 0.3, 0.9]


def test_a_vacant_basin_gets_one_scout_even_when_the_map_is_drawn_again():
    state = two_hills([0.2, 0.22])
    state.roles.send_scout()
    assert (state.roles.role(1), state.batch.count) == (SCOUT, 2)
    assert (state.particles.bests[2, 0], state.particles.best_values[2]) == (0.775, -8)
    assert 0.75 <= places(state)[1][0] < places(state)[1][2] <= 0.8
    state.swarms.count = 1
    state.draw_map(19)
    state.roles.send_scout()
    assert state.swarms.count == 1


def test_a_change_evaluates_only_the_bests_and_the_shift_is_their_median_move():
    bench = Bench("spmp", informed=True)
    state, swarms = bench.state, bench.state.swarms
    bench.run(4000)
    bench.until("learn_trial")
    period, count = state.evaluations, swarms.count
    state.react()
    np.testing.assert_array_equal(bench.rows(), swarms.bests[:count])
    assert state.log.window == math.ceil(period / 3)
    tell(state, np.arange(count))
    assert np.isfinite(state.particles.best_values[: swarms.end()]).sum() == count
    assert state.clouds.radius(0) >= 0.01 - 1e-15

    state.clouds.steps[swarms.names[swarms.starts[:3]]] = 1e-4  # Only narrow clouds count.
    swarms.bests[:4, 0] += 0.02, 0.07, 0.03, 0.5
    state.react()
    assert state.clouds.shift == pytest.approx(0.03)


def test_an_injection_that_is_cut_short_keeps_the_finished_swarms():
    bench = Bench("spmp", informed=True)
    state, swarms = bench.state, bench.state.swarms
    second = swarms.starts[2]
    tell(state, bench.values(bench.rows()), second + 1)
    assert (swarms.count, state.clusters.count) == (2, 100 - second)


def test_a_shortfall_of_one_point_does_not_end_the_injections():
    bench = Bench(ds.SPMP(particles=4, min_particles=5, contraction=1))
    bench.state.population.total, bench.state.population.swarms = bench.state.swarms.end() + 1, 1
    bench.until(PROBE)
    assert cost(bench.iteration(), "end_injection") > 0
