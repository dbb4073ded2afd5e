"""AMP-PSO's costs and its rules."""

import numpy as np
import pytest
from stepping import PROBE, Bench, cost

import driftswarm as ds
from driftswarm.engine.random import Random
from driftswarm.parts.amp.population import Population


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


def test_the_population_follows_the_number_of_swarms():
    population, rng = Population.between(10, 150), Random.seeded(0)
    assert population.next_total(5, 40, rng) == 60  # No history: 20 more than there are.
    assert population.next_total(9, 50, rng) == 100  # The last total, and 10 for each new swarm.
    assert population.next_total(6, 30, rng) == 70  # The last total, less 10 for each lost.
    assert population.next_total(20, 120, rng) == 150  # The limit.
