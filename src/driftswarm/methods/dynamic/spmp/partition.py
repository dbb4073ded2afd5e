"""SPMP's partition of the box into any number of cells of equal volume."""

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Ints, Row, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random


def depth_for(cells: int) -> int:
    return (cells - 1).bit_length()


class Partition(Struct):
    """A full binary tree, whose root is node 1. Node k has the sides 2 k and 2 k + 1.

    A node at depth d is cut on axis d mod dim. Its lower side gets half of its cells, rounded
    down, and that share of its length. A leaf with a share of 1 is a cell; the others are void.
    """

    box: Box
    shares: Ints
    lows: Vector  # Along the axis that the node is cut on.
    cuts: Vector
    highs: Vector
    low: Vector  # The corners of the cell last outlined, on the axes that can be cut.
    high: Vector
    count: int = 0
    depth: int = 0

    @classmethod
    def of(cls, most: int, box: Box) -> "Partition":
        depth = depth_for(most)
        lows, cuts, highs = np.zeros((3, 2**depth))
        low, high = np.zeros((2, min(depth, box.dim)))
        shares = np.zeros(2 * 2**depth, np.int64)
        return cls(box=box, shares=shares, lows=lows, cuts=cuts, highs=highs, low=low, high=high)

    @inline
    def leaves(self) -> int:
        return 1 << self.depth

    @inline
    def axes(self) -> int:
        """How many are cut."""
        return min(self.depth, self.box.dim)

    @kernel
    def divide(self, count: int) -> None:
        dim, self.count, self.depth, self.shares[1] = self.box.dim, count, 0, count
        while self.leaves() < count:
            axis = self.depth % dim
            for node in range(self.leaves(), 2 * self.leaves()):
                low, high = self.box.low[axis], self.box.high[axis]
                if self.depth >= dim:
                    above, is_upper = node >> dim, (node >> (dim - 1)) & 1
                    low = self.cuts[above] if is_upper else self.lows[above]
                    high = self.highs[above] if is_upper else self.cuts[above]
                share = self.shares[node]
                self.lows[node], self.highs[node] = low, high
                self.cuts[node] = low + (high - low) * ((share >> 1) / max(share, 1))
                self.shares[2 * node], self.shares[2 * node + 1] = share >> 1, share - (share >> 1)
            self.depth += 1

    @inline
    def side(self, node: int, coordinate: float) -> int:
        return 2 * node + int(coordinate >= self.cuts[node])

    @inline
    def leaf_of(self, point: Row) -> int:
        node, axis = 1, 0
        for _ in range(self.depth):
            node = self.side(node, point[axis])
            axis = axis + 1 if axis + 1 < self.box.dim else 0
        return node - self.leaves()

    @inline
    def is_cell(self, leaf: int) -> bool:
        return bool(self.shares[self.leaves() + leaf] == 1)

    @kernel
    def outline(self, leaf: int) -> None:
        """Each axis was last cut at one of the leaf's nearest ancestors."""
        node, axis = self.leaves() + leaf, (self.depth - 1) % self.box.dim
        for _ in range(self.axes()):
            node, is_upper = node >> 1, node & 1
            self.low[axis] = self.cuts[node] if is_upper else self.lows[node]
            self.high[axis] = self.highs[node] if is_upper else self.cuts[node]
            axis = axis - 1 if axis > 0 else self.box.dim - 1

    @kernel
    def scatter(self, point: Row, leaf: int, rng: Random) -> None:
        """Put the point anywhere in the cell."""
        self.box.scatter(point, rng)
        self.outline(leaf)
        for axis in range(self.axes()):
            point[axis] = self.low[axis] + (self.high[axis] - self.low[axis]) * rng.uniform()
