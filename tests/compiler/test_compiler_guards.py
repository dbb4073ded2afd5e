"""Mistakes in a kernel, or a Numba that has changed, give an error and never wrong code."""

import ast
import contextlib
import math
import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Final

import pytest
from numba.core.codegen import JITCodeLibrary

import driftswarm as ds
from driftswarm.compiler import NUMBA_RELEASE
from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lazy import lazy
from driftswarm.compiler.struct import Struct

PACKAGE = Path(ds.__file__).parent


def python(code, **variables):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


class Counter(Struct):
    step: Final[int]

    @kernel
    def assign(self):
        self.step = 2

    @kernel
    def add(self):
        self.step += 1


@pytest.mark.parametrize("method", ["assign", "add"])
def test_a_kernel_cannot_write_a_final_field(method):
    counter = Counter(step=1)
    with pytest.raises(TypeError, match="field step is Final"):
        getattr(counter, method)()
    assert counter.step == 1


def test_ctrl_c_is_not_lost_where_llvm_calls_back(monkeypatch):
    finalize = JITCodeLibrary.finalize

    def interrupted(library):
        with contextlib.suppress(KeyboardInterrupt):  # As ctypes does.
            signal.raise_signal(signal.SIGINT)
        finalize(library)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr(JITCodeLibrary, "finalize", interrupted)
    try:
        with pytest.raises(KeyboardInterrupt):
            kernel(lambda x: x + 1)(1)
    finally:
        assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


INDEXING = """
import numpy as np
from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import padded
from driftswarm.compiler.struct import Matrix, Row, Rows, Struct, Vector

class Arrays(Struct):
    vector: Vector
    matrix: Matrix
    row: Row
    rows: Rows

arrays = Arrays(vector=np.zeros(3), matrix=np.zeros((3, 3)), row=padded(3), rows=padded(3, 3))
places = "vector[i] row[i] matrix[i][0] matrix[i,j] matrix[j,i] rows[i][0] rows[i,0] rows[1,i]"
lines = [form.format(place) for place in places.split() for form in ("x = a.{}", "a.{} = x")]
branches = "".join(f"    if k == {k}: {line}\\n" for k, line in enumerate(lines))
exec(f"def access(a, k, i, j, x):\\n{branches}    return x")
access = kernel(access)
for k, line in enumerate(lines):
    access(arrays, k, 2, 1, 0.0)
    for i in (-1, 3):
        try:
            access(arrays, k, i, 1, 0.0)
        except IndexError:
            print("caught")
# Beside a constant, a variable index counts from the end, as in Python.
arrays.matrix[2, 0] = 7.0
assert kernel(lambda a, i: a.matrix[i, 0])(arrays, -1) == 7.0
"""


def test_bounds_checks_catch_a_variable_index_before_or_past_any_kind_of_array():
    finished = python(INDEXING, NUMBA_BOUNDSCHECK="1", NUMBA_OPT="0")
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.split() == ["caught"] * 32


@pytest.mark.parametrize(
    "change",
    [
        "numba.__version__ = '0.680.0'",
        "del numba.core.lowering.Lower.lower_getitem",
        "del numba.extending.lower_setattr_generic",
    ],
)
def test_another_numba_is_refused_with_the_versions_that_work(change):
    finished = python(f"import numba.extending; {change}; import driftswarm.compiler")
    assert (
        f"ImportError: driftswarm works with Numba {NUMBA_RELEASE}.x"
        in finished.stderr.splitlines()[-1]
    )


def test_pip_installs_the_numba_that_works():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert f"numba=={NUMBA_RELEASE}.*" in project["dependencies"]


def names_used(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            yield ast.unparse(node)


def test_only_the_compiler_package_uses_the_insides_of_numba_and_llvm():
    ours = ("jit.primitive", "lanes_type", "rows_type", "struct_type", "pipeline")
    insides = ("llvmlite", "numba.core", "numba.np", "numba.cpython", "numba.misc", "numba._")
    insides += ("numba.extending.intrinsic", *(f"driftswarm.compiler.{name}" for name in ours))
    users = {
        file.relative_to(PACKAGE).as_posix()
        for file in PACKAGE.rglob("*.py")
        if any(name.startswith(insides) for name in names_used(file))
    }
    assert {user.partition("/")[0] for user in users} == {"compiler"}


class Halving(Struct):
    total: float = 0.0

    @lazy
    def halve(self, number: int) -> float:
        if number % 2:
            raise ValueError("odd")
        return number / 2

    @kernel
    def add(self, number):
        if number > 0:
            self.total += self.halve(number)


def test_a_lazy_kernel_is_compiled_at_its_first_call():
    halving = Halving()
    halving.add(0)
    assert not Halving.halve.compiled.overloads
    halving.add(6)
    halving.add(8)
    assert (halving.total, len(Halving.halve.compiled.overloads)) == (7, 1)
    with pytest.raises(ValueError, match="odd"):
        halving.add(3)


@pytest.mark.parametrize("numbers", [(1.5, math.nan, 2.5), (math.nan, 1.0, 2.0), (3, -2.5, -7.9)])
def test_max_min_and_int_agree_with_python(numbers):
    def mixed(a, b, c):
        return max(a, b, c), min(a, b), int(c), int(a < b)

    assert kernel(mixed)(*numbers) == pytest.approx(mixed(*numbers), nan_ok=True)
