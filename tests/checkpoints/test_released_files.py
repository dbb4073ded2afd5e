"""Files that version 0.1.0 wrote, in format 1. They must open for ever."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint

import driftswarm as ds

BOX = [(-5, 5)] * 3
SPACE = {
    "rate": ds.Real(0.01, 100, log=True),
    "n": ds.Integer(1, 8),
    "kind": ds.Choice(["=a", "b"]),
}


def bowl(x):
    return (x[0] - 1.0) ** 2 + (x[1] - 2.0) ** 2 + (x[2] - 3.0) ** 2


def hill(p):
    return -bowl([p["rate"], p["n"], 3 + (p["kind"] == "b")])


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "data" / "0.1.0", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def load(name):
    with pytest.warns(UserWarning, match="another version"):
        return ds.Optimizer.load(name)


def test_a_finished_run_gives_its_result_and_goes_on(capsys):
    with np.load("pso.ckpt") as stored:
        best, history = stored["best.x"], stored["history.fun"]
    assert load("pso.ckpt").best.fun == bowl(best)
    options = {"method": ds.PSO(particles=20), "checkpoint": "pso.ckpt"}
    same = ds.minimize(bowl, BOX, max_evals=110, **options)
    assert (same.x.tolist(), same.nfev) == (best.tolist(), 110)
    assert "another version" in capsys.readouterr().err
    longer = ds.minimize(bowl, BOX, max_evals=1000, **options)
    assert longer.fun < same.fun / 100
    assert longer.history["fun"][: len(history)].tolist() == history.tolist()


def test_a_changed_objective_is_refused():
    with pytest.raises(ValueError, match="warm_start="):
        ds.minimize(lambda x: bowl(x + 1), BOX, method="pso", checkpoint="pso.ckpt")


def test_named_variables_and_the_log_go_on():
    options = {"checkpoint": "named.ckpt", "log": "named.csv"}
    same = ds.maximize(hill, SPACE, max_evals=30, **options)
    assert (same.fun, same.nfev) == (-0.018760108693902534, 30)
    assert same.x == {"rate": 1.1369675461337558, "n": 2, "kind": "=a"}
    ds.maximize(hill, SPACE, max_evals=50, **options)
    with open("named.csv", newline="") as file:
        assert [int(row["nfev"]) for row in csv.DictReader(file)] == list(range(1, 51))


@pytest.mark.parametrize("name", ["named.ckpt", "named.csv"])
def test_each_is_a_warm_start(name):
    assert ds.maximize(hill, SPACE, warm_start=name, max_evals=1).fun == -0.018760108693902534


def test_the_journal_of_a_killed_run_counts():
    result = ds.minimize(bowl, BOX, method="pso", max_evals=37, checkpoint="killed.ckpt")
    assert (result.fun, result.nfev) == (2.174086817805009, 37)
    assert result.trials["nfev"].tolist() == list(range(1, 38))


def test_an_infeasible_best_point_keeps_its_violation():
    far = NonlinearConstraint(lambda x: x @ x, 100, 200)
    result = ds.minimize(bowl, BOX, constraints=far, max_evals=10, checkpoint="infeasible.ckpt")
    assert (result.success, result.violation, result.nfev) == (False, pytest.approx(25), 0)


def test_an_optimizer_takes_the_points_that_were_out():
    optimizer = load("pso-optimizer.ckpt")
    assert (optimizer.best.fun, optimizer.nfev) == (12.5557282260549, 31)
    withdrawn = [0.9871579754636954, 0.11516393045894788, 3.3875760445970897]
    out = [0.866996704235114, 3.2791163258085767, 2.6378540757577866]
    optimizer.tell([withdrawn, out], [-100.0, bowl(out)])
    assert (optimizer.best.fun, optimizer.nfev) == (bowl(out), 32)
    np.testing.assert_allclose(10 * optimizer._search.driver.batch.points[0], out)
    while optimizer.nfev < 600:
        points = optimizer.ask()
        optimizer.tell(points, list(map(bowl, points)))
    assert optimizer.best.fun < bowl(out) / 10


def test_a_tracker_keeps_its_limit_on_steps():
    with np.load("tracker-optimizer.ckpt") as stored:
        trials = [stored["points"][stored["handouts.cursors"][0]]]
    optimizer = load("tracker-optimizer.ckpt")
    optimizer.tell(trials, [bowl(trials[0])])
    assert optimizer.nfev == 201
    for _ in range(50):
        trials.extend(optimizer.ask(1))
        optimizer.tell(trials[-1], bowl(trials[-1]))
    assert np.linalg.norm(np.diff(trials, axis=0), axis=1).max() <= 0.5 + 1e-9
