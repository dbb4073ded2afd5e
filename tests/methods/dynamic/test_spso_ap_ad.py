"""SPSO+AP+AD's costs and its rules."""

import numpy as np
import pytest
from stepping import PROBE, Bench, cost


def test_spso_rests_converged_trackers_but_the_best():
    bench = Bench("spso-ap-ad")
    bench.run(8000)
    swarms = bench.state.swarms
    bench.until(PROBE)
    bench.step()
    assert swarms.best_values[:4].round().tolist() == [1, 3, 9, 12]
    settled = swarms.territories[: swarms.count] <= bench.state.threshold
    assert settled[:3].all()
    assert swarms.asleep[: swarms.count].tolist() == [False, *settled[1:]]
    assert bench.state.threshold == pytest.approx(0.002 * 3**0.5, rel=1e-3)
    awake, asked = swarms.count - settled[1:].sum(), bench.until(PROBE)
    assert cost(asked, "move_followers", "move_seed") == 5 * awake


def test_spso_learns_the_shift_and_puts_trackers_on_a_shell():
    bench = Bench("spso-ap-ad", informed=True)
    for _ in range(4):
        bench.run(5000)
        bench.peaks[:, 0] += 0.03
        bench.state.react()
    assert bench.state.shift == pytest.approx(0.03, rel=0.15)
    distances = np.linalg.norm(bench.rows()[:5] - bench.state.swarms.bests[0], axis=1)
    np.testing.assert_allclose(distances, [0] + [bench.state.shift] * 4)
