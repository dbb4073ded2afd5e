"""Scattered points, of which the best is where a search begins."""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Row, Struct


class Scouts(Struct):
    spot: Row
    value: float = math.inf
    wanted: int = 0  # Points still to be sent out.
    are_out: bool = False

    @inline
    def send(self, count: int) -> None:
        self.value, self.wanted, self.are_out = math.inf, count, True

    @inline
    def accept(self, point: Row, value: float) -> None:
        if value <= self.value:
            self.value = value
            copy(self.spot, point)
