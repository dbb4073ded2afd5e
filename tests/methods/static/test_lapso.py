"""PSO-LA, LAPSO2 and LAPSO3: their rewards and their rules."""

import numpy as np
import pytest
from plain_swarm import answer, started
from stepping import waiting

import driftswarm as ds


@pytest.mark.parametrize(("improving", "own_odds"), [(3, 0.55), (2, 0.4)])
def test_psola_is_rewarded_when_more_than_half_improve(improving, own_odds):
    state = started(ds.PSOLA(particles=4, reward=0.1, penalty=0.2))
    answer(state, 1.0)
    action = state.automata.chosen[0]
    answer(state, np.where(np.arange(4) < improving, 0.0, 2.0))
    assert state.automata.probabilities[0, action] == pytest.approx(own_odds)


@pytest.mark.parametrize(
    ("rule", "rewarded"), [("previous", 3), ("personal-best", 2), ("global-best", 1)]
)
def test_lapso2s_reward_rules(rule, rewarded):
    state = started(ds.LAPSO2(particles=4, reward=0.1, penalty=0, reward_rule=rule))
    answer(state, [5.0, 5.0, 5.0, 1.0])
    answer(state, 9.0)
    answer(state, [9.0, 7.0, 3.0, 0.0])
    assert np.sum(state.automata.probabilities[:, 0] != 0.5) == rewarded


@pytest.mark.parametrize(("kind", "moves"), [(ds.LAPSO2, False), (ds.LAPSO3, True)])
def test_lapso3_frees_a_particle_that_is_stuck(kind, moves):
    state = started(kind(particles=1))
    state.particles.velocities[:] = 0
    start = waiting(state)
    for _ in range(20):
        answer(state)
    assert np.any(waiting(state) != start) == moves
