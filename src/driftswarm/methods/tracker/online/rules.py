"""The edges of `constraints=`, as its repairs show them."""

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import WIDTH
from driftswarm.compiler.struct import Ints, Matrix, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.region import Region
from driftswarm.methods.tracker.online.terms import distance


class Rules(Struct):
    """A repair moves a trial to the nearest allowed point, so it is normal to the edge there.

    The last few give the region's planes that come after the hazards'.
    """

    region: Region
    normals: Matrix  # Outwards, and of unit length.
    heights: Vector  # Of each plane along its normal.
    lives: Ints  # Trials until it is dropped, since an edge may curve away from it.
    latest: int = 0

    @classmethod
    def of(cls, region: Region) -> "Rules":
        return cls(
            region=region,
            normals=np.zeros((c.RULES, len(region.low))),
            heights=np.zeros(c.RULES),
            lives=np.zeros(c.RULES, np.int64),
        )

    @kernel
    def forget(self) -> None:
        for j in range(c.RULES):
            self.lives[j] = 0

    @kernel
    def learn(self, asked: Vector, repaired: Vector) -> None:
        """From a trial near the centre, which most often needed no repair."""
        for j in range(c.RULES):
            self.lives[j] = max(self.lives[j] - 1, 0)
        length = distance(asked, repaired)
        if length < c.LEAST_REPAIR:
            return
        j = self.latest = (self.latest + 1) % c.RULES
        self.heights[j], self.lives[j] = 0.0, c.RULE_MEMORY
        for i in range(len(asked)):
            self.normals[j, i] = (asked[i] - repaired[i]) / length
            self.heights[j] += self.normals[j, i] * repaired[i]

    @kernel
    def fence(self, point: Vector) -> None:
        """Set the planes for steps from this point."""
        region, dither = self.region, self.region.dither
        for j in range(c.RULES):
            plane, normal = WIDTH + j, self.normals[j]
            region.is_used[plane] = self.lives[j] > 0
            if not region.is_used[plane]:
                continue
            region.rooms[plane], region.blurs[plane] = self.heights[j], c.FINEST_DITHER
            for k in range(len(point)):
                region.rooms[plane] -= normal[k] * point[k]
                region.slopes[plane, k] = dither.slope(normal, k) * (not dither.is_unordered[k])
