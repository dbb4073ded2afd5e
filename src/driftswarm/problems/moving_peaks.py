"""The Moving Peaks benchmark (Branke 1999). Equation numbers are the LADABPSO paper's."""

import math
from typing import Any, Literal, Self

import numpy as np

from driftswarm.compiler.elementary import sin
from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.lanes import (
    HALF,
    WIDTH,
    Block,
    Lanes,
    as_row,
    blocks,
    dot,
    ends_in_half,
    fma,
    inside,
    largest,
    last_half,
    maximum,
    padded,
    read,
    spread,
    sqrt,
    where,
)
from driftswarm.compiler.struct import Matrix, Row, Rows, Vector
from driftswarm.engine.settings import look_up, parameter
from driftswarm.parts.algebra import squared_distances
from driftswarm.problems.dynamic import DynamicLandscape, ProblemWithWidths

# How Branke's scenarios differ from the defaults, which are the LADABPSO paper's table 1.
SCENARIOS: dict[str, dict[str, Any]] = {
    "1": {
        "shape": "function1",
        "peaks": 5,
        "widths": (0.0001, 0.2),
        "initial_width": 0.1,
        "width_severity": 0.01,
    },
    "2": {},
    "3": {
        "peaks": 50,
        "initial_height": None,
        "height_severity": 1.0,
        "width_severity": 0.5,
        "correlation": 0.5,
        "change_every": 1000,
        "base": 10.0,
    },
}


class MovingPeaks(ProblemWithWidths):
    """Peaks whose places, heights and widths change at intervals."""

    name = "moving-peaks"

    shape: Literal["cone", "function1", "hilly"] = "cone"
    correlation: float = parameter(0.0, 0, 1)  # Lambda: how much a move follows the last.
    base: float | None = None  # A constant floor.
    initial_height: float | None = 50.0  # None: uniform in `heights`.
    initial_width: float | None = parameter(None, 0)  # None: uniform in `widths`.

    @classmethod
    def scenario(cls, number: int, **changes: Any) -> Self:
        return cls(**look_up("scenario", str(number), SCENARIOS) | changes)

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> "PeakLandscape":
        def initial(value: float | None, limits: tuple[float, float]) -> Vector:
            drawn = generator.uniform(*limits, self.peaks)
            return as_row(drawn if value is None else np.full(self.peaks, value))

        centres = padded(self.dim, self.peaks)
        centres[:] = generator.uniform(*self.box, centres.shape)
        heights = initial(self.initial_height, self.heights)
        base = -math.inf if self.base is None else self.base
        return SHAPES[self.shape](
            **fields,
            **self.dynamic_fields(generator),
            centres=centres,
            heights=heights,
            widths=initial(self.initial_width, self.widths),
            moves=generator.uniform(-0.5, 0.5, (self.peaks, self.dim)),
            direction=np.zeros(self.dim),
            correlation=self.correlation,
            base=base,
            summit=max(heights.max(), base),
        )


@inline
def _stretch(vector: Vector, length: float) -> float:
    """The factor that gives the vector this length; 0 for a zero vector."""
    norm = math.sqrt(dot(vector, vector))
    return length / norm if norm > 0.0 else 0.0


class PeakLandscape(DynamicLandscape):
    centres: Rows  # A column for each peak, so that the lanes run across peaks.
    heights: Row
    widths: Row
    moves: Matrix
    direction: Vector
    correlation: float
    base: float

    def profile(self, height: Lanes, width: Lanes, squares: Lanes) -> Lanes:
        """The peaks' values at these squared distances."""
        raise NotImplementedError

    @inline
    def value(self, x: Row) -> float:
        """Eq. 6."""
        highest, count = spread(self.base), len(self.heights)
        for start, _ in blocks(count - HALF):
            at = start, count - start
            higher = maximum(highest, self.peaks_at(x, at))
            highest = where(inside(at), higher, highest) if rarely(at[1] < WIDTH) else higher
        if ends_in_half(count):
            half = last_half(count)
            highest = where(inside(half), maximum(highest, self.peaks_at(x, half)), highest)
        return largest(highest)

    @inline
    def peaks_at(self, x: Row, at: Block) -> Lanes:
        squares = squared_distances(self.centres, x, at)
        return self.profile(read(self.heights, at), read(self.widths, at), squares)

    @inline
    def slide(self) -> None:
        self.summit = max(self.base, self.drift.move(self.centres, self.heights))
        for peak in range(len(self.widths)):
            self.widths[peak] = self.drift.widths.step(peak, self.widths[peak])

    @kernel
    def change(self) -> None:
        """Eq. 7."""
        self.summit = self.base
        for peak in range(len(self.heights)):
            self.shift_centre(peak)
            self.widths[peak] = self.width_walk.step(self.widths[peak], self.rng)
            self.heights[peak] = self.height_walk.step(self.heights[peak], self.rng)
            self.summit = max(self.summit, self.heights[peak])

    @inline
    def shift_centre(self, peak: int) -> None:
        """Eq. 8, with the mixed vector normalised so that a move is exactly one shift long."""
        move, direction, shift = self.moves[peak], self.direction, self.centre_walk.severity
        for j in range(len(move)):
            direction[j] = self.rng.uniform() - 0.5
        weight = (1.0 - self.correlation) * _stretch(direction, shift)
        for j in range(len(move)):
            move[j] = weight * direction[j] + self.correlation * move[j]
        stretch = _stretch(move, shift)
        for j in range(len(move)):
            step = stretch * move[j]
            self.centres[j, peak], bounced = self.centre_walk.fold(self.centres[j, peak] + step)
            move[j] = -step if bounced else step


class Cones(PeakLandscape):
    @inline
    def profile(self, height: Lanes, width: Lanes, squares: Lanes) -> Lanes:
        return fma(-width, sqrt(squares), height)


class Bells(PeakLandscape):
    @inline
    def profile(self, height: Lanes, width: Lanes, squares: Lanes) -> Lanes:
        return height / (1.0 + width * squares)


class Hills(PeakLandscape):
    @inline
    def profile(self, height: Lanes, width: Lanes, squares: Lanes) -> Lanes:
        return height - width * squares - 0.01 * sin(20.0 * squares)


SHAPES = {"cone": Cones, "function1": Bells, "hilly": Hills}
