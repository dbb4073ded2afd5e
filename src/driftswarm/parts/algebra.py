"""Sums of rows, and ranks: what the moves of `adaptive` and `tracker` share."""

import math
import sys

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, dot, fma, read, write
from driftswarm.compiler.struct import Ints, Row, Rows, Vector

FINEST = 1e-16  # The shortest step that counts, as a fraction of the box.
_EPSILON = sys.float_info.epsilon


@inline
def rounding(value: float) -> float:
    """A difference from this value that may be no more than rounding error."""
    return 8.0 * _EPSILON * abs(value)


@inline
def length(row: Row) -> float:
    return math.sqrt(dot(row, row))


@inline
def mix(target: Row, kept: float, source: Row, weight: float) -> None:
    """target = kept * target + weight * source."""
    for at in blocks(len(target)):
        write(target, at, fma(weight, read(source, at), kept * read(target, at)))


@kernel
def combine(target: Row, kept: float, rows: Rows, weights: Vector, first: int, end: int) -> None:
    """target = kept * target + the weighted sum of the rows from `first` to `end` - 1."""
    for at in blocks(len(target)):
        partial = kept * read(target, at)
        for k in range(first, end):
            partial = fma(weights[k], read(rows[k], at), partial)
        write(target, at, partial)


@inline
def place_of_least(values: Vector, count: int) -> int:
    """The index of the least of the first `count` values; of the first, if several tie."""
    best = 0
    for i in range(1, count):
        best = i if values[i] < values[best] else best
    return best


@kernel
def rank(values: Vector, count: int, order: Ints) -> None:
    """Put the indices of the first `count` values in `order`, least first and ties by index."""
    for i in range(count):
        value, place = values[i], 0
        for k in range(i):
            place += values[k] <= value
        for k in range(i + 1, count):
            place += values[k] < value
        order[place] = i
