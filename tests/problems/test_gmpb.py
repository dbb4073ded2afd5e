"""GMPB against the reference implementation's values and a plain formula."""

import json
from pathlib import Path

import numpy as np
import pytest

from driftswarm.problems import GMPB

REFERENCE = Path(__file__).parents[3] / "shared/data/gmpb_reference.json"


def frozen(peaks):
    problem = GMPB(peaks=len(peaks), dim=len(peaks[0]["centre"]))
    state = problem.landscape
    for k, peak in enumerate(peaks):
        state.centres[:, k], state.rotations[k] = peak["centre"], np.transpose(peak["rotation"])
        state.heights[k], state.widths[k] = peak["height"], peak["widths"]
        state.taus[k], state.etas[k] = peak["tau"], peak["eta"]
    state.survey()
    return problem


def test_the_check_value():
    peak = {"centre": (0, 0), "rotation": np.eye(2), "height": 50, "widths": (4, 9)}
    problem = frozen([peak | {"tau": 0.5, "eta": (10, 20, 30, 40)}])
    assert problem([2, -0.5]) == pytest.approx(41.215866080044, abs=1e-11)
    assert problem([0, 0]) == 50


@pytest.mark.skipif(not REFERENCE.exists(), reason="the reference values are not distributed")
def test_the_reference_values():
    for landscape in json.loads(REFERENCE.read_text())["landscapes"]:
        problem = frozen(landscape["peaks"])
        assert problem.optimum == landscape["optimum_value"]
        for point in landscape["points"]:
            assert problem(point["x"]) == pytest.approx(point["fitness"], abs=1e-9)


def every_peak(state, x):
    y = np.einsum("kji,jk->ki", state.rotations, x[:, None] - state.centres)
    size, etas = np.log(abs(y)), state.etas.T[:, :, None]
    waves = np.sin(np.where(y > 0, etas[:2], etas[2:]) * size).sum(axis=0)
    warped = y * np.exp(state.taus[:, None] * waves)
    return state.heights - np.sqrt(np.sum(state.widths * warped**2, axis=1))


@pytest.mark.parametrize(("peaks", "dim"), [(1, 1), (10, 5), (100, 5), (37, 2), (10, 20)])
def test_ruling_peaks_out_changes_no_value(peaks, dim):
    problem, rng = GMPB(peaks=peaks, dim=dim, change_every=50, rng=0), np.random.default_rng(0)
    for _ in range(1000):
        x = rng.choice(problem.landscape.centres.T) + rng.normal(size=dim) * 10 ** rng.uniform(
            -3, 2
        )
        expected = every_peak(problem.landscape, x).max()
        assert problem(x) == pytest.approx(expected, rel=1e-10, abs=1e-9)


def test_a_change_moves_and_turns_each_peak():
    problem = GMPB(dim=2, shift=3, box=(-1e6, 1e6), change_every=1, rng=0)
    state = problem.landscape
    for _ in range(20):
        before = state.centres.copy()
        problem([0, 0])
        np.testing.assert_allclose(np.linalg.norm(state.centres - before, axis=0), 3)
        for base, rotation, angle in zip(state.bases, state.rotations, state.angles, strict=True):
            turn = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
            np.testing.assert_allclose(rotation.T, base.T @ turn, atol=1e-14)


def test_the_order_of_the_planes_is_drawn_anew():
    problem = GMPB(peaks=1, dim=3, angle_severity=0, change_every=1, rng=0)
    seen = set()
    while not problem.done:
        problem(np.zeros(3))
        rotation = problem.landscape.rotations[0]
        np.testing.assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-14)
        seen.add(rotation.round(9).tobytes())
    assert len(seen) == 6


def test_instances():
    problem = GMPB.instance("f10", environments=3)
    assert (problem.peaks, problem.dim, problem.budget) == (10, 20, 15_000)
    assert problem.bounds[0] == (-50, 50)
