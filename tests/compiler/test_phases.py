"""Phases are named, resumed and overridden alike in Python and in kernels."""

import pytest
from numba.core.errors import NumbaError

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.phases import (
    inline_phase,
    is_next,
    phase,
    phases_of,
    resume,
    resume_if_inline,
    then,
)
from driftswarm.compiler.struct import Struct


class Machine(Struct):
    phase: int = 0


class Lights(Machine):
    digits: int = 0

    @phase
    def red(self):
        self.digits = 10 * self.digits + 1
        then(self.green)

    @inline_phase
    def green(self):
        self.digits = 10 * self.digits + 2
        then(self.red)

    @kernel
    def unmarked(self):
        then(self.unmarked)


class WithAmber(Lights):
    @inline_phase
    def green(self):
        self.digits = 10 * self.digits + 3
        then(self.amber)

    @phase
    def amber(self):
        self.digits = 10 * self.digits + 4
        then(self.red)


def run(lights):
    skipped = not resume_if_inline(lights)
    for _ in range(4):
        resume(lights)
    return skipped, is_next(lights.green), resume_if_inline(lights)


@pytest.mark.parametrize("runner", [run, kernel(run)])
@pytest.mark.parametrize(("kind", "digits", "green"), [(Lights, 1212, 0), (WithAmber, 13413, 1)])
def test_each_phase_names_the_next(runner, kind, digits, green):
    lights = kind()
    assert runner(lights) == (True, green, green)
    assert lights.digits == digits


def test_a_subclass_keeps_its_parents_numbers():
    assert phases_of(WithAmber) == ("red", "green", "amber")


def test_only_a_phase_can_be_named():
    with pytest.raises((TypeError, NumbaError), match="unmarked is not marked as a phase"):
        Lights().unmarked()
