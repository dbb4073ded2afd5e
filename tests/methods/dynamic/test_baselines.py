"""The LADABPSO paper's baselines: their costs and their rules."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from stepping import Bench, cost

import driftswarm as ds
from driftswarm.methods.dynamic import fmso, mpso
from driftswarm.parts import quantum, response


def test_mqso_costs_110_an_iteration_and_100_a_change():
    bench = Bench("mqso")
    assert bench.step()[1] == 100
    assert cost(bench.run(5 * 110), response.PROBE) == 50
    bench.peaks += 0.01
    asked = bench.run(210)
    assert (cost(asked, response.PROBE), cost(asked, quantum.RESPOND_ALONE)) == (10, 100)
    assert (bench.state.phase, bench.state.turn) == (response.PROBE, 0)


def test_mqsos_quantum_particles_surround_the_latest_best():
    bench = Bench(ds.MQSO(swarms=1, convergence_radius=0), informed=True)
    points = list(bench.rows())
    bench.step()
    for k in range(100):
        best = points[bench.values(np.array(points)).argmin()]
        points.extend(bench.rows())
        assert k % 10 < 5 or np.linalg.norm(points[-1] - best) <= 0.005
        bench.step()


@pytest.mark.parametrize(("radius", "restarts"), [(None, True), (0, False)])
def test_mqso_restarts_the_worst_swarm_once_all_have_converged(radius, restarts):
    bench = Bench(ds.MQSO(swarms=3, exclusion_radius=0, convergence_radius=radius))
    assert (cost(bench.run(2000), quantum.SCATTER) > 0) == restarts
    if restarts:
        bench.until(quantum.SCATTER)
        others = np.delete(bench.state.swarms.best_values, bench.state.turn)
        bench.run(3000)
        assert bench.state.swarms.best_values.min() <= others.min()


def test_amqso_grows_from_one_swarm_to_hold_every_peak():
    bench = Bench("amqso")
    swarms = bench.state.swarms
    assert (swarms.count, len(bench.rows())) == (1, 6)
    bench.run(10_000)
    np.testing.assert_allclose(np.sort(swarms.best_values)[:4], [1, 3, 9, 12], atol=0.1)
    assert swarms.count <= 4 + 3 + 1


def test_amqso_answers_a_change_with_a_cloud_and_keeps_the_old_best():
    bench = Bench("amqso")
    bench.run(3000)
    bench.until(response.PROBE)
    old, swarms, s = bench.rows(), bench.state.swarms, bench.state.turn
    bench.peaks += 0.01
    bench.step()
    assert swarms.best_values[s] == bench.values(old)[0]
    assert len(bench.rows()) == 6
    assert np.linalg.norm(bench.rows() - old, axis=1).max() < 0.01


def test_mpso_costs_as_specified_and_keeps_its_children_apart():
    bench, births = Bench("mpso"), 0
    children = bench.state.children
    for _ in range(150):
        bench.until(response.PROBE)
        before, asked = children.count, bench.iteration()
        born = cost(asked, mpso.BORN, mpso.REPLACED)
        assert born in (0, 10)
        assert cost(asked, mpso.PARENT) == 5
        assert cost(asked, mpso.CHILDREN) == 10 * before + born
        assert np.all(pdist(children.bests[: children.count]) >= 0.3)
        births += born > 0
    assert births >= children.count == 4
    centres = np.repeat(children.bests[:4], 10, axis=0)
    bench.state.react()
    assert len(bench.rows()) == 5 + 40
    assert np.linalg.norm(bench.rows()[5:] - centres, axis=1).max() <= 0.005


@pytest.mark.parametrize(
    ("options", "awake"), [({}, [1, 3]), ({"always_awake": 1}, [1]), ({"margin": 9}, [1, 3, 9])]
)
def test_hmso_rests_the_children_that_lag_until_a_change(options, awake):
    bench = Bench(ds.HMSO(**options))
    bench.run(15_000)
    children, asked = bench.state.children, bench.iteration()
    values = children.best_values[: children.count][~children.asleep[: children.count]]
    assert (children.count, sorted(values.round())) == (4, awake)
    assert cost(asked, mpso.CHILDREN) == 5 * len(awake) + cost(asked, mpso.BORN, mpso.REPLACED)
    bench.state.react()
    assert not children.asleep[:4].any()


def test_fmso_costs_100_and_20_for_each_child():
    bench = Bench(ds.FMSO(max_children=3))
    for _ in range(30):
        asked = bench.iteration()
        assert cost(asked, fmso.OFFSPRING) == 100
        assert 10 <= cost(asked, fmso.CHILDREN) == cost(asked, fmso.MUTANTS) <= 30
    assert sorted(bench.state.children.best_values.round()) == [1, 3, 9]


@pytest.mark.parametrize("capacity", [4, 100])
def test_cellular_thins_crowded_cells_and_keeps_its_best(capacity):
    bench, evicted, best = Bench(ds.CellularPSO(density=3, cells_per_particle=capacity)), 0, np.inf
    for _ in range(60):
        asked = bench.iteration()
        evicted += len(asked) - 1
        assert [count for _, count in asked] == [40] + [1] * (len(asked) - 1)
        cells = np.minimum(bench.state.particles.positions * 10 // 1, 9)
        assert np.unique(cells, axis=0, return_counts=True)[1].max() <= 3
        assert bench.state.particles.best_values.min() <= best
        best = bench.state.particles.best_values.min()
    assert evicted > 0


def test_cellular_keeps_its_first_points_if_a_change_comes_before_their_values():
    bench = Bench("cellular", informed=True)
    first = bench.rows()
    bench.state.react()
    np.testing.assert_array_equal(bench.rows(), first)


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
