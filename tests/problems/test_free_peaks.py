"""Free Peaks against hand-worked values and its formulas as they are usually written."""

import numpy as np
import pytest

from driftswarm.problems import FreePeaks


def profile(shape, h, d, dim):
    rippled = h * (np.cos(0.48 * np.pi * d) - 0.33 * d) / np.sqrt(d + 1)
    return [
        h - d,
        *[h - np.sqrt(h * d)] * 2,
        *[h - d**2 / h] * 2,
        h + 1 - np.exp(2 * np.sqrt(d / np.sqrt(dim))),
        h * np.cos(np.pi * d / 50) if d <= 50 else 50 - h - d,
        rippled if d <= 50 else h + 50 - 16.5 * np.sqrt(51) - d,
    ][shape - 1]


def plain_value(state, x):
    x = np.clip(x, -50, 50)
    k = np.all((state.lows <= x) & (x <= state.highs), axis=1).argmax()
    low, high, centre, h = state.lows[k], state.highs[k], state.centres[k], state.heights[k]
    shares = np.where(x >= centre, (high - x) / (high - centre), (x - low) / (centre - low))
    farthest = 200 * np.sqrt(len(x))
    here, face = (profile(state.shapes[k], h, farthest * s, len(x)) for s in (1 - shares.prod(), 1))
    return h * (here - face) / (h - face)


@pytest.mark.parametrize(("peaks", "dim"), [(1, 1), (7, 1), (10, 5), (37, 2), (40, 20)])
def test_values_match_the_plain_formulas(peaks, dim):
    problem = FreePeaks(peaks=peaks, dim=dim, change_every=10, environments=60, rng=0)
    state, rng = problem.landscape, np.random.default_rng(0)
    while not problem.done:
        assert problem.peek(state.centres[state.heights.argmax()]) == problem.optimum
        x = rng.choice(state.centres) + rng.normal(size=dim) * 10 ** rng.uniform(-3, 1.5)
        expected = plain_value(state, x)
        assert problem(x) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("shape", "x", "expected"),
    [(1, 20, 30), (2, 20, 20), (4, 20, 37.5), (7, 15, 40 * (1 - 40 / 230)), (1, -20, 20)],
)
def test_hand_worked_values(shape, x, expected):
    problem = FreePeaks(peaks=1, dim=1)
    state = problem.landscape
    state.centres[0, 0], state.heights[0], state.shapes[0] = 10, 40, shape
    assert problem([x]) == pytest.approx(expected)
    assert [problem([at]) for at in (-70, -50, 10, 50, 70)] == [0, 0, 40, 0, 0]


def test_a_peak_of_no_height_or_on_a_face_has_a_value():
    problem = FreePeaks(peaks=1, dim=1)
    state = problem.landscape
    state.centres[0, 0], state.heights[0], state.shapes[0] = 50, 0, 4
    assert problem([0]) == 0
    state.heights[0] = 8
    assert (problem([0]), problem([50])) == (6, 8)


def test_the_cells():
    state = FreePeaks(peaks=5, dim=2, box=(0, 30)).landscape
    assert state.lows.tolist() == [[0, 0], [0, 15], [12, 0], [12, 10], [21, 10]]
    assert state.highs.tolist() == [[12, 15], [12, 30], [30, 10], [21, 30], [30, 30]]


def test_a_peak_repeats_its_last_actual_move():
    problem = FreePeaks(peaks=1, dim=2, box=(0, 10), change_every=1)
    state = problem.landscape
    state.centres[0], state.moves[0] = (6, 1), (6.5, -3.5)
    problem([0, 0])
    assert state.centres[0] == pytest.approx([100 / 12.5, 10 * 2.5 / 12.5])
    problem([0, 0])
    assert state.centres[0] == pytest.approx([10, 3])


def test_one_normal_number_sets_the_speed_of_all_peaks():
    moves = [FreePeaks(shift=3, rng=seed).landscape.moves for seed in range(200)]
    speeds = np.linalg.norm(moves, axis=2)
    assert np.ptp(speeds, axis=1).max() < 1e-12
    assert np.mean(speeds**2) == pytest.approx(9, rel=0.25)
    assert np.std(speeds) == pytest.approx(3 * np.sqrt(1 - 2 / np.pi), rel=0.25)


def test_a_height_comes_back_by_further_steps():
    problem = FreePeaks(peaks=4000, dim=1, change_every=1, rng=0)
    heights, rng = problem.landscape.heights, np.random.default_rng(0)
    heights[:], expected = 100, 100 + 7 * rng.normal(size=40_000)
    while (above := expected > 100).any():
        expected[above] -= 7 * abs(rng.normal(size=above.sum()))
    problem([0])
    assert heights.max() <= 100
    assert heights.mean() == pytest.approx(expected.mean(), abs=0.2)  # Mirroring: 0.7 lower.


@pytest.mark.parametrize("heights", [(0, 100), (50, 50)])
def test_drift_passes_through_the_environments_of_the_jumps(heights):
    jumping = FreePeaks(change_every=20, shift=40, heights=heights, height_severity=60, rng=1)
    drifting = jumping.replace(drift=True)
    state = drifting.landscape
    for _ in range(200):
        jumping(np.zeros(5)), drifting(np.zeros(5))
        assert np.all((state.lows < state.centres) & (state.centres < state.highs))
        assert heights[0] <= state.heights.min() <= drifting.optimum <= heights[1]
        if drifting.nfev % 20 == 19:
            reached = state.centres.copy(), state.heights.copy()
        elif drifting.nfev % 20 == 0:
            np.testing.assert_allclose(reached[0], jumping.landscape.centres, atol=1e-8)
            np.testing.assert_allclose(reached[1], jumping.landscape.heights, atol=1e-8)
