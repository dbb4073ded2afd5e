"""Arithmetic on eight floats at once.

    for at in blocks(len(x)):
        store(y, at, 2.0 * load(x, at) + 1.0)

The compiler's own vectoriser leaves short rows scalar and cannot reorder a sum. These loops use
vector instructions at every length, and add in one order on every machine. They check no bounds.
`Lanes` take + - * / < > and abs, also with a scalar on either side.
"""

import ctypes
import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numpy.typing import NDArray

from driftswarm.compiler import lanes_type as llvm
from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes_type import LANES
from driftswarm.compiler.primitive import primitive
from driftswarm.compiler.rows_type import ROW, padded_length
from driftswarm.compiler.rows_type import WIDTH as WIDTH
from driftswarm.compiler.struct import Vector, Words

HALF = WIDTH // 2
Lanes = NDArray[np.float64]
Mask = NDArray[np.bool_]
Block = tuple[int, int]  # Where it starts, and how many elements remain from there.
Operand = Lanes | float


class Half(NamedTuple):
    """A row's last block, if half of its lanes will do: half the work, without AVX-512."""

    start: int
    remaining: int


@inline
def ends_in_half(length: int) -> bool:
    """Whether `blocks(length - HALF)` leaves the row's `last_half` to do."""
    return (length - 1) & HALF == 0


@inline
def last_half(length: int) -> Half:
    start = (length - 1) & -WIDTH
    return Half(start, length - start)


@primitive(llvm.BLOCKS, llvm.emit_blocks)
def blocks(length: int) -> Iterator[Block]:
    """The blocks that cover a row."""
    return ((start, length - start) for start in range(0, length, WIDTH))


@primitive(llvm.MASK, llvm.emit_inside)
def inside(at: Block) -> Mask:
    """Which lanes of the block lie within the row."""
    return np.arange(WIDTH) < at[1]


@primitive(LANES, llvm.emit_load)
def load(row: Vector, at: Block) -> Lanes:
    """A block of the row, with 0 in the lanes past its end."""
    lanes, used = np.zeros(WIDTH), min(WIDTH, max(at[1], 0))
    lanes[:used] = row[at[0] : at[0] + used]
    return lanes


@primitive(types.none, llvm.emit_store)
def store(row: Vector, at: Block, value: Operand) -> None:
    used = min(WIDTH, at[1])
    row[at[0] : at[0] + used] = np.broadcast_to(value, WIDTH)[:used]


@primitive(LANES, functools.partial(llvm.emit_load, whole=True))
def read(row: Vector, at: Block) -> Lanes:
    """`load` in a loop over the whole row. It is quicker on a padded row."""
    return load(row, at)


@primitive(types.none, functools.partial(llvm.emit_store, whole=True))
def write(row: Vector, at: Block, value: Operand) -> None:
    """`store` in a loop over the whole row, of lanes that are 0 past its end. Also quicker."""
    store(row, at, value)


@primitive(LANES, llvm.emit_half_words)
def half_words(pool: Words, first: int) -> Lanes:
    """The pool as signed 32-bit numbers, from this one on."""
    return np.resize(pool.view(np.int32)[first : first + WIDTH], WIDTH).astype(np.float64)


@primitive(LANES, llvm.on_lanes(llvm.following))
def following(block: Lanes, after: Lanes) -> Lanes:
    """Each lane's successor, given the block after this one."""
    return np.append(block[1:], after[0])


@primitive(LANES, llvm.on_lanes(lambda builder, value: value))
def spread(value: float) -> Lanes:
    return np.full(WIDTH, float(value))


@primitive(LANES, llvm.on_lanes(lambda builder, mask, yes, no: builder.select(mask, yes, no)))
def where(mask: Mask, yes: Operand, no: Operand) -> Lanes:
    return np.where(mask, yes, no)


@primitive(LANES, llvm.on_lanes(llvm.larger))
def maximum(a: Operand, b: Operand) -> Lanes:
    """The larger, or `b` where either is NaN."""
    return np.where(a > b, a, b)


