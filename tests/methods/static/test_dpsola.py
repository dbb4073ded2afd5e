"""DGLCPSO and DPSOLA against their equations in plain NumPy."""

import numpy as np
import pytest
from plain_swarm import PlainSwarm, answer, reinforced, roulette, started
from stepping import waiting

import driftswarm as ds


def neighbours(topology, x, i):
    if topology == "fixed":
        return [j for j in range(len(x)) if j // 3 == i // 3]
    if topology == "ring":
        return [(i - 1) % len(x), i, (i + 1) % len(x)]
    return np.argsort(np.linalg.norm(x - x[i], axis=1))[:3]


@pytest.mark.parametrize("dim", [8, 10])
@pytest.mark.parametrize("topology", ["fixed", "ring", "euclidean"])
@pytest.mark.parametrize("kind", [ds.DGLCPSO, ds.DPSOLA])
def test_dglcpso_and_dpsola(kind, topology, dim):
    size, endgen, steered = 10, 8, kind is ds.DPSOLA
    settings = {"a": 1.1, "b": 0.9, "topology": topology, "neighbours": 3, "speed_limit": 0.2}
    method = kind(
        particles=size, **settings, **({"reward": 0.2, "penalty": 0.1} if steered else {})
    )
    state = started(method, dim, budget=size * (endgen + 1))
    swarm, odds, leaders = PlainSwarm(state), np.full((size, 3), 1 / 3), list(range(size))
    for k in range(1, endgen + 1):
        answer(state)
        q = 1 / (endgen + 1 - k)
        for i in range(size):
            candidates = [leaders[i], *neighbours(topology, swarm.x, i)]
            leaders[i] = min(candidates, key=swarm.best.__getitem__)  # Eq. 5.
        actions = [roulette(each, swarm.rng) if steered else 0 for each in odds]
        for i in range(size):
            personal, social = swarm.pulls(i)
            own, local = (1.1 + q) * personal, (0.9 - q) * (swarm.p[leaders[i]] - swarm.x[i])
            eq_3, eq_9, eq_10 = (
                0.4 * swarm.v[i] + own + local + 2 * social,
                own + local,
                own + 2 * social,
            )
            swarm.fly(i, (eq_3, eq_9, eq_10)[actions[i]])
        np.testing.assert_allclose(waiting(state), swarm.x, atol=1e-12)
        if steered:
            np.testing.assert_allclose(state.automata.probabilities, odds)
        for i in range(size):
            odds[i] = reinforced(odds[i], actions[i], swarm.evaluate(i), 0.2, 0.1)
