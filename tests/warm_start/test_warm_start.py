"""`warm_start=`, in every form."""

import numpy as np
import pandas as pd
import pytest

import driftswarm as ds

SPACE = {
    "rate": ds.Real(1e-3, 1e4, log=True),
    "n": ds.Integer(1, 8),
    "kind": ds.Choice(["=a", "b", 2.5]),
}
BOX = [(-5, 5)] * 5


def tuning(p):
    loss = (np.log10(p["rate"]) - 2) ** 2 + (p["n"] - 3) ** 2 + (p["kind"] != "=a")
    return ds.Outcome(loss, constraints=[4 - p["n"]], note="fine")


def valley(x):
    return float(np.sum(np.cumsum(x - 1) ** 2))


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    files = {"log": folder / "log.csv", "checkpoint": folder / "run.ckpt"}
    result = ds.minimize(tuning, SPACE, max_evals=60, rng=0, **files)
    frame = pd.DataFrame(result.trials)
    return files | {
        "result": result,
        "trials": result.trials,
        "frame": frame,
        "dicts": frame.to_dict("records"),
    }


@pytest.mark.parametrize("form", ["trials", "frame", "dicts", "log", "checkpoint"])
def test_every_form_gives_the_same_run(earlier, form):
    expected, result = (
        ds.minimize(tuning, SPACE, warm_start=earlier[each], max_evals=30, rng=1)
        for each in ("result", form)
    )
    assert result.trials["rate"].tolist() == expected.trials["rate"].tolist()
    assert result.nfev == len(result.trials["fun"]) == 30
    assert result.trials["fun"][0] == earlier["result"].fun >= result.fun


@pytest.mark.parametrize("method", ["adaptive", ds.PSO(particles=20), "tracker"])
def test_the_search_goes_on_from_what_the_rows_show(method):
    gains = []
    for seed in range(5):
        first = ds.minimize(valley, BOX, method=ds.PSO(particles=10), max_evals=200, rng=seed)
        cold, warm = (
            ds.minimize(valley, BOX, method=method, warm_start=rows, max_evals=60, rng=9)
            for rows in (None, first)
        )
        assert warm.fun <= first.fun
        assert np.isin(warm.trials["fun"], first.trials["fun"]).sum() <= 6
        gains.append(warm.fun / cold.fun)
    assert np.median(gains) < 0.3


@pytest.mark.parametrize("method", ["adaptive", "pso"])
@pytest.mark.parametrize("space", [[(-5, 5)], [ds.Integer(-5, 5)]])
def test_stale_values_are_not_believed(method, space):
    rows = [{"x0": x, "fun": (x - 1) ** 2 - 50} for x in range(-5, 6)]
    result = ds.minimize(
        lambda x: (x[0] - 3) ** 2, space, method=method, warm_start=rows, max_evals=3000, rng=0
    )
    assert result.fun == pytest.approx(0, abs=1e-6)


def test_rows_that_still_hold_cost_nothing():
    rows = [{"x0": x, "fun": (x - 1) ** 2} for x in range(-5, 4)]
    result = ds.minimize(lambda x: (x[0] - 1) ** 2, [ds.Integer(-5, 5)], warm_start=rows, rng=0)
    assert sorted(set(result.trials["x0"])) == [1, 4, 5]
    assert result.nfev == 4  # One of them again, as a check for noise.


@pytest.mark.parametrize("method", ["adaptive", "tracker", ds.PSO(particles=2)])
def test_rows_without_a_value_come_first_and_rows_outside_never(method, capsys):
    rows = [
        {"a": 0.5, "fun": 1.0},
        {"a": 9.0, "fun": -7.0},
        {"a": 0.1},
        {"a": 0.3, "fun": None},
        {"a": 7.0},
        {"a": 0.7, "fun": np.nan},
        {"a": 0.9, "fun": np.nan, "nfev": 3},  # It was tried, and failed.
    ]
    optimizer, asked = ds.Optimizer({"a": (0, 1)}, method, warm_start=rows, rng=0), []
    assert (optimizer.nfev, optimizer.best) == (0, None)
    for _ in range(40):
        asked += optimizer.ask(1)
        optimizer.tell(asked[-1], 2 * asked[-1]["a"])
    assert [p["a"] for p in asked[:4]] == [0.1, 0.3, 0.7, 0.5]
    assert all(0 <= p["a"] <= 1 and p["a"] != 0.9 for p in asked)
    assert "2 of the warm start's 7 rows" in capsys.readouterr().err


def test_a_list_of_points_is_tried_first():
    points = np.random.default_rng(0).uniform(-5, 5, (20, 5))
    result = ds.minimize(valley, BOX, warm_start=points, max_evals=20)
    assert result.trials["fun"].tolist() == list(map(valley, points))
    with pytest.raises(ValueError, match="warm_start="):
        ds.minimize(valley, BOX, x0=points[:5])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"a": 0.5, "loss": 1}], "no column 'fun'. If 'loss'"),
        ([{"b": 0.5, "fun": 1}], "row 0: variable 'a' is missing"),
        ([{"a": None, "fun": 1}], "variable 'a' has no value"),
        ([{"a": 0.5, "fun": "good"}], "row 0: .*'good'"),
        ({"a": [0.5, 0.6], "fun": [1]}, "same length"),
        (3, "it takes a result"),
    ],
)
def test_mistakes_are_named(rows, message):
    with pytest.raises(ValueError, match=message):
        ds.minimize(pytest.fail, {"a": (0, 1)}, warm_start=rows)
