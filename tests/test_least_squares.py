import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
import scipy.optimize
from scipy.optimize import LinearConstraint, NonlinearConstraint

import driftswarm as ds
from driftswarm.checkpoints import journal
from driftswarm.engine.fit import MAX_SAVED_RESIDUALS
from driftswarm.engine.trial import Trial

TIMES = np.linspace(0, 5, 40)
NOISE = 0.02 * np.random.default_rng(0).normal(size=40)
DATA = 3 * np.exp(-1.3 * TIMES) + 0.5 + NOISE
GUESS, BOX = [2.0, 1.0, 1.0], [(0, 100), (0, 50), (-100, 100)]
LINE = np.column_stack([np.ones(40), TIMES])


def curve(t, a, b, c):
    return a * np.exp(-b * t) + c


def decay(x):
    return curve(TIMES, *x) - DATA


BEST, COVARIANCE = scipy.optimize.curve_fit(curve, TIMES, DATA, GUESS, xtol=1e-14, ftol=1e-14)
STDERR = np.sqrt(COVARIANCE.diagonal())


def assert_is_the_fit(fit):
    assert fit.x == pytest.approx(BEST, rel=1e-5)
    assert fit.fun == pytest.approx(np.sum(decay(BEST) ** 2))
    assert fit.stderr == pytest.approx(STDERR, rel=1e-3)


def counted(function):
    def counting(x):
        counting.calls += 1
        return function(x)

    counting.calls = 0
    return counting


def test_a_fit_from_a_guess_agrees_with_scipy_and_costs_no_more():
    ours, theirs = counted(decay), counted(decay)
    fit = ds.least_squares(ours, x0=GUESS)
    scipy.optimize.least_squares(theirs, GUESS)
    assert_is_the_fit(fit)
    assert fit.covariance == pytest.approx(COVARIANCE, rel=1e-3)
    assert ours.calls == fit.nfev == len(fit.trials["fun"]) <= 1.25 * theirs.calls
    assert (fit.success, fit.message) == (True, "adaptive converged")
    assert repr(fit).startswith(f"Fit(x=[{fit.x[0]:.6g}, ")
    assert f"stderr=[{STDERR[0]:.2g}, " in repr(fit)
    assert pickle.loads(pickle.dumps(fit)).stderr.tolist() == fit.stderr.tolist()


def test_a_budget_is_spent_and_does_not_change_the_points():
    short, long = (ds.least_squares(decay, BOX, max_evals=n, rng=1) for n in (150, 300))
    assert long.nfev == 300
    assert long.trials["x1"][:150].tolist() == short.trials["x1"].tolist()
    assert_is_the_fit(long)


def test_a_narrow_peak_is_found_in_a_wide_box_and_from_a_guess_that_misses_it():
    def peak(x):
        return x[0] * np.exp(-(((TIMES - x[1]) / x[2]) ** 2))

    data, box = peak([2, 3.1, 0.3]) + NOISE, [(0, 100), (-50, 50), (0.01, 20)]
    for options in ({"max_evals": 1000}, {"x0": [1, 40, 0.5]}):
        fit = ds.least_squares(lambda x: peak(x) - data, box, rng=0, **options)
        assert fit.x == pytest.approx([2, 3.1, 0.3], abs=0.05)


def test_names_arguments_and_a_log_scale_keep_the_users_units():
    space = {"a": ds.Real(1e-3, 1e3, log=True), "b": (0, None), "c": (-1, 1)}
    x0 = dict(zip(space, GUESS, strict=True))
    fit = ds.least_squares(lambda p, t: curve(t, **p) - DATA, space, x0, args=(TIMES,))
    assert list(fit.stderr) == ["a", "b", "c"]
    assert list(fit.stderr.values()) == pytest.approx(STDERR, rel=1e-3)


def test_batches_workers_and_compiled_functions_visit_the_same_points():
    plain = ds.least_squares(decay, x0=GUESS, rng=0)
    with ThreadPoolExecutor(3) as pool:
        others = [ds.least_squares(decay, x0=GUESS, rng=0, workers=pool, asynchronous=False)]
        assert_is_the_fit(ds.least_squares(decay, BOX, GUESS, workers=pool))
    others += [ds.least_squares(lambda xs: [*map(decay, xs)], x0=GUESS, rng=0, batch=True)]
    for other in others:
        assert other.trials["fun"].tolist() == plain.trials["fun"].tolist()
    assert ds.least_squares(numba.njit(lambda x: x), x0=[1.0]).x == pytest.approx([0], abs=1e-9)


def test_a_function_may_reuse_its_array():
    shared = np.empty(40)

    def reusing(x):
        shared[:] = decay(x)
        return shared

    assert_is_the_fit(ds.least_squares(reusing, x0=GUESS))


