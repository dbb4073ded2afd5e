import math

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

import driftswarm as ds
from driftswarm.methods.adaptive.jacobian import quadratic_program

BOX, WEIGHTS = [(-5, 5)] * 5, np.arange(1.0, 6.0)
LEAST = -math.sqrt(WEIGHTS @ WEIGHTS)  # Of WEIGHTS @ x on the unit ball.


def ball(x):
    return ds.Outcome(WEIGHTS @ x, constraints=[x @ x - 1, x[0] - 4])


@pytest.mark.parametrize("seed", range(12))
def test_a_quadratic_program_agrees_with_slsqp(seed):
    rng, room = np.random.default_rng(seed), (np.full(4, -0.5), np.full(4, 0.7))
    basis, gradient = rng.normal(size=(4, 4)) + 3 * np.eye(4), rng.normal(size=4)
    slopes, hessian = rng.normal(size=(6, 4)), np.linalg.inv(basis @ basis.T)
    limits = slopes @ rng.uniform(-0.4, 0.4, 4) + 0.1 * rng.random(6)
    step, multipliers = quadratic_program.solve(basis, gradient, slopes, limits, room)
    peer = minimize(
        lambda d: gradient @ d + d @ hessian @ d / 2,
        np.zeros(4),
        bounds=np.transpose(room),
        constraints=LinearConstraint(slopes, ub=limits),
        tol=1e-14,
    )
    assert step == pytest.approx(peer.x, abs=1e-5)
    is_inside = (room[0] < step) & (step < room[1])
    assert (gradient + hessian @ step + multipliers @ slopes)[is_inside] == pytest.approx(
        0, abs=1e-7
    )


def test_contradictory_rows_have_no_solution():
    slopes, room = np.array([[1.0], [-1.0]]), (np.array([-9.0]), np.array([9.0]))
    assert quadratic_program.solve(np.eye(1), np.ones(1), slopes, np.array([-1, -1]), room) is None


def hiding(x):
    return ball(x) if x @ x <= 1 else ds.Outcome(None, constraints=ball(x).constraints)


def failing(x):
    return math.nan if hash(tuple(x.tolist())) % 10 == 0 else ball(x)


def growing(x):
    """It stops at the first constraint that is broken."""
    return ball(x) if x @ x <= 1 else ds.Outcome(WEIGHTS @ x, constraints=[x @ x - 1])


@pytest.mark.parametrize("x0", [None, [0.1] * 5, [3] * 5])
@pytest.mark.parametrize("function", [ball, hiding, failing, growing])
def test_a_curved_constraint_is_met_from_inside_in_few_simulations(function, x0):
    result = ds.minimize(function, BOX, x0=x0, max_evals=400, target=LEAST + 1e-5, rng=0)
    assert result.success
    assert result.x @ result.x <= 1


def test_a_narrow_band_stands_for_an_equality():
    def band(x):
        return ds.Outcome(-(WEIGHTS @ x), constraints=[x @ x - 1 - 1e-6, 1 - 1e-6 - x @ x])

    assert ds.minimize(band, x0=[2] * 5, max_evals=300, target=LEAST + 1e-5, rng=0).success


def test_cheap_rules_and_measured_constraints_act_together():
    rule = LinearConstraint([0, 0, 0, 0, 1], 0, 0)
    result = ds.minimize(ball, BOX, constraints=rule, max_evals=200, rng=0)
    assert result.fun == pytest.approx(-math.sqrt(30), abs=1e-6)


def test_whole_variables_are_searched_beside_real_ones():
    def beams(x):
        return ds.Outcome(
            x[0] * x[1] + 0.1 * x[0] + x[2], constraints=[40 - x[0] * x[1] ** 0.5 * x[2]]
        )

    least = min(3 * (400 / n) ** (1 / 3) + 0.1 * n for n in range(1, 41))
    space = [ds.Integer(1, 40), (0.01, 9), (0.01, 20)]
    assert ds.minimize(beams, space, max_evals=1500, target=least + 1e-6, rng=0).success


def test_a_curved_valley_along_a_constraint_is_followed_without_crawling():
    def valley(x):
        """The value presses on the constraint 10,000 times harder than it slopes along it."""
        wall = np.sum(np.sin(x[1:])) - x[0]
        return ds.Outcome(-1e4 * wall + np.sum((x[1:] - 2) ** 2), constraints=[wall])

    assert ds.minimize(valley, BOX, x0=[1, 0, 0, 0, 0], max_evals=500, target=1e-6, rng=0).success


def test_free_workers_probe_around_a_trial_before_its_outcome_is_in():
    optimizer = ds.Optimizer(BOX, "adaptive", x0=[0.1] * 5, rng=0)
    for _ in range(16):
        points = optimizer.ask(8)
        optimizer.tell(points, [ball(x) for x in points])
    assert optimizer.best.fun == pytest.approx(LEAST, abs=1e-4)


def test_it_waits_for_no_late_or_lost_point():
    optimizer, rng, out = ds.Optimizer(BOX, "adaptive", rng=0), np.random.default_rng(0), []
    for _ in range(1200):
        out += [*optimizer.ask(1)]
        if len(out) > 8:
            x = out.pop(rng.integers(len(out)))
            if rng.random() > 0.1:
                optimizer.tell([x], [ball(x)])
    assert optimizer.best.fun == pytest.approx(LEAST, abs=1e-6)


def test_a_checkpoint_restores_the_search_exactly(tmp_path):
    whole = ds.minimize(ball, BOX, max_evals=300, rng=1)
    for budget in [*range(3, 300, 47), 300]:
        result = ds.minimize(ball, BOX, max_evals=budget, rng=1, checkpoint=tmp_path / "c")
    assert result.trials["fun"].tolist() == whole.trials["fun"].tolist()
