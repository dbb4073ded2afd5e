"""Learning automata against values worked by hand, and their theory."""

import numpy as np
import pytest

from driftswarm.compiler.jit import kernel
from driftswarm.engine.random import Random
from driftswarm.parts.automata import Automata


@pytest.mark.parametrize(
    ("success", "expected"),
    [(1.0, [0.45, 0.37, 0.18]), (0.0, [0.5, 0.24, 0.26]), (0.25, [0.4875, 0.2725, 0.24])],
)
def test_an_automatons_update_by_hand(success, expected):
    automata = Automata.equal(1, 3, reward=0.1, penalty=0.2)
    automata.probabilities[0], automata.chosen[0] = [0.5, 0.3, 0.2], 1
    kernel(Automata.reinforce)(automata, 0, success)
    np.testing.assert_allclose(automata.probabilities[0], expected)


@kernel
def play(automata, odds, rng, rounds):
    for _ in range(rounds):
        for i in range(len(automata.chosen)):
            automata.reinforce(i, 1.0 * (rng.uniform() < odds[automata.choose(i, rng)]))


def test_automata_reach_the_limits_that_theory_gives():
    odds = np.array([0.2, 0.8, 0.5, 0.6])
    penalising, inactive = Automata.equal(200, 4, 0.01, 0.01), Automata.equal(200, 4, 0.01, 0.0)
    for automata in (penalising, inactive):
        play(automata, odds, Random.seeded(0), 5000)
        np.testing.assert_allclose(automata.probabilities.sum(axis=1), 1)
    inverse = 1 / (1 - odds)  # L_RP settles in inverse proportion to the chance of a penalty.
    np.testing.assert_allclose(penalising.probabilities.mean(0), inverse / inverse.sum(), atol=0.01)
    assert inactive.probabilities[:, 1].mean() > 0.99
