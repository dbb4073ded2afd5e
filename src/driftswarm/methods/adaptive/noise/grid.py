"""The cells of a space's integers and choices."""

from typing import Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Ints, Row, Struct
from driftswarm.engine.box import Codec


class Grid(Struct):
    """The cells of the whole coordinates."""

    unexported = ("codec",)

    codec: Codec
    axes: Ints
    sizes: Ints  # For each coordinate.

    @classmethod
    def of(cls, codec: Codec) -> Self:
        sizes = np.minimum(codec.high - codec.low + 1.0, 2.0**31)[codec.free].astype(np.int64)
        return cls(codec=codec, axes=np.flatnonzero(codec.steps > 0.0), sizes=sizes)

    @inline
    def rank(self, k: int, coordinate: float) -> int:
        return int(self.codec.own(k, coordinate) - self.codec.low[self.codec.free[k]])

    @inline
    def place(self, k: int, rank: float) -> float:
        i = self.codec.free[k]
        return self.codec.coordinate(i, self.codec.low[i] + rank)

    @kernel
    def snap(self, point: Row) -> None:
        """Move the point to where its value really belongs. A periodic one keeps its turn."""
        for k in self.axes:
            if not self.codec.is_periodic[self.codec.free[k]]:
                point[k] = self.place(k, self.rank(k, point[k]))

    def cell(self, k: int, coordinate: float) -> float:
        """Its width, which varies on a logarithmic scale."""
        rank = self.rank(k, coordinate)
        return self.place(k, rank + 0.5) - self.place(k, rank - 0.5)
