"""The Generalized Moving Peaks Benchmark (Yazdani et al.), in its CEC 2025 competition form."""

import math
from typing import Any, Self

import numpy as np

from driftswarm.compiler.elementary import exp, log, sin
from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    aligned,
    blocks,
    copy,
    dot,
    fma,
    load,
    spread,
    sqrt,
    store,
    total,
    where,
)
from driftswarm.compiler.struct import IntMatrix, Matrices, Matrix, Row, Vector
from driftswarm.engine.settings import look_up, parameter
from driftswarm.parts.algebra import squared_distances
from driftswarm.problems.dynamic import DynamicLandscape, ProblemWithWidths
from driftswarm.problems.walks import Walk

# How the competition's instances differ from the defaults.
INSTANCES: dict[str, dict[str, Any]] = {
    "F1": {"peaks": 5},
    "F2": {},
    "F3": {"peaks": 25},
    "F4": {"peaks": 50},
    "F5": {"peaks": 100},
    "F6": {"change_every": 2500},
    "F7": {"change_every": 1000},
    "F8": {"change_every": 500},
    "F9": {"dim": 10},
    "F10": {"dim": 20},
    "F11": {"shift": 2.0},
    "F12": {"shift": 5.0},
}


class GMPB(ProblemWithWidths):
    """Moving peaks that are rotated, ill-conditioned and rugged."""

    name = "gmpb"

    box: tuple[float, float] = (-50.0, 50.0)
    angle_severity: float = parameter(math.pi / 9, 0)
    taus: tuple[float, float] = parameter((0.1, 1.0), -10, 10)
    tau_severity: float = parameter(0.2, 0)
    etas: tuple[float, float] = parameter((0.0, 50.0), -1000, 1000)
    eta_severity: float = parameter(10.0, 0)

    @classmethod
    def instance(cls, name: str, **changes: Any) -> Self:
        """One of the competition's instances, "F1" to "F12"."""
        return cls(**look_up("GMPB instance", str(name), INSTANCES) | changes)

    @property
    def numbers_per_peak(self) -> int:
        return 2 * self.dim**2

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> "RuggedLandscape":
        peaks, dim = self.peaks, self.dim
        bases = np.linalg.qr(generator.random((peaks, dim, dim)))[0].transpose(0, 2, 1).copy()
        landscape = RuggedLandscape(
            **fields,
            **self.dynamic_fields(generator),
            angle_walk=Walk.within((-math.pi, math.pi), self.angle_severity),
            tau_walk=Walk.within(self.taus, self.tau_severity),
            eta_walk=Walk.within(self.etas, self.eta_severity),
            centres=generator.uniform(*self.box, (dim, peaks)),
            heights=generator.uniform(*self.heights, peaks),
            widths=generator.uniform(*self.widths, (peaks, dim)),
            angles=generator.uniform(-math.pi, math.pi, peaks),
            taus=generator.uniform(*self.taus, peaks),
            etas=generator.uniform(*self.etas, (peaks, 4)),
            bases=bases,
            rotations=bases.copy(),
            planes=np.ascontiguousarray(np.transpose(np.triu_indices(dim, 1)), np.int64),
            least_warps=aligned(peaks),
            least_slopes=aligned(peaks),
            ceilings=aligned(peaks),
            rotated=aligned(dim),
        )
        landscape.survey()
        return landscape


