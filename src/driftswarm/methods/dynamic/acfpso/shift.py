"""ACFPSO's estimate of how far peaks move in each coordinate, and its response to a change."""

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    as_row,
    blocks,
    read,
    spread,
    where,
    write,
)
from driftswarm.compiler.struct import Ints, Row, Struct
from driftswarm.parts.anchors import Anchors
from driftswarm.parts.swarms import Swarms
from driftswarm.parts.walls import clip_to_box


class Shift(Struct):
    swarms: Swarms
    anchors: Anchors
    summed: Row  # The estimates so far, of which the first is a guess,
    count: int = 1  # and their number.

    @classmethod
    def of(cls, swarms: Swarms, guess: float) -> "Shift":
        summed = as_row(np.full(swarms.particles.box.dim, guess))
        return cls(swarms=swarms, anchors=Anchors.of(swarms), summed=summed)

    @kernel
    def estimate(self, classes: Ints, tracker: int) -> None:
        """One more estimate: how far the swarms of the class `tracker` have come on average."""
        swarms, anchors, count = self.swarms, self.anchors, 0
        for at in blocks(len(self.summed)):
            moves, count = spread(0.0), 0
            for s in range(swarms.count):
                name = swarms.name(s)
                if classes[name] == tracker and anchors.is_set[name]:
                    move = read(swarms.bests[s], at) - read(anchors.points[name], at)
                    moves, count = moves + abs(move), count + 1
            write(self.summed, at, read(self.summed, at) + moves / float(max(count, 1)))
        self.count += count > 0

    @inline
    def put_on_corners(self, s: int) -> None:
        """Put the swarm's first particle on its best, and the others a shift off on every axis."""
        swarms, particles, best = self.swarms, self.swarms.particles, self.swarms.bests[s]
        particles.place(swarms.starts[s], best)
        for i in swarms.followers(s):
            for at in blocks(particles.box.dim):
                shift = read(self.summed, at) / float(self.count)
                free = read(best, at) + where(particles.rng.uniforms() < 0.5, -shift, shift)
                write(particles.positions[i], at, clip_to_box(particles.box, at, free))
