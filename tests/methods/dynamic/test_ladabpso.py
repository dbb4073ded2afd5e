"""LADABPSO against figure 4 in plain NumPy, and its other readings."""

import numpy as np
import pytest
from plain_swarm import PlainSwarm, answer, bowl, reinforced, roulette, started
from stepping import waiting

import driftswarm as ds


def test_ladabpso_follows_figure_4():
    size, interval = 5, 40
    state = started(ds.LADABPSO(particles=size, interval=interval, reward=0.2, penalty=0.1))
    swarm, odds = PlainSwarm(state), np.full((size, 2), 0.5)

    def next_is(points):
        answer(state)
        np.testing.assert_allclose(waiting(state), points, atol=1e-12)

    for _ in range(8):
        for i in range(size):
            action = roulette(odds[i], swarm.rng)
            follow = 1.49618 * sum(swarm.pulls(i))  # Eq. 4.
            swarm.fly(i, (follow, swarm.v[i])[action])
            next_is([swarm.x[i]])
            odds[i] = reinforced(odds[i], action, swarm.evaluate(i), 0.2, 0.1)
        spent = state.evaluations + 1
        mutation = 0.3 * (interval - spent % interval) / interval + 0.3  # Eq. 5.
        level, draws = swarm.f.mean(), [swarm.draws() for _ in range(size)]
        mutants = {
            i: np.where(chance < mutation, fresh, swarm.x[i])
            for i, (chance, fresh) in enumerate(draws)
            if np.any(chance < mutation)
        }
        next_is(list(mutants.values()))
        for i, mutant in mutants.items():
            if bowl(mutant) < level:
                swarm.x[i] = mutant
                swarm.evaluate(i)
        next_is([swarm.g()])
    np.testing.assert_allclose(state.automata.probabilities, odds)


def until_the_probe(method):
    state = started(method)
    while state.evaluations < 200 or state.batch.first != 2 * method.particles:
        answer(state)
    return state


@pytest.mark.parametrize(
    ("response", "kept"), [("restart", 0), ("keep-best", 1), ("reevaluate", 9)]
)
def test_ladabpso_responds_to_a_probe_that_differs(response, kept):
    state = until_the_probe(ds.LADABPSO(particles=9, response=response))
    memories, odds = state.particles.bests.copy(), state.automata.probabilities.copy()
    answer(state, 77.0)
    assert np.all(waiting(state) == memories, axis=1).sum() == kept
    np.testing.assert_array_equal(state.automata.probabilities, odds)
    answer(state, 100.0)
    assert (state.changes, state.swarm.best_value()) == (1, 100)


def test_ladabpso_learns_an_interval_that_it_is_not_given():
    state = started(ds.LADABPSO())
    state.evaluations = 700
    assert state.elapsed() == 0
    state.changes, state.last_change = 3, 600
    assert state.elapsed() == 0.5


def test_the_water_leaves_failures_out_and_rises_whatever_its_sign():
    deluge = started(ds.LADABPSO()).deluge
    for sign in (1, -1):
        deluge.choose_level(np.array([40.0 * sign, np.inf, 60.0 * sign]))
        deluge.raise_level()
        assert deluge.level == pytest.approx(50 * sign - 0.01)
