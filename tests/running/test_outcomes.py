"""`Outcome`, and the table of trials."""

import csv
import math
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas as pd
import pytest

import driftswarm as ds
from driftswarm.engine import trials
from driftswarm.engine.merit import is_feasible, merit_of
from driftswarm.running import compiled

BOX = [(-5, 5)] * 2


def beam(x):
    """The least x @ x with x0 + x1 >= 2 is 2."""
    return ds.Outcome(x @ x, constraints=[2 - x.sum(), x[0] - 4], stress=x[0])


def test_merits_keep_the_order_of_violation_then_value():
    values = [-1e308, -1.0, 0.0, 5e-324, 1e199, 1e200, 2e200, 1e308]
    violations = [5e-324, 1e-20, 1.1e-20, 1.0, 1e300]
    merits = [merit_of(value, 0.0) for value in values] + [merit_of(-1e308, v) for v in violations]
    assert merits == sorted(set(merits))
    assert list(map(is_feasible, merits)) == [True] * len(values) + [False] * len(violations)
    assert merits[-1] <= merit_of(0.0, math.inf) < math.inf
    assert {merit_of(math.nan, 0.0), merit_of(-math.inf, 0.0), merit_of(0.0, math.nan)} == {
        math.inf
    }


def test_one_simulation_gives_the_value_and_the_constraints_on_the_workers():
    threads = []
    with ThreadPoolExecutor(8) as executor:
        result = ds.minimize(
            lambda x: threads.append(threading.current_thread()) or beam(x),
            BOX,
            max_evals=100,
            workers=executor,
        )
    assert len(threads) == result.nfev == 100
    assert threading.current_thread() not in threads
    assert result.x.sum() >= 2


@pytest.mark.parametrize("method", ["adaptive", "pso", "tracker", "mqso"])
@pytest.mark.parametrize("options", [{}, {"batch": True}, {"on_error": "skip"}])
def test_the_best_point_is_feasible(method, options):
    function = (lambda rows: list(map(beam, rows))) if "batch" in options else beam
    result = ds.minimize(function, BOX, method=method, max_evals=3000, rng=0, **options)
    assert result.x.sum() >= 2
    assert result.fun < 2.05
    assert (result.success, result.violation, result.n_failed) == (True, 0, 0)


def test_outcomes_may_begin_late_and_change_nothing_else():
    plain = ds.minimize(lambda x: x @ x, BOX, max_evals=200, rng=0)
    mixed = ds.minimize(
        lambda x: ds.Outcome(x @ x) if x @ x < 1 else x @ x, BOX, max_evals=200, rng=0
    )
    assert mixed.trials["fun"].tolist() == plain.trials["fun"].tolist()


def test_with_no_feasible_point_the_least_violation_is_reported():
    result = ds.maximize(lambda x: ds.Outcome(1.0, [x @ x + 1, 0.5, -9]), BOX, max_evals=900, rng=0)
    assert (result.success, result.violation) == (False, pytest.approx(1.5, abs=1e-4))
    assert "no feasible point" in result.message


def test_a_constraint_that_is_nan_fails_its_trial():
    result = ds.minimize(
        lambda x: ds.Outcome(x[0], [np.nan if x[0] < 0 else -1]), BOX, max_evals=300
    )
    assert result.n_failed > 0
    assert 0 <= result.fun < 0.5


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: (x @ x, x), "ds.Outcome"),
        (lambda x: (x @ x, x[0]), "ds.Outcome"),
        (numba.njit(lambda x: (x[0], x[1])), "ds.Outcome"),
        (lambda x: ds.Outcome(1.0, constraints=[x[0] < 1]), "not True or False"),
    ],
)
def test_a_mistaken_answer_names_what_to_use(function, message):
    with pytest.raises(ValueError, match=message):
        ds.minimize(function, BOX, on_error="skip")


