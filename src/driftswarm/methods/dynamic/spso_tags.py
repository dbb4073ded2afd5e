"""SPSO+AP+AD's tags: where each tracker stood at the last change."""

import math

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Flags, Row, Rows, Struct
from driftswarm.parts.swarms import Swarms


class Tags(Struct):
    """Species come and go at every grouping, so a particle carries the tag, under its name."""

    swarms: Swarms
    points: Rows
    is_tagged: Flags

    @classmethod
    def of(cls, swarms: Swarms) -> "Tags":
        count, dim = swarms.particles.bests.shape
        return cls(swarms=swarms, points=padded(count, dim), is_tagged=np.zeros(count, bool))

    @inline
    def put(self, i: int, point: Row) -> None:
        copy(self.points[self.swarms.names[i]], point)
        self.is_tagged[self.swarms.names[i]] = True

    @inline
    def distance(self, s: int) -> tuple[bool, float]:
        """Whether the species has a tag, and how far its best lies from the first; or else 0."""
        for i in self.swarms.members(s):
            name = self.swarms.names[i]
            if self.is_tagged[name]:
                return True, math.sqrt(squared_distance(self.points[name], self.swarms.bests[s]))
        return False, 0.0

    @inline
    def clear(self, s: int) -> None:
        for i in self.swarms.members(s):
            self.is_tagged[self.swarms.names[i]] = False
