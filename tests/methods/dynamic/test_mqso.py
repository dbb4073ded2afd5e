"""mQSO and adaptive mQSO: their costs and their rules."""

import numpy as np
import pytest
from stepping import PROBE, Bench, cost

import driftswarm as ds


def test_mqso_costs_110_an_iteration_and_100_a_change():
    bench = Bench("mqso")
    assert bench.step()[1] == 100
    assert cost(bench.run(5 * 110), PROBE) == 50
    bench.peaks += 0.01
    asked = bench.run(210)
    assert (cost(asked, PROBE), cost(asked, "recover_alone")) == (10, 100)
    assert (bench.phase, bench.state.swarms.current) == (PROBE, 0)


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
    assert (cost(bench.run(2000), "end_restart") > 0) == restarts
    if restarts:
        bench.until("end_restart")
        others = np.delete(bench.state.swarms.best_values, bench.state.swarms.current)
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
    bench.until(PROBE)
    old, swarms, s = bench.rows(), bench.state.swarms, bench.state.swarms.current
    bench.peaks += 0.01
    bench.step()
    assert swarms.best_values[s] == bench.values(old)[0]
    assert len(bench.rows()) == 6
    assert np.linalg.norm(bench.rows() - old, axis=1).max() < 0.01