def test_trials_hold_every_evaluation(tmp_path):
    space = {
        "rate": ds.Real(0.1, 9, log=True),
        "n": ds.Integer(1, 8),
        "kind": ds.Choice(["a", None]),
    }
    seen, shared = [], np.zeros(1)

    def simulate(p):
        seen.append(p)
        time.sleep(0.02 * (len(seen) == 9))
        if len(seen) == 3:
            raise OSError("no licence \udcff")
        shared[0] = len(seen)
        return ds.Outcome(p["rate"], [p["n"] - 4], call=shared, note="=cmd", fun=7)

    options = {"max_evals": 30, "on_error": "skip", "log": tmp_path / "log.csv", "rng": 0}
    result = ds.maximize(simulate, space, **options)
    table = pd.DataFrame(pickle.loads(pickle.dumps(result)).trials)
    assert list(table) == [
        *("nfev", "rate", "n", "kind", "fun", "violation", "seconds", "error"),
        *("call", "note", "fun_"),
    ]
    assert [
        dict(zip(space, row, strict=True))
        for row in zip(*map(result.trials.get, space), strict=True)
    ] == seen
    good = table.drop(2)
    assert good.fun.tolist() == good.rate.tolist()
    assert good.violation.tolist() == (good.n - 4).clip(0).tolist()
    assert np.concatenate(good.call.tolist()).tolist() == good.nfev.tolist()
    assert table.seconds[8] >= 0.02
    assert table.error[2] == "OSError: no licence \\udcff"
    with open(options["log"], newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["violation"] or 0) for row in rows] == table.violation.tolist()
    assert (rows[2]["error"], rows[5]["note"]) == (table.error[2], "'=cmd")


def test_a_variable_keeps_its_name_among_the_columns():
    table = ds.minimize(lambda p: -p["seconds"], {"seconds": (5, 6)}, max_evals=9).trials
    assert table["seconds"].tolist() == (-table["fun"]).tolist()
    assert "seconds_" in table


def slope(x):
    return x[0]


compiled_slope = numba.njit(slope)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (compiled_slope, {}),
        (slope, {}),
        (lambda rows: rows[:, 0], {"batch": True}),
        (lambda x: ds.Outcome(x[0], twice=2 * x[0]), {}),
    ],
)
def test_past_the_limit_the_first_best_and_latest_are_kept(
    function, options, monkeypatch, tmp_path
):
    options = options | {"method": "rpso", "max_evals": 1000, "rng": 0}
    whole = ds.minimize(function, [(-5, 5)] * 30, **options)
    assert whole.trials["nfev"].tolist() == list(range(1, 1001))
    monkeypatch.setattr(trials, "MAX_TRIALS", 50)
    monkeypatch.setattr(trials, "LATEST_TRIALS", 20)
    for more in ({}, *[{"checkpoint": tmp_path / "run"}] * 2):
        table = ds.minimize(function, [(-5, 5)] * 30, **options, **more).trials
        kept = sorted({*range(1, 51), whole.history["nfev"][-1], *range(981, 1001)})
        assert table["nfev"].tolist() == kept
        for name in table.keys() - {"seconds"}:
            assert list(table[name]) == [whole.trials[name][number - 1] for number in kept]
        assert np.sum(table["seconds"] >= 0) >= 70


@pytest.mark.parametrize("method", ["adaptive", "tracker", "dpsola"])
@pytest.mark.parametrize("batch", [False, True])
def test_points_that_are_written_only_when_read_are_the_points_tried(method, batch, monkeypatch):
    monkeypatch.setattr(compiled, "WORTH_DEFERRING", 0)
    function = (lambda rows: rows[:, 0]) if batch else compiled_slope
    for rng in (None, np.random.default_rng(0)):
        options = {"method": method, "batch": batch, "rng": rng, "x0": [0.1, 0.2]}
        table = ds.maximize(function, BOX, max_evals=500, **options).trials
        assert table["x0"].tolist() == table["fun"].tolist()
        assert len(table["x0"]) == 500


def test_a_late_outcome_follows_points_that_were_not_written(monkeypatch):
    monkeypatch.setattr(compiled, "WORTH_DEFERRING", 0)
    table = ds.minimize(
        lambda rows: [ds.Outcome(x[0]) if x[0] < -4.99 else x[0] for x in rows],
        BOX,
        batch=True,
        max_evals=300,
        rng=0,
    ).trials
    assert table["x0"].tolist() == table["fun"].tolist()


def test_a_callbacks_result_keeps_its_own_trials():
    results = []
    ds.minimize(
        slope,
        BOX,
        method=ds.Adaptive(particles=8),
        max_evals=40,
        callback=lambda intermediate_result: results.append(intermediate_result),
    )
    assert [len(each.trials["fun"]) for each in results] == [8, 16, 24, 32, 40]
