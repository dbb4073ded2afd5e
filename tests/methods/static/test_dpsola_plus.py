"""What DPSOLA+ changes in DPSOLA, and that it changes nothing else."""

import numpy as np
from plain_swarm import PlainSwarm, answer, reinforced, roulette, started
from stepping import waiting

import driftswarm as ds


def test_with_its_changes_taken_back_it_is_dpsola():
    problem = ds.problems.Rosenbrock(moved=True, rng=0)
    undone = ds.DPSOLAPlus(keep_inertia=False, inertia=0.4, mutation=0)
    ours, theirs = (ds.run(problem, m, max_evals=9000, rng=1) for m in (undone, "dpsola"))
    np.testing.assert_array_equal(ours.x, theirs.x)


def test_every_search_has_the_inertia_and_some_moves_mutate_the_best():
    size, endgen, mutations = 10, 8, 0
    method = ds.DPSOLAPlus(particles=size, a=1, b=1, neighbours=size + 1, mutation=0.2)
    state = started(method, budget=size * (endgen + 1))
    swarm, odds = PlainSwarm(state), np.full((size, 3), 1 / 3)
    for k in range(1, endgen + 1):
        answer(state)
        q = 1 / (endgen + 1 - k)
        actions = [roulette(each, swarm.rng) for each in odds]
        for i in range(size):
            if swarm.rng.uniform() < 0.2:
                axis, swarm.x[i] = swarm.rng.below(swarm.x.shape[1]), swarm.g()
                swarm.x[i, axis] = swarm.rng.uniform()
                mutations += 1
                continue
            personal, social = swarm.pulls(i)
            local = (1 - q) * (swarm.g() - swarm.x[i])  # The ring takes in the whole swarm.
            pull = (local + 2 * social, local, 2 * social)[actions[i]]
            swarm.fly(i, 0.55 * swarm.v[i] + (1 + q) * personal + pull)
        np.testing.assert_allclose(waiting(state), swarm.x, atol=1e-12)
        for i in range(size):
            odds[i] = reinforced(odds[i], actions[i], swarm.evaluate(i), 0.01, 0.01)
    assert mutations > 5


def test_the_mutation_frees_it_from_local_minima():
    problem = ds.problems.Rastrigin(10, moved=True, rng=0)
    freed, stuck = (ds.run(problem, ds.DPSOLAPlus(mutation=m), rng=0).fun for m in (0.005, 0))
    assert freed < 1e-9
    assert stuck > 0.9
