"""PSPSO's costs and its rules."""

import numpy as np
from stepping import Bench, cost


def test_pspso_refreshes_one_swarm_an_iteration_and_keeps_70_percent_active():
    bench, formed = Bench("pspso"), 0
    swarms = bench.state.swarms
    assert bench.step() == ("form_swarms", 70)
    for _ in range(100):
        active = bench.state.active_particles()
        assert cost(bench.until("perturb")) == active >= 49
        assert bench.rows().tolist()[0] in bench.state.particles.bests.tolist()
        assert bench.step()[1] <= 7
        if bench.phase == "form_swarms":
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
