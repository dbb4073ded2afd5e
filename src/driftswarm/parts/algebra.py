"""Sums of rows, distances and ranks."""

import math
import sys

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import Block, Lanes, blocks, dot, fma, read, spread, write
from driftswarm.compiler.struct import Ints, Matrix, Row, Rows, Vector

FINEST = 1e-16  # The shortest step that counts, as a fraction of the box.
TINY = 1e-300  # Keeps a divisor from 0.
DEVIATION_PER_MEAN_SIZE = math.sqrt(math.pi / 2)  # Of a normal variable about 0.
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
def squared_distances(columns: Matrix, point: Vector, at: Block) -> Lanes:
    """From the point to a block of others, which are stored axis by axis."""
    squares = spread(0.0)
    for axis in range(len(point)):
        gap = point[axis] - read(columns[axis], at)
        squares = fma(gap, gap, squares)
    return squares


@inline
def place_of_least(values: Vector, count: int) -> int:
    """The index of the least of the first `count` values; of the first, if several tie."""
    place, least = 0, values[0]
    for i in range(1, count):
        if values[i] < least:
            place, least = i, values[i]
    return place


@inline
def place_of_greatest(values: Vector, count: int) -> int:
    place, greatest = 0, values[0]
    for i in range(1, count):
        if values[i] > greatest:
            place, greatest = i, values[i]
    return place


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


@kernel
def median(values: Vector, count: int, order: Ints) -> float:
    """Of the first `count` values. `order` is overwritten."""
    rank(values, count, order)
    return float(0.5 * (values[order[(count - 1) // 2]] + values[order[count // 2]]))