def test_a_variable_at_its_bound_is_exactly_there_and_is_named():
    fit = ds.least_squares(decay, [(0, 9), (0, 9), (0.6, 9)], GUESS)
    held, _ = scipy.optimize.curve_fit(lambda t, a, b: curve(t, a, b, 0.6), TIMES, DATA)
    assert fit.x[2] == 0.6
    assert fit.x[:2] == pytest.approx(held, rel=1e-4)
    assert fit.message.endswith("at a bound: x2")
    assert fit.nfev < 40


def test_fixed_and_whole_variables_are_held_in_the_covariance():
    data = 2 * TIMES**3 + 1 + NOISE
    space = [(0, 9), ds.Integer(1, 6), (1, 1)]
    fit = ds.least_squares(lambda x: x[0] * TIMES ** x[1] + x[2] - data, space, [1, 1, 1], rng=0)
    assert fit.x == pytest.approx([2, 3, 1], rel=1e-3)
    expected = math.sqrt(fit.fun / 39 / np.sum(TIMES**6))
    assert fit.stderr == pytest.approx([expected, math.nan, 0], rel=1e-3, nan_ok=True)


@np.errstate(over="ignore")
def test_only_the_variables_that_the_data_do_not_determine_have_infinite_errors():
    fit = ds.least_squares(lambda x: decay([x[0] * x[3], x[1], x[2]]), x0=[*GUESS, 1, 1], rng=0)
    assert fit.x[0] * fit.x[3] == pytest.approx(BEST[0], rel=1e-4)
    assert fit.stderr == pytest.approx([math.inf, *STDERR[1:], math.inf, math.inf], rel=1e-3)
    assert fit.message.endswith("the data do not determine x0, x3, x4")


@pytest.mark.parametrize("x0", [[1, 1], [1, 1, 1]])
def test_too_few_residuals_are_solved_but_give_no_errors(x0):
    fit = ds.least_squares(lambda x: [x @ x - 9, x[0] - 2], x0=x0)
    assert fit.fun < 1e-18
    assert fit.nfev < 60
    assert np.isinf(fit.stderr).all()


def test_variables_of_awkward_sizes_get_probes_that_suit_them():
    epoch = 1.7e9

    def pulse(t, a, at, c):
        return 1e-9 * a * np.exp(-((t - at) ** 2)) + c

    data = pulse(TIMES, 2e9, 2.2, 0) + NOISE
    best, covariance = scipy.optimize.curve_fit(pulse, TIMES, data, [2e9, 2, 0.1])
    fit = ds.least_squares(lambda x: pulse(epoch + TIMES, *x) - data, x0=[1e9, epoch + 2, 0])
    assert fit.x - [0, epoch, 0] == pytest.approx(best, rel=1e-3, abs=1e-5)
    assert fit.stderr == pytest.approx(np.sqrt(covariance.diagonal()), rel=0.02)


def test_a_model_in_single_precision_is_fitted():
    fit = ds.least_squares(lambda x: curve(*map(np.float32, (TIMES, *x))) - DATA, x0=GUESS, rng=0)
    assert (abs(fit.x - BEST) < 0.05 * STDERR).all()
    assert fit.stderr == pytest.approx(STDERR, rel=0.05)
    assert fit.nfev < 150


def test_large_residuals_cost_no_more_than_in_scipy():
    times = np.arange(1, 21) / 5

    def brown_dennis(x):
        return (x[0] + times * x[1] - np.exp(times)) ** 2 + (
            x[2] + x[3] * np.sin(times) - np.cos(times)
        ) ** 2

    fit, theirs = ds.least_squares(brown_dennis, x0=[25, 5, -5, -1]), counted(brown_dennis)
    assert fit.fun == pytest.approx(2 * scipy.optimize.least_squares(theirs, [25, 5, -5, -1]).cost)
    assert fit.nfev <= 1.25 * theirs.calls


def test_an_exact_fit_at_zero_ends():
    def powell(x):
        return [x[0] + 10 * x[1], x[2] - x[3], (x[1] - 2 * x[2]) ** 2, (x[0] - x[3]) ** 2]

    fit = ds.least_squares(powell, x0=[3, -1, 0, 1])
    assert fit.fun < 1e-20
    assert fit.nfev < 200


def test_a_phase_is_followed_across_its_seam():
    data = np.sin(2 * TIMES - 0.2)
    space = [ds.Real(0, 2 * math.pi, periodic=True)]
    fit = ds.least_squares(lambda x: np.sin(2 * TIMES + x[0]) - data, space, [0.5])
    assert fit.x == pytest.approx([2 * math.pi - 0.2])
    assert fit.nfev < 20


