"""Nothing in a study's folder is lost: the user's files, another study's, a past release's."""

import contextlib
import os
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import driftswarm as ds
from driftswarm import files
from driftswarm.study import runner

RELEASED = Path(__file__).parent / "data/0.1.0"
OUTPUTS = ["runs.csv", "report.html", "summary.md", "tables.md", "tables.tex"]
OUTPUTS += ["pairs.csv", "iohanalyzer.zip"]


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_folder_with_the_users_file_and_no_study_is_refused(run, small, write, name):
    mine = write(f"out/{name}", "mine")
    for start in lambda: run(small), lambda: ds.study.reproduce("dpsola", mine.parent, quick=True):
        with pytest.raises(FileExistsError, match=name):
            start()
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")


def test_a_users_file_beside_a_store_is_left_alone(run, small, write):
    report = run(small)
    write("out/notes.txt", "Other names are no obstacle.")
    mine = write("out/runs.csv", "my,own\n")
    report.html.unlink()
    with pytest.raises(FileExistsError, match=r"runs\.csv"):
        run(small)
    with pytest.raises(OSError, match=r"runs\.csv \(a study did not write it"):
        ds.study.report(report.folder)
    assert (mine.read_text(), report.html.exists()) == ("my,own\n", True)


def test_a_users_figure_is_left_alone(small, write):
    mine = write("figures/box-plots.svg", "<svg/>")
    with pytest.raises(OSError, match="box-plots"):
        ds.study.run(small | {"problems": small["problems"][1]}, mine.parents[1], workers=1)
    assert mine.read_text() == "<svg/>"
    assert (mine.parent / "convergence.svg").exists()


def test_a_second_study_is_refused_while_the_first_lives_but_a_report_is_not(
    run, small, monkeypatch, tmp_path
):
    began, released, play = threading.Event(), threading.Event(), runner.play_some

    def held(runs):
        began.set()
        assert released.wait(120)
        return play(runs)

    monkeypatch.setattr(runner, "play_some", held)
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(run, small)
        try:
            assert began.wait(120)
            with pytest.raises(BlockingIOError, match="another study is running"):
                run(small | {"seed": 2})
            assert ds.study.report(tmp_path / "out").finished == 0
        finally:
            released.set()
        assert "12 runs in 4 cells, with seed 1" in first.result().summary
    assert run(small | {"seed": 2}).computed == 12


@pytest.mark.parametrize("refusals", [1, 100])
def test_a_file_that_windows_holds_does_not_stop_the_others(
    run, small, monkeypatch, tmp_path, refusals
):
    replace, remaining = os.replace, iter(range(refusals, -1, -1))

    def refusing(draft, path):
        if Path(path).name == "runs.csv" and next(remaining):
            raise PermissionError(13, "Access is denied")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr(files, "RETRY_SECONDS", (0, 0))
    held = pytest.raises(OSError, match=r"runs\.csv \(Access is denied\).*driftswarm report")
    with held if refusals > 1 else contextlib.nullcontext():
        run(small)
    assert [(tmp_path / "out" / name).exists() for name in OUTPUTS] == [refusals == 1] + [True] * 6
    assert not list(tmp_path.glob("out/.*"))


def test_drafts_that_a_kill_left_are_removed(run, small, write, tmp_path):
    for name in ".runs.csv.draft", ".report.html.4242", "figures/.gone.svg.draft", ".gitignore":
        write(f"out/{name}", "")
    run(small)
    assert [path.name for path in tmp_path.glob("out/**/.*")] == [".gitignore"]


def rows_of(store):
    with contextlib.closing(sqlite3.connect(store)) as db:
        return {
            (table, *row[:11])  # Later releases add columns.
            for table in ("cells", "runs", "curves", "failures")
            for row in db.execute(f"SELECT * FROM {table}")
        }


@pytest.mark.parametrize("name", ["finished", "incomplete"])
def test_a_folder_of_release_0_1_0_opens_whole_and_a_new_study_loses_nothing(
    run, small, tmp_path, name
):
    out = shutil.copytree(RELEASED / name, tmp_path / "out")
    before = rows_of(out / "results.sqlite")
    ds.study.report(out)
    for output in "runs.csv", "tables.md", "results.sqlite":
        assert (out / output).read_bytes() == (RELEASED / name / output).read_bytes()
    assert (
        "tested by mean trial error" in ds.study.report(out, indicator="mean_trial_error").summary
    )
    assert run(small).finished == 12
    assert rows_of(out / "results.sqlite") > before