class RuggedLandscape(DynamicLandscape):
    angle_walk: Walk
    tau_walk: Walk
    eta_walk: Walk
    centres: Matrix  # A column for each peak, so that the lanes run across peaks.
    heights: Vector
    widths: Matrix
    angles: Vector
    taus: Vector
    etas: Matrix
    bases: Matrices  # These and the rotations are transposed: a row holds a column.
    rotations: Matrices
    planes: IntMatrix
    least_warps: Vector  # No coordinate shrinks by more than this factor.
    least_slopes: Vector
    ceilings: Vector
    rotated: Vector
    likeliest: int = 0  # The peak to try first.

    @inline
    def value(self, x: Row) -> float:
        """The highest peak at x. Two exact bounds spare most peaks their logarithms."""
        first = self.likeliest
        highest = self.peak_at(first, x, -math.inf)
        for at in blocks(len(self.heights)):
            squares = squared_distances(self.centres, x, at)
            drop = load(self.least_slopes, at) * sqrt(squares)
            store(self.ceilings, at, load(self.heights, at) - drop)
        for peak in range(len(self.heights)):
            if self.ceilings[peak] > highest and peak != first:
                height = self.peak_at(peak, x, highest)
                if height > highest:
                    highest, self.likeliest = height, peak
        return highest

    @inline
    def peak_at(self, peak: int, x: Row, rival: float) -> float:
        """The peak's value at x; or -inf, if that is surely below the rival."""
        widths, tau, eta = self.widths[peak], self.taus[peak], self.etas[peak]
        squares = spread(0.0)
        for at in blocks(len(x)):
            y = spread(0.0)
            for j in range(len(x)):
                y = fma(load(self.rotations[peak, j], at), x[j] - self.centres[j, peak], y)
            store(self.rotated, at, y)
            squares = fma(load(widths, at) * y, y, squares)
        if self.heights[peak] - self.least_warps[peak] * math.sqrt(total(squares)) < rival:
            return -math.inf
        squares = spread(0.0)
        for at in blocks(len(x)):
            y = load(self.rotated, at)
            size, positive = log(abs(y)), y > 0.0
            first, second = where(positive, eta[0], eta[2]), where(positive, eta[1], eta[3])
            warped = y * exp(tau * (sin(first * size) + sin(second * size)))
            squares = fma(load(widths, at) * warped, warped, squares)
        return float(self.heights[peak]) - math.sqrt(total(squares))

    @kernel
    def survey(self) -> None:
        """Work out the optimum and the bounds of this environment."""
        self.summit = -math.inf
        for peak in range(len(self.heights)):
            self.summit = max(self.summit, self.heights[peak])
            narrowest = math.inf
            for width in self.widths[peak]:
                narrowest = min(narrowest, width)
            self.least_warps[peak] = math.exp(-2.0 * abs(self.taus[peak])) * (1.0 - 1e-9)
            self.least_slopes[peak] = self.least_warps[peak] * math.sqrt(narrowest)

    @inline
    def slide(self) -> None:
        """Shapes stay as they are: each change draws a wholly new rotation."""
        self.summit = self.drift.move(self.centres, self.heights)

    @kernel
    def change(self) -> None:
        rng, direction = self.rng, self.rotated
        for peak in range(len(self.heights)):
            for at in blocks(len(direction)):
                store(direction, at, rng.normals())
            stretch = self.centre_walk.severity / math.sqrt(dot(direction, direction))
            for j in range(len(direction)):
                moved = self.centres[j, peak] + stretch * direction[j]
                self.centres[j, peak] = self.centre_walk.fold(moved)[0]
                self.widths[peak, j] = self.width_walk.step(self.widths[peak, j], rng)
            for k in range(4):
                self.etas[peak, k] = self.eta_walk.step(self.etas[peak, k], rng)
            self.heights[peak] = self.height_walk.step(self.heights[peak], rng)
            self.angles[peak] = self.angle_walk.step(self.angles[peak], rng)
            self.taus[peak] = self.tau_walk.step(self.taus[peak], rng)
            self.turn(peak)
        self.survey()

    @kernel
    def turn(self, peak: int) -> None:
        """Rotate the base by the peak's angle in every plane, in a new random order."""
        columns, planes = self.rotations[peak], self.planes
        cosine, sine = math.cos(self.angles[peak]), math.sin(self.angles[peak])
        for j in range(len(columns)):
            copy(columns[j], self.bases[peak, j])
        for done in range(len(planes)):
            drawn = done + self.rng.below(len(planes) - done)
            i, j = planes[drawn, 0], planes[drawn, 1]
            planes[drawn, 0], planes[drawn, 1] = planes[done, 0], planes[done, 1]
            planes[done, 0], planes[done, 1] = i, j
            for at in blocks(len(columns)):
                left, right = load(columns[i], at), load(columns[j], at)
                store(columns[i], at, cosine * left - sine * right)
                store(columns[j], at, sine * left + cosine * right)
