"""Random points round a centre: normal and Cauchy numbers, and the clouds of quantum particles."""

import math
from typing import Literal, get_args

from driftswarm.compiler.elementary import near_cos, near_sin
from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.lanes import (
    WIDTH,
    Lanes,
    aligned,
    blocks,
    fma,
    inside,
    load,
    padded,
    spread,
    store,
    total,
    where,
    write,
)
from driftswarm.compiler.struct import Row, Rows, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.parts.walls import step_from

Shape = Literal["ball", "centre-weighted", "shell"]
BALL, CENTRE_WEIGHTED, SHELL = range(3)
POOL = 32  # Offsets that are drawn together.


@inline
def cauchy(rng: Random) -> Lanes:
    """Standard Cauchy numbers."""
    angle = rng.scaled(rng.reserve(WIDTH), math.pi, -0.5 * math.pi)
    return near_sin(angle) / near_cos(angle)


@inline
def fill_with_normals(row: Row, rng: Random) -> None:
    for at in blocks(len(row)):
        write(row, at, where(inside(at), rng.normals(), 0.0))


class Cloud(Struct):
    """Offsets for a radius of 1 are drawn many at a time, so that their roots overlap."""

    box: Box
    rng: Random
    shape: int
    offsets: Rows
    scales: Vector
    used: int = POOL

    @classmethod
    def of(cls, shape: Shape, box: Box, rng: Random) -> "Cloud":
        # Dropping two coordinates of a point on a sphere leaves it uniform in the ball.
        offsets = padded(POOL, box.dim + 2 * (shape == "ball"))
        kind = get_args(Shape).index(shape)
        return cls(box=box, rng=rng, shape=kind, offsets=offsets, scales=aligned(POOL))

    @kernel
    def refill(self) -> None:
        for k in range(POOL):
            squares = spread(0.0)
            for at in blocks(self.offsets.shape[1]):
                normals = where(inside(at), self.rng.normals(), 0.0)
                write(self.offsets[k], at, normals)
                squares = fma(normals, normals, squares)
            self.scales[k] = 1.0 / math.sqrt(total(squares))
        if self.shape == CENTRE_WEIGHTED:
            for at in blocks(POOL):
                store(self.scales, at, load(self.scales, at) * abs(self.rng.normals()) / 3.0)
        self.used = 0

    @inline
    def sample(self, point: Vector, centre: Vector, radius: float) -> None:
        """Put the point in the cloud, and then within the walls."""
        if rarely(self.used == POOL):
            self.refill()
        offset, scale = self.offsets[self.used], radius * self.scales[self.used]
        self.used += 1
        step_from(self.box, point, centre, offset, scale)
