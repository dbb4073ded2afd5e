import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint

import driftswarm as ds
from driftswarm.space import Space

SPACE = {
    "shift": ds.Real(0.5, 1, step=0.5, when={"degree": range(3, 5)}),
    "kernel": ds.Choice(["linear", "poly", "rbf"]),
    "degree": ds.Integer(2, 4, when={"kernel": ["poly"]}),
    "scale": ds.Choice(["auto", None], when={"kernel": "rbf"}),
}
POINTS = [
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2},
    *({"kernel": "poly", "degree": d, "shift": s} for d in (3, 4) for s in (0.5, 1.0)),
    *({"kernel": "rbf", "scale": scale} for scale in ("auto", None)),
]


def place(point):
    return float(POINTS.index(point))


@pytest.mark.parametrize("method", ["adaptive", ds.PSO(particles=200)])
def test_each_point_is_tried_once_with_the_variables_that_apply(method):
    result = ds.minimize(place, SPACE, method=method, max_evals=1000, rng=0, noisy=False)
    assert sorted(result.trials["fun"]) == list(range(len(POINTS)))
    assert result.x == POINTS[0]
    assert "every point" in result.message
    absent = pd.DataFrame(result.trials)[["shift", "degree"]].isna().sum()
    assert absent.tolist() == [4, 3]


@pytest.mark.parametrize("source", ["result", "frame", "log", "checkpoint"])
def test_earlier_trials_come_back_as_they_were(tmp_path, source):
    files = {"log": tmp_path / "log.csv", "checkpoint": tmp_path / "run"}
    first = ds.maximize(place, SPACE, x0=POINTS[3], max_evals=5, rng=0, noisy=False, **files)
    sources = files | {"result": first, "frame": pd.DataFrame(first.trials)}
    second = ds.maximize(
        place, SPACE, warm_start=sources[source], max_evals=100, rng=1, noisy=False
    )
    assert first.trials["fun"][0] == 3
    assert sorted([*first.trials["fun"], *second.trials["fun"][1:]]) == list(range(len(POINTS)))


def test_an_optimizer_is_saved_with_its_conditions(tmp_path):
    optimizer = ds.Optimizer(SPACE, "adaptive", rng=0)
    out = optimizer.ask(4)
    optimizer.save(tmp_path / "saved")
    for each in (ds.Optimizer.load(tmp_path / "saved"), pickle.loads(pickle.dumps(optimizer))):
        each.tell(out, list(map(place, out)))
        assert each.best.x == min(out, key=place)
    other = SPACE | {"degree": ds.Integer(2, 4, when={"kernel": "rbf"})}
    with pytest.raises(ValueError, match="another space"):
        ds.Optimizer.load(tmp_path / "saved", other)


def test_an_absent_variable_counts_as_0_in_a_linear_constraint():
    result = ds.maximize(place, SPACE, constraints=LinearConstraint([0, 0, 1, 0], ub=1), rng=0)
    assert set(result.trials["fun"]) == {0, 6, 7}


@pytest.mark.parametrize("seed", range(10))
def test_the_points_are_counted_as_by_listing_them(seed):
    rng, bounds = np.random.default_rng(seed), {}
    for k in range(6):
        parents = rng.permutation(k)[: rng.integers(3)].tolist()
        when = {parent: rng.permutation(3)[: rng.integers(1, 4)] for parent in parents}
        bounds[k] = ds.Integer(0, 2, when=when)
    listed = set()
    for values in itertools.product(range(3), repeat=6):
        point = {}
        for k, value in enumerate(values):
            if all(point.get(parent, -1) in each for parent, each in bounds[k].when.items()):
                point[k] = value
        listed.add(tuple(point.items()))
    assert Space(dict(reversed(bounds.items()))).codec().size() == len(listed)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"degree": ds.Integer(2, 4, when={"kernal": "poly"})}, "did you mean 'kernel'"),
        ({"degree": ds.Integer(2, 4, when={"kernel": "ploy"})}, "'ploy' is not one of its"),
        ({"degree": ds.Integer(2, 4, when={"kernel": []})}, "it takes 1 to"),
        ({"degree": ds.Integer(2, 4, when="poly")}, "when takes a dict"),
        ({"degree": ds.Integer(2, 4, when={"shift": 1})}, "circle: .*'degree' on 'shift'"),
        ({"degree": ds.Integer(2, 3)}, "when 'degree': its value must be at most 3"),
        ({"degree": (2, 4)}, "must be a Choice, an Integer, or have a step"),
    ],
)
def test_a_wrong_condition_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        Space(SPACE | changes)


def test_a_point_needs_the_variables_that_apply_and_a_dict():
    with pytest.raises(ValueError, match="'degree' is missing"):
        ds.Optimizer(SPACE, x0={"kernel": "poly"})
    with pytest.raises(ValueError, match="needs a dict"):
        Space([ds.Integer(0, 1), ds.Integer(0, 1, when={0: 1})])
