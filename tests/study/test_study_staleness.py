"""Stored runs are reused only while the code and its data would still give them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.study.replay import NOISY_POINTS, REPEATS, within_noise

PSO = {"name": "pso", "particles": 5}
READS = "import numpy as np\ndef data(): return np.loadtxt('data.txt')\n"
MOVING = {"change_every": 10, "environments": 6}


def study_of(method=PSO, **keys):
    problem = {"name": "model:f", "bounds": [[-1, 1]] * 2, "max_evals": 60} | keys
    return {"runs": 3, "problems": problem, "methods": method}


@pytest.mark.parametrize(
    ("code", "keys"),
    [
        ("D = data()\ndef f(x): return x @ x + D[4]", {}),
        ("def f(x): return x @ x + data()[4]", {}),
        ("def f(x): return x @ x + data()[4] * (x @ x < 0.2)", {}),
        ("def f(x, t): return x @ x + data()[t]", MOVING),
        ("def f(x, t): return x @ x\ndef b(t): return -data()[t]", MOVING | {"best": "model:b"}),
    ],
)
def test_changed_data_gives_new_runs_and_going_back_brings_the_old(run, write, code, keys):
    write("model.py", READS + code)
    write("data.txt", "0 0 0 0 0 0")
    first = run(study_of(**keys)).csv.read_text()
    assert run(study_of(**keys)).computed == 0
    write("data.txt", "0 0 0 0 -0.001 0")
    report = run(study_of(**keys))
    assert report.computed == 3
    assert report.csv.read_text() == run(study_of(**keys), "fresh").csv.read_text() != first
    assert run(study_of(**keys)).computed == 0
    write("data.txt", "0 0 0 0 0 0")
    report = run(study_of(**keys))
    assert (report.computed, report.csv.read_text()) == (0, first)


@pytest.mark.parametrize(
    "use", ["import level\ndef f(x): return level.V", "def f(x):\n import level\n return level.V"]
)
def test_a_module_found_by_an_odd_path_is_followed(run, write, read_rows, tmp_path, use):
    write("model.py", f"import sys\nsys.path.insert(0, {str(tmp_path / 'lib')!r})\n{use}")
    for value, computed in (1, 3), (1, 0), (2, 3):
        write("lib/level.py", f"V = {value}")
        report = run(study_of())
        assert (report.computed, float(read_rows(report.folder)[0]["fun"])) == (computed, value)


def test_every_methods_runs_stand_while_nothing_changes(run, write):
    write("model.py", "def f(x): return abs(x[0] - 0.3) + 1e6 * abs(x[1] + 1e-3)")
    study = study_of({"name": list(ds.methods.METHODS)}, max_evals=900) | {"runs": 2}
    assert [run(study).computed, run(study).computed] == [2 * len(ds.methods.METHODS), 0]


METHOD = """
class Search:
    def __init__(self, bounds, maximize, rng):
        self.rng, self.asked, self.late_reach = {}, 0, data()
    def ask(self):
        self.asked += 1
        return [self.rng.uniform(-1, 1, 2) * (self.late_reach if self.asked > 55 else 1)]
    def tell(self, points, values):
        pass
"""


@pytest.mark.parametrize(("rng", "computed"), [("rng", 3), ("np.random.default_rng()", 0)])
def test_a_method_is_played_again_unless_it_cannot_repeat_itself(run, write, rng, computed):
    write("search.py", READS + METHOD.format(rng))
    write("data.txt", "1")
    problem = {"name": "sphere", "dim": 2, "max_evals": 60}
    study = {"runs": 3, "problems": problem, "methods": "search:Search"}
    assert [run(study).computed, run(study).computed] == [3, 0]
    write("data.txt", "0.5")
    assert run(study).computed == computed


def test_a_noisy_problem_keeps_its_runs_until_it_changes(run, write):
    code = """
rng = np.random.default_rng(int(open("seed.txt").read()))
def f(x):
    with open("calls.txt", "a") as calls:
        calls.write(".")
    return x @ x + data() + 0.1 * rng.normal()
"""
    write("model.py", READS + code)
    write("data.txt", "0")
    for seed, computed in enumerate([3, 0, 0, 0]):
        write("seed.txt", str(seed))
        calls = write("calls.txt", "")
        assert run(study_of(max_evals=300)).computed == computed
    assert calls.stat().st_size < 100
    write("data.txt", "1")
    assert run(study_of(max_evals=300)).computed == 3


@pytest.mark.parametrize("noise", ["standard_normal", "standard_cauchy", "lognormal", "poisson"])
def test_noise_alone_is_seldom_taken_for_a_change(noise):
    draws = getattr(np.random.default_rng(0), noise)(size=(100, NOISY_POINTS, 1 + REPEATS))
    assert sum(not within_noise(each[:, 0], each[:, 1:]) for each in draws) <= 1
    assert not any(within_noise(each[:, 0] + 100, each[:, 1:]) for each in draws[:10])


def test_runs_that_cannot_be_checked_are_not_shown_and_not_lost(run, write):
    write("model.py", READS + "def f(x): return x @ x + data()")
    data = write("data.txt", "0")
    first = run(study_of()).csv.read_text()
    data.unlink()
    report = run(study_of())
    assert (report.finished, "data.txt" in report.failures[0]) == (0, True)
    write("data.txt", "0")
    report = run(study_of())
    assert (report.computed, report.csv.read_text()) == (0, first)


def test_an_edit_to_any_source_that_bears_on_a_run_changes_its_key(tmp_path):
    package = shutil.copytree(Path(ds.__file__).parent, tmp_path / "driftswarm")
    code = """
from driftswarm.study.plan import Cell, Entry
entry = Entry("tracker", {}, "", "", {})
print(Cell(entry, entry, 0, 1, False, 1, None, False, "fun").key)
"""

    def key_after_editing(folder):
        with max((package / folder).glob("*.py")).open("a") as file:
            file.write("# An edit.\n")
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", code], env=environment)

    first = key_after_editing("cli")
    assert key_after_editing("study/reporting") == key_after_editing("pages") == first
    keys = map(key_after_editing, ["methods/tracker", "parts", "engine", "problems", "."])
    assert len({first, *keys}) == 6