@primitive(LANES, llvm.on_lanes(llvm.smaller))
def minimum(a: Operand, b: Operand) -> Lanes:
    """The smaller, or `b` where either is NaN."""
    return np.where(a < b, a, b)


@primitive(LANES, llvm.on_lanes(llvm.builtin("fmuladd")))
def fma(a: Operand, b: Operand, c: Operand) -> Lanes:
    """a * b + c, in one instruction where the processor has it."""
    return np.asarray(a * b + c)


@primitive(LANES, llvm.on_lanes(llvm.builtin("sqrt")))
def sqrt(value: Lanes) -> Lanes:
    return np.sqrt(value)


@primitive(LANES, llvm.on_lanes(llvm.builtin("rint")))
def rint(value: Lanes) -> Lanes:
    return np.rint(value)


@primitive(LANES, llvm.on_lanes(llvm.power_of_two))
def power_of_two(whole: Lanes) -> Lanes:
    """2 ** whole, for whole numbers from -1022 to 1023."""
    return np.exp2(whole)


@primitive(LANES, llvm.on_lanes(llvm.flip_sign))
def flip_sign(value: Lanes, marks: Lanes) -> Lanes:
    """The value, negated where the last bit of the mark is set."""
    return np.where(marks.view(np.int64) & 1, -value, value)


@primitive(LANES, llvm.on_lanes(llvm.binary_exponent))
def binary_exponent(positive: Lanes) -> Lanes:
    """floor(log2(positive)), and -1023 for 0."""
    return (positive.view(np.int64) >> 52) - 1023.0


@primitive(types.float64, llvm.reduction(lambda builder, a, b: builder.fadd(a, b)))
def total(lanes: Lanes) -> float:
    return float(lanes.sum())


@primitive(types.float64, llvm.reduction(lambda builder, a, b: builder.fmul(a, b)))
def product(lanes: Lanes) -> float:
    return float(lanes.prod())


@primitive(types.float64, llvm.reduction(llvm.larger))
def largest(lanes: Lanes) -> float:
    return float(lanes.max())


@primitive(types.boolean, llvm.emit_any)
def any_lane(mask: Mask) -> bool:
    return bool(mask.any())


@primitive(lambda _, yes, no: no if yes == ROW else yes, llvm.emit_either)
def either(condition: bool, yes: Vector, no: Vector) -> Vector:
    """Choose a row without a branch. It counts as padded only if both are."""
    return yes if condition else no


@inline
def clip(value: Lanes, low: Operand, high: Operand) -> Lanes:
    """NaN becomes `low`."""
    return minimum(maximum(value, low), high)


@inline
def copy(target: Vector, source: Vector) -> None:
    """The rows have the same length."""
    for at in blocks(len(source)):
        write(target, at, read(source, at))


@inline
def copy_if_lower(target: Vector, source: Vector, value: float, bar: float) -> None:
    """A short row is copied either way, if only onto itself, to spare a mispredicted branch."""
    if len(source) <= 3 * WIDTH:
        copy(either(value < bar, target, source), source)
    elif value < bar:
        copy(target, source)


@inline
def dot(a: Vector, b: Vector) -> float:
    partial = spread(0.0)
    for at in blocks(len(a)):
        partial += read(a, at) * read(b, at)  # A chain of sums is quicker than one of `fma`s.
    return total(partial)


@inline
def squared_distance(a: Vector, b: Vector) -> float:
    partial = spread(0.0)
    for at in blocks(len(a)):
        gap = read(a, at) - read(b, at)
        partial += gap * gap
    return total(partial)


def aligned(*shape: int) -> NDArray[Any]:
    """Zeros that start on a cache line, with room for a whole block after the last element."""
    size = math.prod(shape)
    memory = np.zeros(size + 2 * WIDTH)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % (8 * WIDTH) // 8
    return memory[start : start + size].reshape(shape)


def padded(*shape: int) -> NDArray[Any]:
    """Zeros for a `Row` or `Rows` field."""
    return aligned(*shape[:-1], padded_length(shape[-1]))[..., : shape[-1]]


def as_row(values: Vector) -> Vector:
    """A padded copy."""
    row = padded(len(values))
    row[:] = values
    return row
