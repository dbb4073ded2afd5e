"""AMP-DE's trials, costs and response."""

import itertools

import numpy as np
from stepping import PROBE, Bench, cost

import driftswarm as ds


def test_a_trial_crosses_its_member_with_the_best_plus_two_differences():
    bench, taken = Bench(ds.AMPDE(particles=20, scale=0.3)), []
    state, swarms, particles = bench.state, bench.state.swarms, bench.state.particles
    for _ in range(200):
        bench.until("select")
        i, s, (trial,) = state.batch.first, state.current, bench.rows()
        rows = np.arange(*swarms.starts[s : s + 2])
        if i == rows[0]:  # The best stays for the whole sweep.
            best = rows[np.argmin(particles.best_values[rows])]
            g = particles.bests[best].copy()
        a, b, c, d = particles.bests[np.transpose([*itertools.permutations(set(rows) - {best}, 4)])]
        mutants, member = np.clip(g + 0.3 * (a + b - c - d), 0, 1), particles.bests[i].copy()
        assert ((abs(mutants - trial) < 1e-14) | (trial == member)).all(axis=1).any()
        taken.append(trial != member)
        bench.step()
        winner = min(member, trial, key=lambda x: bench.values(x[None])[0])
        np.testing.assert_array_equal(particles.bests[i], winner)
    assert abs(np.mean(taken) - (0.6 + 0.4 / 3)) < 0.05


def test_a_population_has_five_members_or_more_and_costs_five_trials_besides():
    bench = Bench("amp-de")
    swarms, slept = bench.state.swarms, 0
    for _ in range(120):
        bench.until(PROBE)
        count, sizes = swarms.count, np.diff(swarms.starts[: swarms.count + 1])
        expected = sizes @ ~swarms.asleep[:count] + 5 * count - 4 * swarms.stagnant[:count].sum()
        slept += swarms.asleep[:count].sum()
        assert sizes.min() >= 5
        assert cost(bench.iteration(), "select", "learn_trial") == expected
    assert slept > 0


def test_a_change_evaluates_the_members_and_not_their_trials():
    bench = Bench("amp-de", informed=True)
    bench.run(500)
    bench.until("select")
    members = bench.state.particles.bests[: bench.state.swarms.end()].copy()
    bench.state.react()
    np.testing.assert_array_equal(bench.rows(), members)
