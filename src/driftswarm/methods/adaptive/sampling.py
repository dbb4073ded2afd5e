"""Uniform samples, of which the best is where a search begins."""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Row, Struct


class Sampling(Struct):
    best: Row
    value: float = math.inf
    wanted: int = 0  # Points still to be proposed.
    is_active: bool = False

    @inline
    def begin(self, count: int) -> None:
        self.value, self.wanted, self.is_active = math.inf, count, True

    @inline
    def accept(self, point: Row, value: float) -> None:
        if value <= self.value:
            self.value = value
            copy(self.best, point)
