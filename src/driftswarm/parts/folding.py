"""Walls as mirrors, for moves that know nothing of walls.

All of space is folded into the box. Within `MARGIN` of a wall the map is a parabola, so an optimum
on a wall becomes a smooth minimum in the open, and one beside a wall is magnified.
"""

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import blocks, clip, fma, maximum, read, rint, sqrt, where, write
from driftswarm.compiler.struct import Row
from driftswarm.engine.box import Box

MARGIN = 0.05
_SIDE = 1.0 + 2.0 * MARGIN  # Of the box, unfolded.
_TOUCHING = 1e-24  # Any nearer to a wall is on it.


@kernel
def fold(box: Box, origin: Row, stride: float, direction: Row, point: Row) -> None:
    """Put `point` where origin + stride * direction falls in the box."""
    for at in blocks(box.dim):
        low, high = read(box.low, at), read(box.high, at)
        free = fma(stride, read(direction, at), read(origin, at))
        along = free - low + MARGIN
        along = abs(along - 2.0 * _SIDE * rint(along * (0.5 / _SIDE)))
        left = _SIDE - along
        near_low = low + maximum(along * along * (0.25 / MARGIN) - _TOUCHING, 0.0)
        near_high = high - maximum(left * left * (0.25 / MARGIN) - _TOUCHING, 0.0)
        # A point that needs no mirror keeps all of its digits.
        middle = where(abs(free - low - 0.5) < 0.5, free, low + along - MARGIN)
        folded = where(along < 2.0 * MARGIN, near_low, where(along > 1.0, near_high, middle))
        write(point, at, clip(folded, low, high))


@kernel
def unfold(box: Box, point: Row, origin: Row) -> None:
    """Put `origin` at a place that folds onto `point`."""
    for at in blocks(box.dim):
        low, high = read(box.low, at), read(box.high, at)
        x = clip(read(point, at), low, high)
        near_low = low - MARGIN + sqrt(4.0 * MARGIN * (x - low))
        near_high = high + MARGIN - sqrt(4.0 * MARGIN * (high - x))
        free = where(x - low < MARGIN, near_low, where(high - x < MARGIN, near_high, x))
        write(origin, at, where(low < high, free, 0.0))
