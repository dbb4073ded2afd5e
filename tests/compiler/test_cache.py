"""The cache of compiled code, from processes that use a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import driftswarm as ds
from driftswarm.compiler.cache import VERSIONS_KEPT

SPHERE = "import driftswarm as ds; print(ds.problems.Sphere(2)([3, 4]))"
RUN = (
    "import driftswarm as ds; print(ds.run(ds.problems.Sphere(3), {!r}, max_evals=999, rng=0).fun)"
)


@pytest.fixture
def start(tmp_path):
    package = Path(ds.__file__).parent
    shutil.copytree(package, tmp_path / "site/driftswarm", ignore=lambda *_: ["__pycache__"])

    def started(code, **variables):
        paths = {"PYTHONPATH": str(tmp_path / "site"), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        environment = os.environ | paths | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", code], env=environment, **pipes)

    return started


def outcome(process):
    """The number that it printed, and whether it had to compile."""
    printed, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return float(printed), "compiling" in errors


def expected(method):
    return ds.run(ds.problems.Sphere(3), method, max_evals=999, rng=0).fun


def test_an_edit_to_a_helper_in_another_file_is_seen(start, tmp_path):
    assert outcome(start(SPHERE)) == (25, True)
    assert outcome(start(SPHERE)) == (25, False)
    helper = tmp_path / "site/driftswarm/compiler/lanes.py"
    helper.write_text(helper.read_text().replace("return total(", "return 2 * total("))
    assert outcome(start(SPHERE)) == (50, True)


def test_damaged_entries_are_compiled_again_and_old_versions_go(start, tmp_path):
    root = tmp_path / "cache/driftswarm"
    for age in range(20):
        (old := root / f"{age:024x}").mkdir(parents=True)
        os.utime(old, (age, age))
    outcome(start(SPHERE))
    assert len(list(root.iterdir())) == VERSIONS_KEPT
    for entry in root.glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:-50])
    assert outcome(start(SPHERE)) == (25, True)
    assert outcome(start(SPHERE)) == (25, False)


def test_racing_processes_keep_their_methods_apart(start):
    methods = ("pso", "dpsola", "pso")
    for compiles in (True, False):
        racing = [start(RUN.format(method)) for method in methods]
        values, compiled = zip(*map(outcome, racing), strict=True)
        assert values == tuple(map(expected, methods))
        assert any(compiled) == compiles


def test_it_runs_with_nowhere_to_write(start, tmp_path):
    (tmp_path / "cache").write_text("a file, where a folder would have to be")
    before = set(tmp_path.rglob("*"))
    assert outcome(start(SPHERE)) == (25, True)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("switch", [{"NUMBA_DISABLE_JIT": "1"}, {"NUMBA_CPU_NAME": "generic"}])
def test_the_interpreter_and_a_plain_processor_give_the_same_run(start, switch):
    value, _ = outcome(start(RUN.format("dpsola"), **switch))
    assert value == pytest.approx(expected("dpsola"), rel=1e-9)


def test_compiled_objectives_are_not_mistaken_for_each_other():
    objectives = numba.njit(lambda x: 1.0), numba.njit(lambda x: 2.0)
    results = [ds.minimize(f, [(0, 1)], method="pso", max_evals=1) for f in objectives]
    assert [result.fun for result in results] == [1, 2]
