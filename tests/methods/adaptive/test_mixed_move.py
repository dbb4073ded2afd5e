import math

import numpy as np
import pytest
from scipy import stats

import driftswarm as ds
from driftswarm.methods.adaptive.mixed import gaussian_process as gp
from driftswarm.methods.adaptive.mixed import surrogate

KINDS = np.array([gp.ORDERED, gp.UNORDERED, gp.PERIODIC])


def covariances(one, other, weights):
    gaps = one[:, None] - other
    chords = np.sin(2 * math.pi * gaps[..., 2]) / math.pi
    r = np.sqrt(5 * np.stack([gaps[..., 0] ** 2, gaps[..., 1] != 0, chords**2], -1) @ weights[:3])
    return (1 + r + r**2 / 3) * np.exp(-r) + gp.OFFSET


def kernel_matrix(points, weights):
    return covariances(points, points, weights) + weights[3] * np.eye(len(points))


@pytest.mark.parametrize("count", [1, 13, gp.CAPACITY])
def test_the_process_agrees_with_the_textbook(count):
    rng, process = np.random.default_rng(count), gp.GaussianProcess.of(KINDS)
    points = rng.random((count + 8, 3))
    points[:, 1] = rng.integers(3, size=len(points))
    points, others, targets = points[8:], points[:8], rng.normal(size=count)
    process.features[:, :count], process.targets[:count], process.count = points.T, targets, count
    process.candidates[:] = others.T
    process.condition()
    process.predict()
    weights = process.weights.copy()
    inverse, across = (
        np.linalg.inv(kernel_matrix(points, weights)),
        covariances(others, points, weights),
    )
    variance = (targets @ inverse @ targets + 1) / (count + 1)
    left = 1 + gp.OFFSET - np.sum(across @ inverse * across, axis=1)
    assert process.means == pytest.approx(across @ inverse @ targets, abs=1e-8)
    assert process.deviations == pytest.approx(np.sqrt(variance * left), rel=1e-6)

    def likelihood(weights):
        return stats.multivariate_normal.logpdf(
            targets, cov=variance * kernel_matrix(points, weights)
        )

    process.learn()
    slopes = [(likelihood(weights + h) - likelihood(weights - h)) / 2e-6 for h in 1e-6 * np.eye(4)]
    assert process.gradient == pytest.approx(slopes, rel=1e-3, abs=1e-5)


def test_scores_and_improvements_are_the_normal_distributions():
    for share in (0.004, 0.2, 0.5, 0.9):
        assert surrogate.normal_score(share) == pytest.approx(stats.norm.ppf(share), abs=0.02)
    expected = stats.norm(0, 2).expect(lambda y: -1 - y, ub=-1)
    assert surrogate.improvement(-1.0, 2.0) == pytest.approx(expected)


GRID = [ds.Integer(0, 30)] * 4


def bowl(x):
    return float((x - [3, 25, 9, 20]) ** 2 @ [1, 2, 3, 4])


def test_a_bowl_among_a_million_points_takes_a_few_dozen():
    values = [ds.minimize(bowl, GRID, max_evals=50, rng=seed).fun for seed in range(5)]
    assert np.median(values) <= 10  # Random search needs some 20,000.


@pytest.mark.parametrize("has_when", [True, False])
def test_the_best_model_is_found_though_it_is_mostly_the_worst(has_when):
    models = {"a": (1.5, 1), "b": (0, 12), "c": (1, 3)}
    space = {"model": ds.Choice(list(models))}
    for name in (model + axis for model in models for axis in "xy"):
        space[name] = ds.Real(0, 1, when={"model": name[0]} if has_when else None)

    def loss(p):
        floor, height = models[p["model"]]
        return floor + height * math.hypot(p[p["model"] + "x"] - 0.2, p[p["model"] + "y"] - 0.85)

    found = [ds.minimize(loss, space, max_evals=150, rng=seed).x["model"] for seed in range(5)]
    assert found == ["b"] * 5


def test_the_points_do_not_depend_on_the_budget():
    short, long = (ds.minimize(bowl, GRID, max_evals=n, rng=0).trials["fun"] for n in (37, 600))
    assert short.tolist() == long[:37].tolist()


@pytest.mark.parametrize("out", [8, 300])
def test_points_in_flight_differ_and_may_be_lost_or_fail(out):
    optimizer, seen = ds.Optimizer(GRID, "adaptive", noisy=False, rng=0), set()
    for _ in range(6 + 200 // out):
        points = optimizer.ask(out)
        assert seen.isdisjoint(map(bytes, points))
        seen.update(map(bytes, points[:-1]))
        values = [bowl(x) if x[0] < 20 else math.nan for x in points[:-1]]
        optimizer.tell(points[-2::-1], values[::-1])
        seen -= {bytes(x) for x in points if x[0] >= 20}  # A failure is tried again.
    assert optimizer.best.fun <= 30


@pytest.mark.parametrize(("shift", "most_repeats"), [(0, 1), (100, 12)])
def test_a_warm_starts_rows_are_modelled_while_their_values_hold(shift, most_repeats):
    points = np.random.default_rng(0).integers(31, size=(60, 4))
    rows = [{"x": x, "fun": bowl(x) + shift} for x in points]
    result = ds.minimize(bowl, GRID, warm_start=rows, max_evals=20 if shift == 0 else 45, rng=0)
    tried = np.column_stack([result.trials[f"x{k}"] for k in range(4)])
    assert 1 <= sum((points == x).all(axis=1).any() for x in tried) <= most_repeats
    assert result.fun <= 15 < min(map(bowl, points)) / 4


@pytest.mark.parametrize(
    ("variable", "wanted"),
    [(ds.Integer(0, 1), np.arange(70) % 2), (ds.Integer(None, None), [-123_456, 7, 7_654_321])],
)
def test_many_switches_and_wide_integers_are_settled(variable, wanted):
    options = {"x0": np.zeros(len(wanted)), "target": 0, "max_evals": 10_000, "rng": 0}
    result = ds.minimize(
        lambda x: np.log1p(abs(x - wanted)).sum(), [variable] * len(wanted), **options
    )
    assert result.fun == 0


def test_real_variables_are_polished_once_the_model_has_found_their_valley():
    def fun(x):
        return float(np.sum((x - [0.37, -1.2, 3, -2]) ** 2))

    space = [(-5, 5)] * 2 + [ds.Integer(-5, 5)] * 2
    assert np.median([ds.minimize(fun, space, max_evals=120, rng=k).fun for k in range(5)]) < 1e-10
