"""What LADABPSO+ changes in LADABPSO, and that it changes nothing else."""

import numpy as np
import pytest
from stepping import PROBE, Bench, started_state

import driftswarm as ds


def settled(**settings):
    bench = Bench(ds.LADABPSOPlus(**settings))
    bench.run(6000)
    bench.until(PROBE)
    return bench


def gaps(bench):
    """From each peak to each swarm's best."""
    swarms = bench.state.swarms
    return np.linalg.norm(bench.peaks[:, None] - swarms.bests[: swarms.count], axis=2)


def test_one_swarm_that_mutates_anywhere_is_ladabpso():
    ours = Bench(ds.LADABPSOPlus(max_swarms=1, mutation_reach=None), informed=True)
    theirs = Bench(ds.LADABPSO(particles=5), informed=True)
    for _ in range(200):
        np.testing.assert_array_equal(ours.rows(), theirs.rows())
        assert ours.step() == theirs.step()


def test_each_peak_gets_one_swarm_and_the_best_is_refined_most():
    found = gaps(settled())
    assert (found < 0.02).sum(axis=1).tolist() == [1, 1, 1, 1]
    assert found[0].min() < 1e-6 < found[1:].min()


def test_equal_turns_refine_every_peak():
    assert gaps(settled(turns="equal")).min(axis=1).max() < 1e-3


def test_the_worst_swarm_makes_room():
    found = gaps(settled(max_swarms=3))
    assert found.shape[1] <= 3
    assert found[:2].min(axis=1).max() < 0.02


def test_automata_stay_with_their_particles_as_swarms_come_and_go():
    bench = Bench(ds.LADABPSOPlus(reward=0, penalty=0, initial_probabilities="random"))
    before = bench.state.automata.probabilities[5:].copy()
    bench.run(3000)
    bench.until(PROBE)
    bench.state.swarms.remove(0)  # The others move to its rows.
    np.testing.assert_array_equal(bench.state.automata.probabilities[5:], before)
    bench.until("learn")
    state = bench.state
    names = state.swarms.names[state.swarms.starts[state.current] :][:5]
    np.testing.assert_array_equal(state.automata.probabilities[:5], before[names - 5])


def test_the_deluge_redraws_coordinates_near_the_best():
    bench, furthest = Bench(ds.LADABPSOPlus(p_min=1, p_max=1)), []
    for _ in range(40):
        bench.until("accept")
        state = bench.state
        memories = state.particles.bests[state.swarms.starts[state.current] :][:5]
        radius = np.linalg.norm(memories - memories.mean(axis=0), axis=1).mean()
        offsets = bench.rows() - state.particles.bests[state.swarm.leader]
        furthest.append(np.abs(offsets).max() / (2 * radius / 3**0.5))
        bench.step()
    assert 0.95 < max(furthest) <= 1


@pytest.mark.parametrize(("response", "kept"), [("keep-best", True), ("restart", False)])
def test_a_change_has_each_swarms_best_evaluated_again(response, kept):
    bench = settled(response=response)
    bests = bench.state.swarms.bests[: bench.state.swarms.count].copy()
    bench.peaks += 0.01
    bench.step()
    assert (bench.rows() == bests).all(axis=1).tolist() == [kept] * len(bests)


@pytest.mark.parametrize("shift", [0.002, 0.08])
def test_it_measures_the_shift_and_follows_every_peak(shift):
    bench = settled()
    for change in range(11):
        bench.peaks[:, 0] += shift * (-1) ** change
        bench.run(1500)
    assert bench.state.changes == 11
    assert bench.state.shift == pytest.approx((0.05 + 10 * shift) / 11, rel=0.05)
    assert gaps(bench).min(axis=1).max() < 0.02


def test_it_beats_hmso():
    problem = ds.problems.MovingPeaks(peaks=50, change_every=1000, rng=0)
    ours = ds.run(problem, "ladabpso-plus", rng=0).offline_error
    assert ours < 0.85 * ds.run(problem, "hmso", rng=0).offline_error


def test_it_does_not_take_the_period_from_the_problem():
    states = [started_state(name, 3, period=500) for name in ("ladabpso", "ladabpso-plus")]
    assert [state.interval for state in states] == [500, 0]
