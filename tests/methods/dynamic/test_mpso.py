"""mPSO and HmSO: their costs and their rules."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from stepping import PROBE, Bench, cost

import driftswarm as ds

BIRTH = ("refill_parent", "move_children")  # These take the values of new particles.


def test_mpso_costs_as_specified_and_keeps_its_children_apart():
    bench, births = Bench("mpso"), 0
    children = bench.state.children
    for _ in range(150):
        bench.until(PROBE)
        before, asked = children.count, bench.iteration()
        born = cost(asked, *BIRTH)
        assert born in (0, 10)
        assert cost(asked, "leave_territories") == 5
        assert cost(asked, "learn_children") == 10 * before + born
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
    assert cost(asked, "learn_children") == 5 * len(awake) + cost(asked, *BIRTH)
    bench.state.react()
    assert not children.asleep[:4].any()
