"""The box that methods search, and its translation to the user's variables."""

import math
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike

from driftswarm.compiler.jit import address_of, inline, kernel, perform, rarely
from driftswarm.compiler.lanes import (
    as_row,
    blocks,
    clip,
    copy,
    fma,
    inside,
    padded,
    read,
    where,
    write,
)
from driftswarm.compiler.struct import Address, Flags, Ints, Row, Struct, Vector, numba_type
from driftswarm.engine.random import Random


class Box(Struct):
    """Every side has length 1, so a length is a fraction of each variable's range."""

    dim: Final[int]
    low: Row
    high: Row

    @inline
    def scatter(self, point: Vector, rng: Random) -> None:
        """Put the point anywhere, uniformly."""
        for at in blocks(self.dim):
            write(point, at, where(inside(at), read(self.low, at) + rng.uniforms(), 0.0))


class Codec(Struct):
    """On its own scale, variable = anchor + span * coordinate.

    The anchor is the value nearest to 0, so coordinates are as fine as the variables themselves.
    A whole number owns the cell around it, and a choice is the whole number of its level.
    A fixed variable has no coordinate.
    """

    box: Box
    low: Row
    high: Row
    anchor: Row
    span: Row
    is_uniform: Final[bool]  # All variables have one range, and it holds 0: the usual case.
    free: Ints  # The variable behind each coordinate.
    steps: Vector  # The narrowest cell along each coordinate; 0 for a real variable.
    is_whole: Flags
    is_log: Flags
    levels: Vector  # Those of variable i run from starts[i] to starts[i + 1].
    starts: Ints
    point: Row  # What `translate` reads,
    variables: Row  # and what it writes.
    translate_at: Address = 0  # Stays 0 if every variable is real, linear and free.

    @classmethod
    def between(
        cls,
        low: ArrayLike,
        high: ArrayLike,
        whole: ArrayLike = False,
        log: ArrayLike = False,
        levels: Sequence[Sequence[float]] = (),
    ) -> "Codec":
        """A variable with n `levels` is whole, from 0 to n - 1."""
        low, high = np.array(low, float), np.array(high, float)
        is_whole, is_log = np.full(len(low), whole), np.full(len(low), log)
        first, last = _scaled(low - is_whole / 2, is_log), _scaled(high + is_whole / 2, is_log)
        anchor = np.minimum(np.maximum(first, 0.0), last)
        span = np.where(last > first, last - first, 1.0)
        # A method needs one coordinate, even if it changes nothing.
        free = (high > low).nonzero()[0] if (high > low).any() else np.zeros(1, np.int64)
        corner = ((first - anchor) / span)[free]
        codec = cls(
            box=Box(dim=len(free), low=as_row(corner), high=as_row(corner + 1.0)),
            low=as_row(low),
            high=as_row(high),
            anchor=as_row(anchor),
            span=as_row(span),
            is_uniform=bool(((low == low[0]) & (high == high[0]) & (anchor == 0.0)).all()),
            free=free,
            steps=(is_whole * (last - _scaled(high - is_whole / 2, is_log)) / span)[free],
            is_whole=is_whole,
            is_log=is_log,
            levels=np.array([level for each in levels for level in each], float),
            starts=np.cumsum([0, *map(len, levels)]) if levels else np.zeros(len(low) + 1, int),
            point=padded(len(free)),
            variables=padded(len(low)),
        )
        codec.variables[:] = low
        for i, options in enumerate(levels):
            if options:
                codec.variables[i] = options[0]
        if (is_whole | is_log | (low == high)).any():
            codec.translate_at = address_of(cls.translate, numba_type(cls))
        return codec

    def lossless(self) -> "Codec":
        """The same, but translating loses no bit. The box's sides are then from 0.5 to 1."""
        span = 2.0 ** np.ceil(np.log2(self.span))
        low, high = (
            (self.anchor[self.free] + self.span[self.free] * side) / span[self.free]
            for side in (self.box.low, self.box.high)
        )
        is_plain = ~(self.is_whole | self.is_log)[self.free]
        low = np.where(is_plain, (self.low / span)[self.free], low)
        high = np.where(is_plain, (self.high / span)[self.free], high)
        box = Box(dim=len(low), low=as_row(low), high=as_row(high))
        changed: dict[str, Any] = {"box": box, "anchor": padded(len(span)), "span": as_row(span)}
        return Codec(**{name: getattr(self, name) for name in self._fields} | changed)

    def size(self) -> float:
        """How many different points there are, or 0 if a variable is real."""
        if not self.translate_at or np.any((self.high > self.low) & ~self.is_whole):
            return 0.0
        return math.prod((self.high - self.low + 1.0).tolist())

    def encode(self, variables: Vector) -> Vector:
        if self.translate_at:
            variables = variables.copy()
            for i in np.flatnonzero(np.diff(self.starts)):
                levels = self.levels[self.starts[i] : self.starts[i + 1]]
                variables[i] = np.argmin(abs(levels - variables[i]))
            variables = _scaled(np.clip(variables, self.low, self.high), self.is_log)
        point = ((variables - self.anchor) / self.span)[self.free]
        return np.minimum(np.maximum(point, self.box.low), self.box.high)

    @inline
    def decode(self, point: Vector, variables: Vector) -> None:
        if rarely(self.translate_at != 0):
            copy(self.point, point)
            perform(self.translate_at, self)
            copy(variables, self.variables)
            return
        if self.is_uniform:
            span, low, high = self.span[0], self.low[0], self.high[0]
            for at in blocks(len(point)):
                write(variables, at, clip(read(point, at) * span, low, high))
            return
        for at in blocks(len(point)):
            value = fma(read(point, at), read(self.span, at), read(self.anchor, at))
            write(variables, at, clip(value, read(self.low, at), read(self.high, at)))

    @kernel
    def decode_for_python(self, point: Vector, variables: Vector) -> None:
        self.decode(point, variables)

    @kernel
    def translate(self) -> None:
        for k in range(self.box.dim):
            i, coordinate = self.free[k], self.point[k]
            value = self.anchor[i] + self.span[i] * coordinate
            if self.is_log[i]:
                value = math.exp(value)
            if self.is_whole[i]:
                value = np.rint(value) + 0.0  # Never -0.
            if not (coordinate > self.box.low[k] and value > self.low[i]):
                value = self.low[i]
            elif coordinate >= self.box.high[k] or value > self.high[i]:
                value = self.high[i]
            if self.starts[i + 1] > self.starts[i]:
                value = self.levels[self.starts[i] + int(value)]
            self.variables[i] = value


def _scaled(values: Vector, is_log: Flags) -> Vector:
    return np.log(values, out=values.copy(), where=is_log) if is_log.any() else values
