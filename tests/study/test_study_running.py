import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import driftswarm as ds
from driftswarm.study import runner


def test_each_row_is_what_run_gives_with_its_seeds(run, small, read_rows):
    rows = read_rows(run(small).folder)
    assert len(rows) == 12
    for row in rows:
        seed = int(row["problem_seed"])
        if row["problem"] == "sphere":
            problem, budget = ds.problems.Sphere(3, rng=seed), 300
        else:
            problem, budget = (
                ds.problems.MovingPeaks(change_every=200, environments=3, rng=seed),
                600,
            )
        method = ds.methods.method_class(row["method"])(particles=10)
        expected = ds.run(problem, method, rng=int(row["method_seed"]), max_evals=budget)
        assert (row["informed"], int(row["nfev"])) == ("False", budget)
        for score in ("fun", "offline_error", "best_error_before_change"):
            assert float(row[score]) == getattr(expected, score)
    assert len({(row["run"], row["problem_seed"]) for row in rows}) == 3
    assert len({row[side] for row in rows for side in ("problem_seed", "method_seed")}) == 6


def test_results_do_not_depend_on_workers(run, small):
    expected = run(small).csv.read_text()
    assert run(small, "processes", workers=2).csv.read_text() == expected
    with ThreadPoolExecutor(3) as threads:
        assert run(small, "threads", workers=threads).csv.read_text() == expected


def test_only_what_is_new_is_computed(run, small):
    whole = run(small, "whole").csv.read_text()
    assert run(small | {"runs": 2, "methods": {"name": "pso", "particles": 10}}).computed == 4
    report = run(small)
    assert (report.computed, report.finished, report.csv.read_text()) == (8, 12, whole)
    respelt = {"name": "PSO", "label": "Mine", "particles": 10.0, "inertia": ds.PSO().inertia}
    report = run(small | {"runs": 1, "methods": respelt})
    assert (report.computed, report.finished) == (0, 2)


@pytest.mark.parametrize(
    ("changes", "computed"),
    [({"seed": 2}, 12), ({"informed": True}, 6), ({"methods": {"name": "pso", "particles": 9}}, 6)],
)
def test_other_settings_are_neither_mixed_in_nor_overwritten(run, small, changes, computed):
    first = run(small).csv.read_text()
    report = run(small | changes)
    assert report.computed == computed
    assert report.csv.read_text() == run(small | changes, "fresh").csv.read_text() != first
    report = run(small)
    assert (report.computed, report.csv.read_text()) == (0, first)


@pytest.mark.parametrize("other", [{"version": "0.0.1"}, {"source": "edited"}])
def test_a_worker_with_other_code_gives_no_results(run, small, monkeypatch, other):
    origin = runner._Origin
    monkeypatch.setattr(runner, "_Origin", lambda *fields: origin(*fields)._replace(**other))
    report = run(small)
    assert report.finished == 0
    assert f"a worker has driftswarm {ds.__version__}" in report.failures[0]


def test_a_store_of_format_1_opens(run, tmp_path, read_rows):
    with contextlib.closing(sqlite3.connect(tmp_path / "results.sqlite")) as db:
        db.executescript((Path(__file__).parent / "data/format-1.sql").read_text())
    report = ds.study.report(tmp_path)
    assert [row["fun"] for row in read_rows(tmp_path)] == ["7.0", "7.0"]
    assert "| seven | 7.00 ± 0 |" in report.summary


def test_a_file_that_is_not_our_store_is_left_alone(run, small, tmp_path):
    path = run(small).folder / "results.sqlite"
    for pragma, message in ("user_version = 99", "later"), ("application_id = 0", "not hold"):
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute(f"PRAGMA {pragma}")
        before = path.read_bytes()
        with pytest.raises(ValueError, match=message):
            run(small)
        assert path.read_bytes() == before
    path.write_text("Not a database. " * 20)
    with pytest.raises(ValueError, match="cannot be read"):
        run(small)
    with pytest.raises(FileNotFoundError, match="holds no results"):
        ds.study.report(tmp_path / "nowhere")
