"""Moving Peaks and its indicators, against DEAP and by hand."""

import numpy as np
import pytest
from deap.benchmarks import movingpeaks as deap

import driftswarm as ds
from driftswarm.problems import MovingPeaks


def copy_peaks(ours, theirs):
    theirs.peaks_position = ours.landscape.centres.T.tolist()
    theirs.peaks_height = ours.landscape.heights.tolist()
    theirs.peaks_width = ours.landscape.widths.tolist()


@pytest.mark.parametrize("scenario", [1, 2, 3])
def test_values_and_offline_error_agree_with_deap(scenario):
    ours = MovingPeaks.scenario(scenario, change_every=50, environments=6, rng=scenario)
    theirs = deap.MovingPeaks(5, **getattr(deap, f"SCENARIO_{scenario}") | {"period": 50})
    rng = np.random.default_rng(0)
    while not ours.done:
        copy_peaks(ours, theirs)
        x = rng.choice(theirs.peaks_position) + rng.normal(size=5) * rng.choice([0.5, 30])
        assert ours(x) == pytest.approx(theirs(x)[0], rel=1e-12, abs=1e-12)
    assert ours.nfev == 300
    assert ours.offline_error == pytest.approx(theirs.offlineError(), rel=1e-12)


@pytest.mark.parametrize("peaks", range(1, 22))
def test_every_peak_counts_and_no_padding_does(peaks):
    problem = MovingPeaks(peaks=peaks, dim=3, initial_height=None, rng=peaks)
    landscape = problem.landscape
    for x in [*landscape.centres.T.copy(), np.zeros(3), np.full(3, 500.0)]:
        cones = landscape.heights - landscape.widths * np.linalg.norm(
            landscape.centres.T - x, axis=1
        )
        assert problem(x) == pytest.approx(cones.max(), rel=1e-12)


def test_the_hilly_shape():
    problem = MovingPeaks(peaks=1, dim=2, shape="hilly", initial_width=2, rng=0)
    x = problem.landscape.centres[:, 0] + [0.3, 0.4]
    assert problem(x) == pytest.approx(50 - 2 * 0.25 - 0.01 * np.sin(5))


def test_indicators_by_hand():
    still = {"shift": 0, "height_severity": 0, "width_severity": 0, "initial_width": 1}
    problem = MovingPeaks(peaks=1, dim=1, change_every=3, environments=2, **still).fresh(trace=6)
    environments = []
    for distance in (4, 2, 3, 9, 5, 6, 0):  # The last is past the end, and is not scored.
        environments.append(problem.environment)
        problem(problem.landscape.centres[0] + distance)
    assert environments == [0, 0, 0, 1, 1, 1, 1]
    np.testing.assert_allclose(problem.trace, [4, 2, 2, 9, 5, 5])
    assert problem.offline_error == pytest.approx(27 / 6)
    assert problem.best_error_before_change == pytest.approx(3.5)


def history(**settings):
    problem = MovingPeaks(change_every=1, environments=300, rng=1, **settings)
    states = []
    while not problem.done:
        peaks = problem.landscape
        states.append((peaks.centres.T.copy(), peaks.heights.copy(), peaks.widths.copy()))
        assert problem.optimum == peaks.heights.max()
        problem(np.zeros(problem.dim))
    return map(np.array, zip(*states, strict=True))


@pytest.mark.parametrize(("correlation", "alignment"), [(0, 0), (0.5, 0.69), (1, 1)])
def test_a_peak_moves_one_shift(correlation, alignment):
    centres, _, _ = history(shift=2, correlation=correlation, box=(0, 1e7))
    moves = np.diff(centres, axis=0)
    np.testing.assert_allclose(np.linalg.norm(moves, axis=2), 2, rtol=1e-6)
    cosines = np.sum(moves[1:] * moves[:-1], axis=2) / 4
    assert cosines.mean() == pytest.approx(alignment, abs=0.03)


def test_a_peak_bounces_like_a_billiard_ball():
    centres, _, _ = history(peaks=1, dim=1, shift=37, correlation=1)
    start, path = centres[0, 0, 0], centres[:, 0, 0]
    straight = [start + way * 37 * np.arange(300) for way in (1, -1)]
    assert any(np.allclose(path, 100 - abs(line % 200 - 100)) for line in straight)


def test_heights_and_widths_wander_by_their_severity_within_their_range():
    _, heights, widths = history(heights=(-1e4, 1e4), width_severity=50)
    assert np.diff(heights, axis=0).std() == pytest.approx(7, rel=0.05)
    assert np.all((widths > 1) & (widths < 12))


def test_the_trace_is_the_offline_error_and_is_kept_only_on_request():
    problem = MovingPeaks(change_every=500, environments=4, rng=0)
    run = ds.run(problem, "ladabpso", rng=0, trace=True)
    assert run.trace.mean() == pytest.approx(run.offline_error)
    assert run.trace[499::500].mean() == pytest.approx(run.best_error_before_change)
    assert ds.run(problem, "ladabpso", rng=0).trace is None


@pytest.mark.parametrize("informed", [False, True])
def test_a_users_own_method_is_scored_and_informed(informed):
    told, notices = [], []

    class Sampler:
        def __init__(self, bounds, maximize, rng):
            self.rng = rng

        def ask(self):
            return self.rng.uniform(0, 100, (7, 5))

        def tell(self, points, values):
            told.extend(points)

        def notify_change(self):
            notices.append(len(told))

    problem = MovingPeaks(change_every=30, environments=7, rng=0)
    run = ds.run(problem, Sampler, rng=0, informed=informed)
    assert notices == ([30, 60, 90, 120, 150, 180] if informed else [])
    assert (run.informed, run.nfev, len(told)) == (informed, 210, 210)
    for x in told:
        problem(x)
    assert problem.offline_error == pytest.approx(run.offline_error, rel=1e-12)
