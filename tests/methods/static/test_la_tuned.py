"""All four variants against plain NumPy."""

import numpy as np
import pytest
from plain_swarm import PlainSwarm, answer, reinforced, roulette, started
from stepping import waiting

import driftswarm as ds


@pytest.mark.parametrize("scope", ["swarm", "particle"])
@pytest.mark.parametrize("style", ["adventurous", "conservative"])
def test_la_tuned(scope, style):
    state = started(ds.LATuned(particles=3, scope=scope, style=style, reward=0.3, penalty=0.1))
    swarm, marks, owners = PlainSwarm(state), (20, 10, 10), 1 if scope == "swarm" else 3
    sizes = marks if style == "adventurous" else (3, 3, 3)
    odds = [[np.full(size, 1 / size) for size in sizes] for _ in range(owners)]
    settings, actions = np.array([[10, 5, 5]] * owners), [None] * owners
    for _ in range(12):
        answer(state)
        for i in range(3):
            if i < owners:
                actions[i] = [roulette(p, swarm.rng) for p in odds[i]]
                nudged = np.clip(settings[i] + actions[i] - 1, 0, np.subtract(marks, 1))
                settings[i] = actions[i] if style == "adventurous" else nudged
            w, c1, c2 = settings[i % owners] * [0.05, 0.2, 0.2]
            personal, social = swarm.pulls(i)
            swarm.fly(i, w * swarm.v[i] + c1 * personal + c2 * social)
        np.testing.assert_allclose(waiting(state), swarm.x, atol=1e-12)
        improved = [swarm.evaluate(i) for i in range(3)]
        for i, success in enumerate([sum(improved) > 1.5] if owners == 1 else improved):
            odds[i] = [
                reinforced(*pair, success, 0.3, 0.1)
                for pair in zip(odds[i], actions[i], strict=True)
            ]
