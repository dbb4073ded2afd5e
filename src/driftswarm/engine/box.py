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
from driftswarm.compiler.struct import Address, Flags, Ints, Matrix, Row, Struct, Vector, numba_type
from driftswarm.engine import scales
from driftswarm.engine.conditions import NO_CONDITIONS, Condition, Conditions
from driftswarm.engine.random import Random
from driftswarm.engine.scales import Grid

TURNS = 2.0  # Of a periodic variable in the box, so that every place on it lies well inside.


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
    A whole variable is counted by rank, and each rank owns the cell around it: an integer is its
    own rank, a choice has that of its level, and a stepped variable that on its grid.
    A fixed variable has no coordinate.
    """

    box: Box
    low: Row  # An open side has a far bound here.
    high: Row
    anchor: Row
    span: Row
    is_uniform: Final[bool]  # All variables have one range, and it holds 0: the usual case.
    free: Ints  # The variable behind each coordinate.
    steps: Vector  # The narrowest cell along each coordinate; 0 for a real variable.
    is_whole: Flags
    is_log: Flags
    is_periodic: Flags
    is_open: Flags
    units: Vector  # An open variable's scale is linear for so far from its zero. 0 for any other.
    zeros: Vector
    levels: Vector  # Those of variable i run from starts[i] to starts[i + 1].
    starts: Ints
    is_unordered: Flags  # A choice whose options are not numbers.
    grids: Matrix  # A row for each variable, or none.
    conditions: Conditions
    point: Row  # What `translate` reads,
    variables: Row  # and what it writes,
    is_absent: Flags  # with the variables that do not apply there.
    translate_at: Address = 0  # Stays 0 if every variable is real, linear, bounded and free.

    @classmethod
    def between(
        cls,
        low: ArrayLike,
        high: ArrayLike,
        whole: ArrayLike = False,
        log: ArrayLike = False,
        levels: Sequence[Sequence[float]] = (),
        *,
        unordered: ArrayLike = False,
        periodic: ArrayLike = False,
        grids: Sequence[Grid] = (),
        conditions: Sequence[Condition] = (),
        start: Vector | None = None,
    ) -> "Codec":
        """Whole variables have their bounds in ranks. `start` sets the scale of any open ones."""
        low, high = np.array(low, float), np.array(high, float)
        count = len(low)
        is_whole, is_log = np.full(count, whole), np.full(count, log)
        fields: dict[str, Any] = {
            "is_whole": is_whole,
            "is_log": is_log,
            "is_periodic": np.full(count, periodic),
            "is_open": high - low == math.inf,
            "is_unordered": np.full(count, unordered),
            "is_absent": np.zeros(count, np.bool_),
            "levels": np.array([level for each in levels for level in each], float),
            "starts": np.cumsum([0, *map(len, levels)]) if levels else np.zeros(count + 1, int),
            "grids": np.array(grids, float).reshape(-1, len(Grid._fields)),
            "conditions": Conditions.of(conditions) if conditions else NO_CONDITIONS,
            "units": np.zeros(count),
            "zeros": np.zeros(count),
        }
        if start is not None:
            start = scales.ranks(start, fields["levels"], fields["starts"], fields["grids"])
            low, high, fields["units"], fields["zeros"] = scales.closed(
                low, high, start, is_whole, is_log
            )
        return cls._spanning(low, high, TURNS, fields)

    @classmethod
    def _spanning(cls, low: Vector, high: Vector, turns: float, fields: dict[str, Any]) -> "Codec":
        is_whole, is_log, units = fields["is_whole"], fields["is_log"], fields["units"]
        is_bent = (is_whole | is_log | fields["is_periodic"] | (units > 0.0)).any()
        # A method needs one coordinate, even if it changes nothing.
        free = (high > low).nonzero()[0] if (high > low).any() else np.zeros(1, np.int64)
        first, last, cells = low, high, np.zeros(len(low))
        if is_bent:
            scale = is_log, units, fields["zeros"]
            overlap = fields["is_periodic"] * (high - low + is_whole) * (turns - 1.0)
            first = scales.scaled(low - (is_whole + overlap) / 2, *scale)
            last = scales.scaled(high + (is_whole + overlap) / 2, *scale)
            # Far out on an open side, a cell is too narrow to be of use.
            rank = np.where(units > 0.0, np.clip(fields["zeros"] + units, low, high), high)
            cells = scales.scaled(rank + is_whole / 2, *scale) - scales.scaled(
                rank - is_whole / 2, *scale
            )
        anchor = np.minimum(np.maximum(first, 0.0), last)
        span = np.where(last > first, last - first, 1.0)
        corner = ((first - anchor) / span)[free]
        laid_out: dict[str, Any] = {
            "box": Box(dim=len(free), low=as_row(corner), high=as_row(corner + 1.0)),
            "low": as_row(low),
            "high": as_row(high),
            "anchor": as_row(anchor),
            "span": as_row(span),
            "is_uniform": bool(((low == low[0]) & (high == high[0]) & (anchor == 0.0)).all()),
            "free": free,
            "steps": (cells / span)[free],
            "point": padded(len(free)),
            "variables": padded(len(low)),
        }
        codec = cls(**fields | laid_out)
        if is_bent or (low == high).any() or len(codec.conditions.children):
            codec.translate_at = address_of(cls.translate, numba_type(cls))
        return codec

    def _as_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def of_one_turn(self) -> "Codec":
        """The same, but a side of the box is one turn. A point may still go round beyond it."""
        if not self.is_periodic.any():
            return self
        return self._spanning(np.array(self.low), np.array(self.high), 1.0, self._as_fields())

    def lossless(self) -> "Codec":
        """The same, but translating loses no bit. The box's sides are then from 0.5 to 1."""
        span = 2.0 ** np.ceil(np.log2(self.span))
        low, high = (
            (self.anchor[self.free] + self.span[self.free] * side) / span[self.free]
            for side in (self.box.low, self.box.high)
        )
        is_plain = ~(self.is_whole | self.is_log | self.is_periodic | (self.units > 0.0))[self.free]
        low = np.where(is_plain, (self.low / span)[self.free], low)
        high = np.where(is_plain, (self.high / span)[self.free], high)
        box = Box(dim=len(low), low=as_row(low), high=as_row(high))
        changed: dict[str, Any] = {"box": box, "anchor": padded(len(span)), "span": as_row(span)}
        return Codec(**self._as_fields() | changed)

    def size(self) -> float:
        """How many different points there are, or 0 if a variable is real."""
        if not self.translate_at or np.any((self.high > self.low) & ~self.is_whole):
            return 0.0
        sizes = (self.high - self.low + 1.0).tolist()
        return self.conditions.count(sizes) if len(self.conditions.children) else math.prod(sizes)

    def encode(self, variables: Vector) -> Vector:
        """The point in the box. A variable that does not apply there goes to its middle."""
        scaled, is_absent = variables, np.zeros(len(variables), np.bool_)
        if self.translate_at:
            ranks = scales.ranks(variables, self.levels, self.starts, self.grids)
            for i in np.flatnonzero(self.is_periodic):
                ranks[i] = scales.wrapped(ranks[i], self.low[i], self.high[i] + self.is_whole[i])
            ranks = np.clip(ranks, self.low, self.high)
            scaled = scales.scaled(ranks, self.is_log, self.units, self.zeros)
        point = ((scaled - self.anchor) / self.span)[self.free]
        if len(self.conditions.children):
            self.conditions.apply(np.array(variables), is_absent)
            point = np.where(is_absent[self.free], (self.box.low + self.box.high) / 2, point)
        return np.minimum(np.maximum(point, self.box.low), self.box.high)

    def variables_at(self, point: Vector) -> Vector:
        """The inverse of `encode`."""
        variables = np.empty(len(self.low))
        self.decode_for_python(point, variables)
        return variables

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

    @inline
    def unrounded(self, i: int, coordinate: float) -> float:
        """Variable i's value or rank, before any rounding, clipping or wrapping."""
        value = self.anchor[i] + self.span[i] * coordinate
        if self.units[i] > 0.0:
            return float(self.zeros[i] + self.units[i] * scales.expanded(value))
        return math.exp(value) if self.is_log[i] else float(value)

    @inline
    def coordinate(self, i: int, own: float) -> float:
        """The inverse of `unrounded`."""
        if self.units[i] > 0.0:
            own = scales.compressed((own - self.zeros[i]) / self.units[i])
        elif self.is_log[i]:
            own = math.log(max(own, 1e-300))
        return float((own - self.anchor[i]) / self.span[i])

    @kernel
    def place(self, k: int, own: float) -> float:
        """The inverse of `own`: the middle of a cell, in a periodic variable's middle turn."""
        return float(
            min(max(self.coordinate(self.free[k], own), self.box.low[k]), self.box.high[k])
        )

    @inline
    def own(self, k: int, coordinate: float) -> float:
        """A real variable's value or a whole one's rank, from coordinate k."""
        i = self.free[k]
        value = self.unrounded(i, coordinate)
        if self.is_whole[i]:
            value = np.rint(value) + 0.0  # Never -0.
        if self.is_periodic[i]:
            return scales.wrapped(value, self.low[i], self.high[i] + self.is_whole[i])
        if not (coordinate > self.box.low[k] and value > self.low[i]):
            return float(self.low[i])
        is_past = coordinate >= self.box.high[k] or value > self.high[i]
        return float(self.high[i]) if is_past else value

    @inline
    def value(self, i: int, own: float) -> float:
        """The number for which variable i's rank stands. A real value is its own."""
        if self.starts[i + 1] > self.starts[i]:
            return float(self.levels[self.starts[i] + int(own)])
        if len(self.grids):
            grid = self.grids[i]
            return float(min((grid[0] + own * grid[1]) / grid[2], grid[3]))
        return own

    @inline
    def step(self, i: int) -> float:
        """The step of variable i if it has one, or else 1."""
        return float(self.grids[i, 1] / self.grids[i, 2]) if len(self.grids) else 1.0

    @inline
    def slope(self, i: int, coordinate: float) -> float:
        """How fast variable i changes with its coordinate."""
        scaled, slope = self.anchor[i] + self.span[i] * coordinate, self.span[i] * self.step(i)
        if self.units[i] > 0.0:
            return float(slope * self.units[i] * scales.expansion(scaled))
        return float(slope * math.exp(scaled) if self.is_log[i] else slope)

    @kernel
    def translate(self) -> None:
        k = 0
        for i in range(len(self.variables)):
            is_free = k < self.box.dim and self.free[k] == i
            own = self.own(k, self.point[k]) if is_free else self.low[i]
            self.variables[i], k = self.value(i, own), k + is_free
        if len(self.conditions.children):
            self.conditions.apply(self.variables, self.is_absent)
