"""DynPORTAL against the reference values and a plain formula."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.problems import DynPortal, make_problem
from driftswarm.problems.dynportal.environments import SIDED, SINGLE

REFERENCE = Path(__file__).parents[3] / "shared/data/dynportal_reference.json"
needs_reference = pytest.mark.skipif(
    not REFERENCE.exists(), reason="the reference values are not distributed"
)


def in_environment(case, number):
    problem = DynPortal(
        peaks=case["components"],
        dim=case["dimension"],
        shift=case["shift"],
        rng=case["seed"],
        change_every=1,
        environments=number,
    )
    for _ in range(number - 1):
        problem(np.zeros(problem.dim))
    return problem


@needs_reference
def test_a_seed_gives_the_reference_landscapes():
    reference = json.loads(REFERENCE.read_text())
    for case in reference["environments"]:
        problem = in_environment(case, case["environment"])
        assert problem.optimum == pytest.approx(case["optimum"], rel=1e-12)
        values = [problem.peek(x) for x in case["points"]]
        assert values == pytest.approx(case["values"], rel=1e-9, abs=1e-9)
    for case in reference["runs"]:
        assert in_environment(case, 1).optimum == pytest.approx(case["first_optimum"], rel=1e-12)
        problem = in_environment(case, 100)
        assert problem.optimum == pytest.approx(case["last_optimum"], rel=1e-12)
        assert problem(case["last_point"]) == pytest.approx(case["last_value"], rel=1e-9)


def plain_peak(state, peak, x, s=0.1, e=1e-12):
    entry, dim = state.first + peak, len(x)
    one = dict(zip(SINGLE, state.single[entry], strict=True))
    both = dict(zip(SIDED, state.sided[entry].reshape(-1, 2, dim), strict=True))
    z = (x - state.centres[:, peak]) @ state.rotations[entry]
    for kind in ["L", *("PWIS"[k] for k in state.extras[entry] if k >= 0), "drop"]:
        v, t, r = {name: np.where(z >= 0, *both[name]) for name in both}, abs(z), np.sqrt(z @ z)
        if kind == "L":
            g = np.log(t + e)
            waves = np.sin(v["L.w1"] * g) + np.sin(v["L.w2"] * g)
            z = np.sign(z) * np.exp(g + v["L.mu"] * (1 - np.exp(-100 * t**2)) * waves)
        elif kind == "P":
            z = z * (1 + v["P.mu"] * (1 - np.exp(-v["P.gamma"] * t / s)) * np.sin(v["P.w"] * t / s))
        elif kind == "W":
            u = (v["W.w"] * t / (s * one["W.eta"])) ** 2
            z = z * (1 - s * v["W.mu"] * u * np.exp(-u) * np.cos(v["W.w"] * t / s) / (t + e))
        elif kind == "I":
            sines = np.sin(v["I.w"] * z)
            others = np.where(np.eye(dim), 1, sines**2).prod(axis=1)
            z = z + 2 ** ((dim - 1) / 2) * v["I.mu"] * sines * others
        elif kind == "S":
            wave = r ** one["S.b"] * np.sin(one["S.w"] * r ** one["S.q"])
            z = z * (1 + one["S.mu"] * wave / (r + e))
    means, root = both["kappa"].mean(axis=0), 1 / one["P0"]
    if state.is_form_b[peak]:
        drop = (v["kappa"] ** root @ z**2 / (25 * np.sum(means**root))) ** one["P0"]
    else:
        drop = np.mean(v["kappa"] / means.mean() * (t / 5) ** (2 * v["p"]))
    return state.heights[peak] - 50 * drop


@pytest.mark.parametrize(("peaks", "dim"), [(1, 1), (10, 5), (37, 2), (9, 17)])
def test_ruling_peaks_out_changes_no_value(peaks, dim):
    problem = DynPortal(peaks=peaks, dim=dim, change_every=5, environments=20, rng=0)
    rng, state = np.random.default_rng(0), problem.landscape
    while not problem.done:
        x = rng.choice(state.centres.T) + rng.normal(size=dim) * 10 ** rng.uniform(-3, 2)
        values = np.array([plain_peak(state, k, x.clip(-50, 50)) for k in range(peaks)])
        assert problem(x) == pytest.approx(values.max(), rel=1e-7, abs=1e-7)
        assert (state.ceilings >= values)[np.isfinite(state.ceilings)].all()


@pytest.mark.parametrize("disturbance", [{}, {"irregularity": 1.0}, {"drift": True}])
def test_the_highest_centre_has_the_optimum_and_moves_a_shift_at_most(disturbance):
    problem = DynPortal(shift=2, change_every=4, environments=30, rng=3, **disturbance)
    state, moves = problem.landscape, []
    while not problem.done:
        before, optimum = state.centres.copy(), problem.optimum
        assert problem(before[:, state.heights.argmax()]) == optimum
        moves.append(np.linalg.norm(state.centres - before, axis=0).max())
    assert 0.5 <= max(moves) <= 2 + 1e-9


def test_environments_are_retraced_when_short_periods_outlast_them():
    problem = DynPortal(change_every=100, environments=3, irregularity=1.0, rng=0)
    optima = {}
    while not problem.done:
        optima[problem.environment] = problem.optimum
        problem(np.zeros(5))
    assert optima[3] == optima[1] != optima[2]


def test_a_copy_goes_on_through_the_same_environments():
    problem, points = DynPortal(change_every=3, rng=0), np.random.default_rng(0).random((20, 5))
    for x in points:
        problem(x)
    twin = pickle.loads(pickle.dumps(problem))
    assert [twin(x) for x in points] == [problem(x) for x in points]


def test_a_method_with_the_problems_seed_does_not_draw_its_centres():
    class RandomSearch:
        def __init__(self, bounds, maximize, rng):
            self.ask = lambda: rng.uniform(*np.transpose(bounds), (10, len(bounds)))

        def tell(self, points, values):
            pass

    problem = DynPortal(change_every=10, environments=1, rng=1)
    assert ds.run(problem, RandomSearch, rng=1).best_error_before_change > 10


def test_instances_and_limits():
    problem = make_problem("dynportal", instance="p10", environments=3)
    assert (problem.peaks, problem.dim, problem.budget) == (10, 20, 15_000)
    with pytest.raises(ValueError, match="unknown DynPORTAL instance"):
        DynPortal.instance("F1")
    with pytest.raises(ValueError, match=r"1,000,000 environments .* past the limit"):
        DynPortal(environments=10**6)
