"""PSO against its equations in plain NumPy."""

import numpy as np
import pytest
from plain_swarm import PlainSwarm, answer, started
from stepping import waiting

import driftswarm as ds


@pytest.mark.parametrize("dim", [1, 4, 5, 8, 9, 12, 13, 70])  # Every way that a row can end.
@pytest.mark.parametrize("update", ["iteration", "particle"])
def test_pso(update, dim):
    state = started(ds.PSO(particles=6, social=1.7, speed_limit=0.3, update=update), dim)
    swarm = PlainSwarm(state)
    for group in np.split(np.arange(60) % 6, 10 if update == "iteration" else 60):
        answer(state)
        for i in group:
            personal, social = swarm.pulls(i)
            swarm.fly(i, 0.4 * swarm.v[i] + 2 * personal + 1.7 * social)
        np.testing.assert_allclose(waiting(state), swarm.x[group], atol=1e-12)
        for i in group:
            swarm.evaluate(i)
