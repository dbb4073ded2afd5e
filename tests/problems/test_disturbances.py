"""Noise, irregular periods and drift, and the scores that go with them."""

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.problems import GDBG, GMPB, FreePeaks, MovingPeaks
from driftswarm.scoring import StagedRun

kinds = pytest.mark.parametrize("kind", [MovingPeaks, GMPB, GDBG])


def points(problem, count):
    return np.random.default_rng(0).uniform(*problem.box, (count, problem.dim))


@pytest.mark.parametrize("kind", [MovingPeaks, GMPB, GDBG, FreePeaks])
def test_noise_reaches_the_readings_but_not_the_landscapes_or_scores(kind):
    plain = kind(change_every=500, environments=8, rng=1)
    noisy = plain.replace(noise=0.4)
    errors = [noisy(x) - plain(x) for x in points(plain, 4000)]
    assert np.std(errors) == pytest.approx(0.4, rel=0.05)
    assert abs(np.mean(errors)) < 0.03
    assert noisy.offline_error == plain.offline_error
    assert noisy.mean_trial_error == plain.mean_trial_error


def test_irregular_periods_span_their_range_and_keep_the_budget():
    problem, environments = MovingPeaks(change_every=100, irregularity=0.5, rng=2), []
    while not problem.done:
        environments.append(problem.environment)
        problem(np.zeros(5))
    lengths = np.bincount(environments)[:-1]
    assert len(environments) == problem.budget == 10_000
    assert 50 <= lengths.min() < 60
    assert 140 < lengths.max() <= 150


@kinds
def test_drift_covers_one_shift_a_period_in_even_steps(kind):
    problem = kind(peaks=3, change_every=50, environments=3, shift=0.5, drift=True, rng=3)
    centres = []
    for x in points(problem, 100):
        assert problem.optimum == problem.landscape.heights.max()
        centres.append(problem.landscape.centres.copy())
        problem(x)
        assert not problem.landscape.changed
    steps = np.diff(centres[49:], axis=0)
    np.testing.assert_allclose(np.linalg.norm(steps, axis=1), 0.5 / 50)
    np.testing.assert_allclose(np.linalg.norm(steps.sum(axis=0), axis=0), 0.5)
    assert problem.offline_error == problem.mean_trial_error


def test_drift_stays_within_bounds():
    problem = MovingPeaks(change_every=3, shift=170.0, height_severity=90.0, drift=True, rng=4)
    landscape = problem.landscape
    for x in points(problem, 300):
        problem(x)
        assert np.all((landscape.centres >= 0) & (landscape.centres <= 100))
        assert np.all((landscape.heights >= 30) & (landscape.heights <= 70))
        assert np.all((landscape.widths >= 1) & (landscape.widths <= 12))


@pytest.mark.parametrize("options", [{"noise": 1.0}, {"drift": True}])
def test_the_scores_match_a_plain_loop(options):
    problem = MovingPeaks(change_every=200, environments=4, rng=5, **options)
    run = ds.run(problem, "tracker", rng=6)  # The run is short, so every evaluation is audited.
    optimizer, trials, beliefs = ds.Optimizer(problem.bounds, maximize=True, rng=6), [], []
    while not problem.done:
        asked = optimizer.ask(1)
        trials.append(problem.optimum - problem.peek(asked[0]))
        optimizer.tell(asked, [problem(asked[0])])
        beliefs.append(problem.optimum - problem.peek(optimizer.best.x))
    assert run.mean_trial_error == pytest.approx(np.mean(trials))
    assert run.tracking_error == pytest.approx(np.mean(beliefs))

    def factory(bounds, maximize, rng):
        return ds.Optimizer(bounds, maximize=maximize, rng=rng)

    assert ds.run(problem, factory, rng=6).tracking_error == pytest.approx(np.mean(beliefs), 0.2)


def test_audits_change_nothing_and_do_not_depend_on_stages():
    problem = MovingPeaks(change_every=300, environments=10, rng=7)
    plain, audited = (ds.run(problem, "tracker", rng=0, audits=audits) for audits in (None, 37))
    assert plain.tracking_error is None
    assert audited.offline_error == plain.offline_error
    staged = StagedRun(problem, "tracker", rng=0, audits=37)
    for until in range(0, 3100, 77):
        staged.play(until)
    assert staged.result() == audited
