"""Where each swarm's best stood at the last change, to tell how far its peak has moved."""

import math

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Flags, Rows, Struct
from driftswarm.parts.swarms import Swarms


class Anchors(Struct):
    """Swarms come, go and regroup, so a particle carries the anchor, under its name."""

    swarms: Swarms
    points: Rows
    is_set: Flags

    @classmethod
    def of(cls, swarms: Swarms) -> "Anchors":
        count, dim = swarms.particles.bests.shape
        return cls(swarms=swarms, points=padded(count, dim), is_set=np.zeros(count, bool))

    @inline
    def renew(self, s: int) -> None:
        copy(self.points[self.swarms.name(s)], self.swarms.bests[s])
        self.is_set[self.swarms.name(s)] = True

    @inline
    def distance(self, s: int) -> tuple[bool, float]:
        """Whether the swarm has an anchor, and how far its best lies from the first; or else 0."""
        for i in self.swarms.members(s):
            name = self.swarms.names[i]
            if self.is_set[name]:
                return True, math.sqrt(squared_distance(self.points[name], self.swarms.bests[s]))
        return False, 0.0

    @inline
    def clear(self, s: int) -> None:
        for i in self.swarms.members(s):
            self.is_set[self.swarms.names[i]] = False
