"""The leaders of the CEC 2025 competition: their costs and their rules."""

import numpy as np
import pytest
from stepping import Bench, cost

import driftswarm as ds
from driftswarm.methods.dynamic import amp_pso, pspso, spso_ap_ad
from driftswarm.parts import response


def test_spso_rests_converged_trackers_but_the_best():
    bench = Bench("spso-ap-ad")
    bench.run(8000)
    swarms = bench.state.swarms
    bench.until(response.PROBE)
    bench.step()
    assert swarms.best_values[:4].round().tolist() == [1, 3, 9, 12]
    settled = swarms.territories[: swarms.count] <= bench.state.threshold
    assert settled[:3].all()
    assert swarms.asleep[: swarms.count].tolist() == [False, *settled[1:]]
    assert bench.state.threshold == pytest.approx(0.002 * 3**0.5, rel=1e-3)
    awake, asked = swarms.count - settled[1:].sum(), bench.until(response.PROBE)
    assert cost(asked, spso_ap_ad.SEED, spso_ap_ad.FOLLOWERS) == 5 * awake


def test_spso_learns_the_shift_and_puts_trackers_on_a_shell():
    bench = Bench("spso-ap-ad", informed=True)
    for _ in range(4):
        bench.run(5000)
        bench.peaks[:, 0] += 0.03
        bench.state.react()
    assert bench.state.shift == pytest.approx(0.03, rel=0.15)
    distances = np.linalg.norm(bench.rows()[:5] - bench.state.swarms.bests[0], axis=1)
    np.testing.assert_allclose(distances, [0] + [bench.state.shift] * 4)


@pytest.mark.parametrize("variant", ["gi", "original"])
def test_amp_costs_a_step_and_two_trials_a_swarm(variant):
    bench = Bench(ds.AMPPSO(variant=variant))
    state, swarms, slept, injected = bench.state, bench.state.swarms, 0, 0
    for _ in range(250):
        bench.until(response.PROBE)
        count = swarms.count
        steps = np.diff(swarms.starts[: count + 1]) @ ~swarms.asleep[:count]
        trials = 2 * count - state.stagnant[:count].sum()
        slept += swarms.asleep[:count].sum()
        asked = bench.iteration()
        injected += cost(asked, amp_pso.INJECT)
        assert cost(asked) - cost(asked, amp_pso.INJECT) == steps + trials
    assert min(slept, injected) > 0
    assert set(swarms.best_values[: swarms.count].round(3)) >= {1, 3, 9, 12}


def test_amp_reevaluates_its_positions_and_drops_an_unfinished_injection():
    bench = Bench("amp-pso", informed=True)
    bench.step()
    bench.until(amp_pso.INJECT)
    positions = bench.state.particles.positions[: bench.state.batch.first].copy()
    bench.state.react()
    np.testing.assert_array_equal(bench.rows(), positions)
    assert 0.008 < abs(bench.state.particles.velocities[: len(positions)]).max() <= 0.01


def test_pspso_refreshes_one_swarm_an_iteration_and_keeps_70_percent_active():
    bench, formed = Bench("pspso"), 0
    swarms = bench.state.swarms
    assert bench.step() == (pspso.FORM, 70)
    for _ in range(100):
        active = bench.state.active_particles()
        assert cost(bench.until(pspso.REFRESH)) == active >= 49
        assert bench.rows().tolist()[0] in bench.state.particles.bests.tolist()
        assert bench.step()[1] <= 7
        if bench.state.phase == pspso.FORM:
            formed += bench.step()[1]
            assert swarms.end() == 70
    assert formed > 0


def test_pspsos_search_takes_no_notice_of_a_change():
    told, untold = Bench("pspso"), Bench("pspso")
    for bench in (told, untold):
        bench.run(500)
    told.state.react()
    assert told.run(500) == untold.run(500)
    np.testing.assert_array_equal(told.rows(), untold.rows())
