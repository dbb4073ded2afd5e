"""CPSO's teaching against a plain version, its mergers and its response."""

import numpy as np
import pytest
from stepping import PROBE, Bench, started_state, tell

import driftswarm as ds


def test_each_improved_particle_teaches_the_best_each_coordinate():
    bench, adopted = Bench("cpso"), 0
    state, particles = bench.state, bench.state.particles
    for _ in range(60):
        bench.until("begin_teaching")
        s, x = state.current, bench.rows()
        values, memories = bench.values(x), particles.best_values[particles.asked()].copy()
        g, lowest = state.swarms.bests[s].copy(), state.swarms.best_values[s]
        bench.step()
        for i in range(len(x)):
            if values[i] >= memories[i]:
                continue
            memories[i] = values[i]
            if values[i] < lowest:
                g, lowest = x[i].copy(), values[i]
            for axis in range(3):
                trial = np.where(np.arange(3) == axis, x[i], g)
                np.testing.assert_array_equal(bench.rows(), [trial])
                if (value := bench.values(trial[None])[0]) < lowest:
                    best, g, lowest, adopted = np.argmin(memories), trial, value, adopted + 1
                    x[best], values[best], memories[best] = trial, value, value
                bench.step()
        assert bench.phase != "learn_coordinate"
    assert adopted > 20


@pytest.mark.parametrize(("outside", "sizes"), [(1, [5]), (2, [5, 5])])
def test_swarms_merge_if_most_of_each_is_in_the_others_territory(outside, sizes):
    state = started_state(ds.CPSO(particles=10), 1)
    swarms, particles = state.swarms, state.particles
    particles.bests[:10, 0] = particles.positions[:10, 0] = 0.5 + np.arange(10) / 1000
    particles.best_values[:10], particles.positions[:outside] = [1, 3, 5, 7, 9, 0, 2, 4, 6, 8], 0.9
    swarms.count, swarms.territories[:2] = 0, (0.1, 0.2)
    for _ in range(2):
        swarms.rebuild_best(swarms.add(5))
    state.merge_overlaps()
    assert np.diff(swarms.starts[: swarms.count + 1]).tolist() == sizes
    if swarms.count == 1:
        assert particles.best_values[:5].tolist() == [0, 1, 2, 3, 4]
        assert swarms.territories[0] == pytest.approx(0.15)


def test_a_swarm_is_added_once_all_have_converged():
    bench = Bench(ds.CPSO(particles=10, convergence_radius=1))
    bench.until(PROBE)
    assert bench.iteration()[-1] == ("end_iteration", 5)


def test_a_change_keeps_only_the_bests_among_a_hundred_points():
    bench = Bench("cpso", informed=True)
    swarms = bench.state.swarms
    bench.run(3000)
    bests, old = swarms.bests[: swarms.count].tolist(), bench.state.particles.bests.tolist()
    bench.state.react()
    assert len(bench.rows()) == 100
    assert sorted(row for row in bench.rows().tolist() if row in old) == sorted(bests)
    assert 0.24 < abs(bench.state.particles.velocities[:100]).max() <= 0.25
    tell(bench.state, bench.values(bench.rows()))
    assert np.diff(swarms.starts[: swarms.count + 1]).max() == 5
