"""RPSO's response to a change."""

import numpy as np
import pytest
from stepping import Bench, cost

import driftswarm as ds


@pytest.mark.parametrize(("restarted", "kept"), [(0.5, 50), (0.07, 93), (0, 100), (1, 0)])
def test_rpso_restarts_its_worst_particles(restarted, kept):
    bench = Bench(ds.RPSO(restarted=restarted))
    assert cost(bench.iteration()) == 100
    particles = bench.state.particles
    memories = particles.bests[np.argsort(particles.best_values)].tolist()
    bench.state.react()
    assert len(bench.rows()) == 100
    assert sorted(row for row in bench.rows().tolist() if row in memories) == sorted(
        memories[:kept]
    )
