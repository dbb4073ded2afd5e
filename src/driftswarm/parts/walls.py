"""Keeping points in the box by clipping. `folding.py` does it by mirrors."""

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import Block, Lanes, blocks, clip, fma, read, write
from driftswarm.compiler.struct import Vector
from driftswarm.engine.box import Box


@inline
def clip_to_box(box: Box, at: Block, free: Lanes) -> Lanes:
    return clip(free, read(box.low, at), read(box.high, at))


@inline
def step_from(box: Box, point: Vector, origin: Vector, direction: Vector, length: float) -> None:
    """Put the point at origin + length * direction, or on the walls in the way."""
    for at in blocks(box.dim):
        write(point, at, clip_to_box(box, at, fma(read(direction, at), length, read(origin, at))))
