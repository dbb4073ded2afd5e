"""The offline tracker on ripples, ridges and kinks."""

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.methods.tracker.offline.severity import Severity
from driftswarm.methods.tracker.offline.summits import Summits
from driftswarm.problems import DynPortal, FreePeaks, MovingPeaks
from driftswarm.scoring import StagedRun


@pytest.mark.parametrize(("walked", "radius"), [(0.03, 0.03), (0.05, 0.05), (0.5, 0.1432)])
def test_a_climber_that_outwalked_its_summit_starts_its_next_visit_wider(walked, radius):
    summits = Summits.of(3, 1, 4)
    climbers = summits.climbers
    climbers.centres[0, 0], summits.displacements[0], summits.absences[0] = walked, 0.03, 1
    summits.revisit(0, 0.03, 0.0)
    assert climbers.radii[0] == pytest.approx(radius, abs=1e-4)


def test_with_short_periods_it_is_well_ahead_of_the_best_rival():
    def error(method):
        problems = [DynPortal.instance("P7", environments=50, rng=seed) for seed in range(6)]
        return sum(ds.run(each, method, rng=0, informed=True).offline_error for each in problems)

    assert error("tracker") < 0.7 * error("spso-ap-ad")


@pytest.mark.parametrize(("kind", "low", "high"), [(FreePeaks, 0.5, 1.0), (MovingPeaks, 0.0, 0.3)])
def test_lines_lose_its_trust_on_kinks_but_not_on_cones(kind, low, high):
    def share_of_rings(seed):
        trial = StagedRun(kind(environments=10, rng=seed), rng=0)
        trial.play()
        return trial.search.state.action_probabilities()["ring"]

    assert low < np.mean([share_of_rings(seed) for seed in range(8)]) < high


@pytest.mark.parametrize(("moves", "shift"), [([1.0] * 12, 1.0), ([1.0, 9.0, 9.0] * 4, 1.15)])
def test_climbers_that_wander_do_not_lengthen_the_shift(moves, shift):
    severity = Severity.unknown()
    for move in moves:
        severity.add(move, 0.0)
    severity.review()
    assert severity.short_shift == pytest.approx(shift)