def test_an_equality_is_kept_and_enters_the_covariance():
    data = 1 + 2 * TIMES + NOISE
    rule = LinearConstraint([1, 1], 2.9, 2.9)
    fit = ds.least_squares(lambda x: LINE @ x - data, x0=[0, 0], constraints=rule)
    slope = (TIMES - 1) @ (data - 2.9) / np.sum((TIMES - 1) ** 2)
    variance = fit.fun / 39 / np.sum((TIMES - 1) ** 2)
    assert fit.x == pytest.approx([2.9 - slope, slope], rel=1e-6)
    assert fit.covariance == pytest.approx(variance * np.array([[1, -1], [-1, 1]]), rel=1e-3)
    assert fit.nfev < 40


@pytest.mark.parametrize("most", [3.0, 9.0])
def test_a_curved_inequality_holds_the_fit_only_if_it_must(most):
    rule = NonlinearConstraint(lambda x: x[0] * x[1], -math.inf, most)
    options = {"method": "SLSQP", "constraints": rule, "tol": 1e-14}
    peer = scipy.optimize.minimize(lambda x: np.sum(decay(x) ** 2), GUESS, **options)
    fit = ds.least_squares(decay, BOX, [10, 2, 1], constraints=rule)
    assert fit.fun == pytest.approx(peer.fun, rel=1e-6)
    assert fit.nfev < 100


@pytest.mark.parametrize("failure", [math.nan, [math.inf] * 40, np.r_[math.nan, np.zeros(39)]])
def test_failed_points_are_passed_by(failure):
    def patchy(x):
        return failure if patchy_calls.calls % 4 == 1 else decay(x)

    fit = ds.least_squares(patchy_calls := counted(patchy), BOX, GUESS, max_evals=200, rng=0)
    assert fit.n_failed == 50
    assert_is_the_fit(fit)


def test_a_fit_that_has_no_value_or_was_cut_short_says_so():
    failed = ds.least_squares(lambda x: math.nan, BOX, max_evals=50)
    assert not failed.success
    assert np.isnan(failed.stderr).all()
    short = ds.least_squares(decay, x0=GUESS, max_evals=5, noisy=False)
    assert np.isnan(short.stderr).all()
    assert "no standard errors" in short.message


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (lambda x: np.ones(3 + int(x[0] != 1)), {"on_error": "skip"}, "4 residuals, but 3 before"),
        (lambda x: [], {}, "at least one residual"),
        (lambda x: [x, [1, 2]], {}, r"must return numbers, not .*\]$"),
        (lambda x: x * 1j, {}, "real numbers"),
        (lambda x: ds.Outcome(1.0), {}, "not an Outcome"),
        (lambda x: x[0], {"batch": True}, "a row for each point"),
        (decay, {"max_eval": 9}, "max_evals"),
        (None, {}, "must be a function"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(function, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        ds.least_squares(function, [(0, 2)], [1], **options)


def test_a_warm_start_is_a_guess():
    earlier = ds.least_squares(lambda x: decay(x) + 0.1, x0=GUESS)
    fit = ds.least_squares(decay, BOX, warm_start=earlier)
    assert_is_the_fit(fit)
    assert fit.nfev < 25


def test_a_fit_resumes_exactly_from_any_point(tmp_path):
    whole = ds.least_squares(decay, BOX, max_evals=90, rng=2)
    for budget in [*range(1, 90, 7), 90, 90]:
        fit = ds.least_squares(decay, BOX, max_evals=budget, rng=2, checkpoint=tmp_path / "c")
    assert fit.trials["fun"].tolist() == whole.trials["fun"].tolist()
    assert fit.stderr.tolist() == whole.stderr.tolist()


def test_the_journal_holds_residuals_unless_they_are_too_many():
    trials = [
        Trial(1, np.ones(2), 1.0, note={"a": 1}, residuals=np.arange(float(length)))
        for length in (3, MAX_SAVED_RESIDUALS + 1)
    ]
    few, many = journal.decode(journal.encode(trials, 7), 7)
    assert (few.residuals.tolist(), few.note, many.residuals) == ([0, 1, 2], {"a": 1}, None)


@pytest.mark.parametrize("first_budget", [2, 6, 11])
def test_a_checkpoint_leaves_out_a_great_many_residuals_and_still_resumes(tmp_path, first_budget):
    def many(x):
        return np.tile(decay(x), MAX_SAVED_RESIDUALS // 20)

    ds.least_squares(many, x0=GUESS, max_evals=first_budget, checkpoint=tmp_path / "c")
    assert (tmp_path / "c").stat().st_size < 8 * MAX_SAVED_RESIDUALS * 2
    fit = ds.least_squares(many, x0=GUESS, checkpoint=tmp_path / "c")
    assert fit.stderr == pytest.approx(STDERR * math.sqrt(37 / (2 * MAX_SAVED_RESIDUALS)), rel=1e-3)
    assert fit.nfev < 40
