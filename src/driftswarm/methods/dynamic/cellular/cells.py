"""A grid whose cells remember their best points. Only the cells that were visited are stored."""

import math

import numpy as np

from driftswarm.compiler.bits import lowest_bit
from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    WIDTH,
    any_lane,
    as_row,
    blocks,
    copy_if_lower,
    dot,
    minimum,
    padded,
    read,
    rint,
    where,
    write,
)
from driftswarm.compiler.struct import IntMatrix, Ints, Row, Rows, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.parts.limits import SCALAR

BITS = 64


class Cells(Struct):
    """Sets of cells are words of bits, so a neighbourhood is an intersection of one set an axis."""

    box: Box
    slices: int
    reach: int  # Neighbours' indices differ by at most this on every axis.
    indices: Rows
    bests: Rows
    best_values: Vector
    near: IntMatrix  # A column for each axis and slice: the cells within reach along that axis.
    columns: IntMatrix  # Each cell's, by axis.
    improved: Ints  # The cells whose best has changed since `settle`.
    weights: Row  # Of the indices, in the hash.
    table: Ints  # Open addressing. An entry counts only if that cell's slot points back at it.
    slots: Ints
    count: int = 0
    best_cell: int = 0  # Of all.

    @staticmethod
    def costs(dim: int, slices: int, reach: int, capacity: int) -> tuple[int, int]:
        """How many numbers it stores, and the most operations that finding an attractor takes."""
        near = (capacity // BITS + 1) * (slices + 2 * min(reach, slices))
        cells = min(capacity, slices ** min(dim, BITS))
        neighbours = min(cells, min(2 * reach + 1, slices) ** min(dim, BITS))
        search = neighbours + (cells // BITS + 2 * min(reach, slices)) * dim
        return (3 * capacity + near) * dim + 3 * WIDTH * capacity, search * SCALAR

    @classmethod
    def empty(cls, box: Box, slices: int, reach: int, capacity: int) -> "Cells":
        words, reach = capacity // BITS + 1, min(reach, slices)
        return cls(
            box=box,
            slices=slices,
            reach=reach,
            indices=padded(capacity + 1, box.dim),
            bests=padded(capacity, box.dim),
            best_values=np.zeros(capacity),
            near=np.zeros((words, box.dim * (slices + 2 * reach)), np.int64),
            columns=np.zeros((capacity, box.dim), np.int64),
            improved=np.zeros(words, np.int64),
            weights=as_row(np.random.default_rng(0).integers(2**24, size=box.dim).astype(float)),
            table=np.zeros(2 << capacity.bit_length(), np.int64),
            slots=np.zeros(capacity, np.int64),
        )

    @inline
    def words(self) -> int:
        return (self.count + BITS - 1) // BITS

    @kernel
    def clear(self) -> None:
        for word in range(self.words()):
            for column in range(self.near.shape[1]):
                self.near[word, column] = 0
        self.settle()
        self.count = self.best_cell = 0

    @inline
    def settle(self) -> None:
        for word in range(self.words()):
            self.improved[word] = 0

    @inline
    def find(self, point: Vector) -> int:
        """The point's cell, which is made if it is new."""
        spare, last = self.count, len(self.table) - 1
        for at in blocks(self.box.dim):
            scaled = (read(point, at) - read(self.box.low, at)) * self.slices
            whole = where(rint(scaled) > scaled, rint(scaled) - 1.0, rint(scaled))
            write(self.indices[spare], at, minimum(whole, self.slices - 1.0))
        slot = int(dot(self.indices[spare], self.weights)) & last
        while True:
            cell = int(self.table[slot])
            if cell >= self.count or self.slots[cell] != slot:
                return self.create(slot)
            if self.within(cell, spare, 0):
                return cell
            slot = (slot + 1) & last

    @inline
    def create(self, slot: int) -> int:
        cell, reach = self.count, self.reach
        self.count += 1
        self.table[slot], self.slots[cell], self.best_values[cell] = cell, slot, math.inf
        near, bit = self.near[cell // BITS], np.int64(1) << (cell % BITS)
        for axis in range(self.box.dim):
            first = axis * (self.slices + 2 * reach) + int(self.indices[cell, axis])
            self.columns[cell, axis] = first + reach
            for column in range(first, first + 2 * reach + 1):
                near[column] |= bit
        return cell

    @inline
    def within(self, a: int, b: int, reach: int) -> bool:
        beyond = False
        for at in blocks(self.box.dim):
            beyond |= any_lane(abs(read(self.indices[a], at) - read(self.indices[b], at)) > reach)
        return not beyond

    @kernel
    def visit(self, point: Vector, value: float) -> int:
        """Let the point's cell remember it, if it is the best there. Returns the cell."""
        cell = self.find(point)
        former = self.best_values[cell]
        # A cell with nothing but failures takes any point, so that it always has one.
        copy_if_lower(self.bests[cell], point, -math.inf if former == math.inf else value, former)
        self.best_cell = cell if value < self.best_values[self.best_cell] else self.best_cell
        self.best_values[cell] = min(value, former)
        self.improved[cell // BITS] |= np.int64(value < former) << (cell % BITS)
        return cell

    @kernel
    def best_near(self, cell: int, former: int, former_best: int) -> int:
        """The best cell in the neighbourhood.

        If `former` is not -1, `former_best` was the answer for that cell at the last `settle`.
        While it is in reach, only the cells that are new to the view or have improved can beat it.
        """
        if self.within(cell, self.best_cell, self.reach):
            return self.best_cell
        known = former >= 0 and self.within(cell, former_best, self.reach)
        best = former_best if known else cell
        here, there = self.columns[cell], self.columns[max(former, 0)]
        lowest = self.best_values[best]
        for word in range(self.words()):
            near, candidates, seen = self.near[word], np.int64(-1), ~self.improved[word] * known
            for axis in range(len(here)):
                candidates &= near[here[axis]]
                seen &= near[there[axis]]
                if axis >= WIDTH and candidates == 0:  # With few axes, this would be mispredicted.
                    break
            candidates &= ~seen
            while candidates:
                bit = lowest_bit(candidates)
                candidates ^= np.int64(1) << bit
                value = self.best_values[word * BITS + bit]
                best = word * BITS + bit if value < lowest else best
                lowest = value if value < lowest else lowest
        return best
