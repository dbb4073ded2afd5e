"""The online tracker at cliffs, measured limits and rules."""

import numpy as np
import pytest
from drifting_bell import NOISE, SQUARE, online, play
from scipy.optimize import LinearConstraint, NonlinearConstraint

import driftswarm as ds


def ramp(x, tick):
    """It rises along x[0], up to an edge that drifts. The best value there is 0."""
    over = x[0] + 0.5 * x[1] - 2.0 - tick / 2000
    return over - 0.2 * (x[1] - 1.0) ** 2 + 0.01 * NOISE[tick, 0], over


@pytest.mark.parametrize("kind", ["measured", "cliff", "failure", "flag"])
def test_it_stays_just_behind_an_edge(kind):
    def measure(x, tick):
        value, over = ramp(x, tick)
        if kind == "measured":
            return ds.Outcome(value, constraints=[over + 0.02 * NOISE[tick, 1], -1.0])
        if kind == "flag":
            return ds.Outcome(value, constraints=[np.sign(over)])
        return value if over <= 0 else value - 3.0 if kind == "cliff" else np.nan

    trials = play(online(x0=(0.0, 0.0)), measure, 1500)
    values, overs = np.transpose([ramp(x, tick) for tick, x in enumerate(trials)])[:, 200:]
    assert np.mean(overs > 0.0) < 0.05
    assert values.mean() > -0.3
    assert kind != "measured" or overs.max() < 0.05


@pytest.mark.parametrize("max_step", [None, 0.02])
def test_a_known_constraint_is_never_broken(max_step):
    method = ds.Tracker(online=True, max_step=max_step)
    rule = LinearConstraint([1.0, 0.5], ub=2.0)
    optimizer = ds.Optimizer(SQUARE, method, maximize=True, x0=[0, 0], constraints=rule, rng=0)
    trials = play(optimizer, lambda x, tick: ramp(x, 0)[0] + 0.01 * NOISE[tick, 1], 600)
    assert (trials @ [1.0, 0.5]).max() <= 2.0 + 1e-8
    assert np.linalg.norm(np.diff(trials, axis=0), axis=1).max() <= 10 * (max_step or 1)
    assert (trials[300:] @ [1.0, 0.5]).mean() > 1.8


@pytest.mark.parametrize("late", [0, 3])
@pytest.mark.parametrize(
    ("rule", "top", "best"),
    [  # At each best point the gradient is normal to the edge, or between the corner's normals.
        (LinearConstraint([1, 1], ub=2), (4, 2.5), (0, 2)),
        (LinearConstraint([[1, 1], [0, 1]], ub=[2, 1]), (4, 2.5), (1, 1)),
        (NonlinearConstraint(lambda x: x @ x, 0, 9), (3.6, 2.7), (1.8, 2.4)),
        (NonlinearConstraint(lambda x: x @ x, 9, np.inf), (0.9, -2.25), (1.8, -2.4)),
    ],
)
def test_it_finds_the_best_point_along_a_known_constraint(rule, top, best, late):
    def measure(x, tick):
        return 0.05 * NOISE[tick, 0] - (x - top) ** 2 @ [1, 8]

    method = ds.Tracker(online=True)
    optimizer = ds.Optimizer(SQUARE, method, maximize=True, x0=[2.5, -1], constraints=rule, rng=0)
    np.testing.assert_allclose(play(optimizer, measure, 300, late)[200:].mean(0), best, atol=0.15)


def test_it_soon_leaves_a_start_that_breaks_a_measured_constraint():
    def measure(x, tick):
        return ds.Outcome(ramp(x, tick)[0], constraints=[x.sum() + 0.1 * NOISE[tick, 1]])

    breaches = [(play(online(rng=seed), measure, 20).sum(1) > 0).sum() for seed in range(10)]
    assert np.mean(breaches) < 6


def test_a_measured_constraint_holds_where_it_meets_a_bound():
    def measure(x, tick):
        over = x[1] - 0.6 * x[0] + 0.01 * NOISE[tick, 1]
        return ds.Outcome(x[1] - 0.59 * x[0] + 0.02 * NOISE[tick, 0], constraints=[over])

    for seed in range(5):
        assert (play(online(x0=(4.0, 2.0), rng=seed), measure, 500) @ [-0.6, 1]).max() < 0.15
