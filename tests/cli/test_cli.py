"""`driftswarm list` and `driftswarm run`."""

import json
import subprocess
import sys

import pytest

import driftswarm as ds
from driftswarm.methods import METHODS
from driftswarm.problems import PROBLEMS


@pytest.fixture
def typed(command):
    return lambda line: command(*line.split())


def test_run_prints_what_the_library_measures(typed):
    line = "run LADABPSO moving-peaks --problem environments=3 --method particles=20 --runs 2"
    problems = [ds.problems.MovingPeaks(environments=3, rng=k) for k in range(2)]
    errors = [ds.run(p, ds.LADABPSO(particles=20), rng=p.rng).offline_error for p in problems]
    printed = json.loads(typed(f"{line} --json").stdout)
    assert [run["offline_error"] for run in printed["runs"]] == errors
    text = typed(line).stdout
    assert f"offline error: {sum(errors) / 2:.4g}" in text
    assert "detecting changes" in text


def test_run_adds_the_tracking_error_under_noise(typed):
    text = typed("run mqso moving-peaks --problem environments=2 --problem noise=0.4").stdout
    run = ds.run(ds.problems.MovingPeaks(environments=2, noise=0.4, rng=0), "mqso", rng=0)
    assert f"tracking error: {run.tracking_error:.4g}" in text


def test_list_names_everything(typed):
    assert {*METHODS, *PROBLEMS} <= set(typed("list").stdout.split())
    assert "particles=100" in typed("list ladabpso").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run dpsloa sphere", "did you mean 'dpsola'"),
        ("run pso sphere --method particle=3", "did you mean 'particles'"),
        ("run pso sphere --problem dim=ten", "dim must be a whole number"),
        ("run pso sphere --problem dim", "NAME=VALUE"),
    ],
)
def test_bad_input_is_named_without_a_traceback(typed, line, cause):
    result = typed(line)
    assert result.returncode != 0
    assert cause in result.stderr


def test_help_does_not_load_numba():
    words = [sys.executable, "-X", "importtime", "-m", "driftswarm", "--help"]
    result = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "typer" in result.stderr
    assert "numba" not in result.stderr
