"""Free Peaks, in EDOLAB's form: the box is cut into cells, and each holds one peak."""

import math
from typing import Any

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, maximum, padded, product, read, spread, where
from driftswarm.compiler.struct import Ints, Matrix, Row, Rows, Vector
from driftswarm.engine.settings import parameter
from driftswarm.problems.dynamic import DynamicLandscape, DynamicProblem

SHAPES = 8
FACE_DISTANCE = 200.0  # Times sqrt(dim): the distance that a cell's faces stand for.
RIPPLE_DISTANCE = 50.0  # Shapes 7 and 8 oscillate up to here, and fall straight beyond.
LEAST_REACH = 1e-300  # So that a centre on a face divides by no zero.


class FreePeaks(DynamicProblem):
    """Peaks of eight shapes, which move in straight lines, each within its own cell."""

    name = "free-peaks"

    box: tuple[float, float] = (-50.0, 50.0)
    heights: tuple[float, float] = parameter((0.0, 100.0), 0)

    @property
    def numbers_per_peak(self) -> int:
        return 5 * self.dim

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> "CellLandscape":
        lows, highs, cuts = _cells(self.box, self.peaks, self.dim)
        centres = padded(self.peaks, self.dim)
        centres[:] = generator.uniform(lows, highs)
        heights = generator.uniform(*self.heights, self.peaks)
        directions = generator.uniform(-1.0, 1.0, centres.shape)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return CellLandscape(
            **fields,
            **self.dynamic_fields(generator),
            lows=lows,
            highs=highs,
            cuts=cuts,
            centres=centres,
            heights=heights,
            shapes=generator.integers(1, SHAPES + 1, self.peaks),
            moves=directions * self.shift * generator.normal(),  # One speed for all, for ever.
            face_distance=FACE_DISTANCE * math.sqrt(self.dim),
            summit=heights.max(),
        )


def _cells(box: tuple[float, float], count: int, dim: int) -> tuple[Rows, Rows, Vector]:
    """The corners of cells of equal volume; and for each cell, the cut that it lies just above."""
    lows, highs, cuts = padded(count, dim), padded(count, dim), np.zeros(count)
    lows[:], highs[:] = box

    def divide(first: int, end: int, axis: int) -> None:
        middle = (first + end) // 2
        if middle > first:
            low, high = lows[first, axis], highs[first, axis]
            cuts[middle] = low + (high - low) * (middle - first) / (end - first)
            highs[first:middle, axis] = lows[middle:end, axis] = cuts[middle]
            divide(first, middle, (axis + 1) % dim)
            divide(middle, end, (axis + 1) % dim)

    divide(0, count, 0)
    return lows, highs, cuts


@inline
def _fall(shape: int, height: float, distance: float, face_distance: float) -> float:
    """(h - g(d)) / (h - g(d_max)), with h cancelled wherever it would divide."""
    share = distance / face_distance
    if shape == 1:
        return share
    if shape <= 3:
        return math.sqrt(share)
    if shape <= 5:
        return share * share
    if shape == 6:
        exponent = 2.0 * math.sqrt(FACE_DISTANCE)
        return (math.exp(exponent * math.sqrt(share)) - 1.0) / (math.exp(exponent) - 1.0)
    offset = (2.0 * height if shape == 7 else 16.5 * math.sqrt(51.0)) - RIPPLE_DISTANCE
    if distance > RIPPLE_DISTANCE:
        return (offset + distance) / (offset + face_distance)
    if shape == 7:
        ripple = math.cos(math.pi / RIPPLE_DISTANCE * distance)
    else:
        ripple = (math.cos(0.48 * math.pi * distance) - 0.33 * distance) / math.sqrt(distance + 1.0)
    return height * (1.0 - ripple) / (offset + face_distance)


class CellLandscape(DynamicLandscape):
    lows: Rows
    highs: Rows
    cuts: Vector
    centres: Rows
    heights: Vector
    shapes: Ints
    moves: Matrix  # Each peak's last displacement, which it will repeat.
    face_distance: float

    @inline
    def value(self, x: Row) -> float:
        """Only the peak of x's own cell counts. The value is 0 on its faces and outside the box."""
        peak, nearness = self.cell_of(x), spread(1.0)
        for at in blocks(len(x)):
            centre = read(self.centres[peak], at)
            gap = read(x, at) - centre
            face = where(gap < 0.0, read(self.lows[peak], at), read(self.highs[peak], at))
            nearness *= maximum(0.0, 1.0 - abs(gap) / maximum(abs(face - centre), LEAST_REACH))
        height, distance = float(self.heights[peak]), self.face_distance * (1.0 - product(nearness))
        return height * (1.0 - _fall(self.shapes[peak], height, distance, self.face_distance))

    @inline
    def cell_of(self, x: Row) -> int:
        first, end, axis = 0, len(self.cuts), 0
        while end - first > 1:
            middle = (first + end) >> 1
            first, end = (middle, end) if x[axis] >= self.cuts[middle] else (first, middle)
            axis = axis + 1 if axis + 1 < len(x) else 0
        return first

    @kernel
    def aim(self, evaluations: int) -> None:
        """Draw the next environment, and head straight for it."""
        dim = self.moves.shape[1]
        for peak in range(len(self.heights)):
            for j in range(dim):
                self.moves[peak, j] = self.next_coordinate(peak, j) - self.centres[peak, j]
                self.drift.centres.speeds[peak * dim + j] = self.moves[peak, j] / evaluations
            height = self.heights[peak]
            self.drift.heights.speeds[peak] = (self.next_height(height) - height) / evaluations

    @inline
    def next_coordinate(self, peak: int, j: int) -> float:
        low, high = float(self.lows[peak, j]), float(self.highs[peak, j])
        moved = float(self.centres[peak, j] + self.moves[peak, j])
        if moved > high:
            return low + (high - low) ** 2 / (moved - low)
        if moved < low:
            return low + (high - low) * (low - moved) / (high - moved)
        return moved

    @inline
    def next_height(self, height: float) -> float:
        """A height that leaves its range comes back by further steps, not by mirroring."""
        walk = self.height_walk
        height += walk.severity * self.rng.normal()
        while height < walk.low:
            height += walk.severity * abs(self.rng.normal())
        while height > walk.high:
            height -= walk.severity * abs(self.rng.normal())
        return max(height, walk.low)

    @kernel
    def slide(self) -> None:
        dim, self.summit = self.moves.shape[1], 0.0
        for peak in range(len(self.heights)):
            for j in range(dim):
                self.centres[peak, j] += self.drift.centres.speeds[peak * dim + j]
            self.heights[peak] = self.drift.heights.step(peak, self.heights[peak])
            self.summit = max(self.summit, self.heights[peak])

    @kernel
    def change(self) -> None:
        self.aim(1)
        self.slide()
