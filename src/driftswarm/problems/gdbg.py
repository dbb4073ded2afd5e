"""The Generalized Dynamic Benchmark Generator's composition, in EDOLAB's form, not CEC 2009's."""

import math
from typing import Any

import numpy as np

from driftswarm.compiler.elementary import exp, near_cos, near_sin
from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    as_row,
    blocks,
    clip,
    dot,
    fma,
    inside,
    largest,
    maximum,
    padded,
    read,
    rint,
    spread,
    sqrt,
    total,
    where,
    write,
)
from driftswarm.compiler.struct import Ints, Matrix, Row, Rows, Vector
from driftswarm.parts.algebra import squared_distances
from driftswarm.problems.dynamic import DynamicLandscape, DynamicProblem
from driftswarm.problems.formulas import ackley, griewank, rastrigin

SPHERE, RASTRIGIN, WEIERSTRASS, GRIEWANK, ACKLEY = range(5)
HALF_RANGES = (100.0, 5.0, 0.5, 100.0, 32.0)  # Of each basic function's usual box.
REACH = 50.0  # This far from a centre along every axis is the corner of that box,
DEPTH = 2000.0  # and there a component lies this far below its height.
WEIERSTRASS_TERMS = 21


class GDBG(DynamicProblem):
    """A blend of classic test functions, one at each peak, drawn anew at every change."""

    name = "gdbg"

    box: tuple[float, float] = (-50.0, 50.0)

    @property
    def numbers_per_peak(self) -> int:
        return 3 * self.dim

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> "BlendLandscape":
        peaks, dim = self.peaks, self.dim
        landscape = BlendLandscape(
            **fields,
            **self.dynamic_fields(generator),
            centres=generator.uniform(*self.box, (dim, peaks)),
            heights=generator.uniform(*self.heights, peaks),
            functions=generator.integers(len(HALF_RANGES), size=peaks),
            **_rotation(generator, dim),
            inverse_roots=as_row(1.0 / np.sqrt(np.arange(1.0, dim + 1))),
            depths=np.zeros(len(HALF_RANGES)),
            rotated_centres=padded(peaks, dim),
            rotated=padded(dim),
            scaled=padded(dim),
            distances=padded(peaks),
            components=padded(peaks),
        )
        landscape.normalise()
        landscape.survey()
        return landscape


def _rotation(generator: np.random.Generator, dim: int) -> dict[str, Any]:
    """One angle in some disjoint planes, so that a coordinate mixes with one partner at most."""
    angle = generator.uniform(0.0, 2.0 * math.pi)
    planes = min(math.floor(1.0 + (dim / 2 - 1.0) * generator.random()), dim // 2)
    drawn = np.arange(2) if dim == 2 else generator.permutation(dim - 1)
    firsts, seconds = drawn[: 2 * planes].reshape(-1, 2).T
    partners, cosines, sines = np.arange(dim), np.ones(dim), np.zeros(dim)
    partners[firsts], partners[seconds] = seconds, firsts
    cosines[firsts] = cosines[seconds] = math.cos(angle)
    sines[firsts], sines[seconds] = math.sin(angle), -math.sin(angle)
    return {"partners": partners, "cosines": cosines, "sines": sines}


@inline
def _weierstrass(y: Row) -> float:
    """Its terms are 2^(1 - n) sin^2(3^n pi y), and cubing cos + i sin triples an angle."""
    terms = spread(0.0)
    for at in blocks(len(y)):
        angle = math.pi * (read(y, at) - rint(read(y, at)))
        cosine, sine, weight = near_cos(angle), near_sin(angle), 2.0
        for _ in range(WEIERSTRASS_TERMS):
            cosine_square, sine_square = cosine * cosine, sine * sine
            terms = fma(sine_square, weight, terms)
            cosine *= fma(sine_square, -3.0, cosine_square)
            sine *= fma(cosine_square, 3.0, -sine_square)
            weight *= 0.5
    return total(terms)


class BlendLandscape(DynamicLandscape):
    centres: Matrix  # A column for each peak.
    heights: Vector
    functions: Ints
    partners: Ints  # These three are the rotation.
    cosines: Vector
    sines: Vector
    inverse_roots: Row
    depths: Vector  # The factor of each basic function.
    rotated_centres: Rows
    rotated: Row
    scaled: Row
    distances: Row
    components: Row

    @inline
    def value(self, x: Row) -> float:
        for at in blocks(len(x)):
            within = clip(read(x, at), self.centre_walk.low, self.centre_walk.high)
            write(x, at, where(inside(at), within, 0.0))
        for j in range(len(x)):
            self.rotated[j] = self.rotate(j, x[j], x[self.partners[j]])
        for peak in range(len(self.heights)):
            function = self.functions[peak]
            for at in blocks(len(x)):
                gap = read(self.rotated, at) - read(self.rotated_centres[peak], at)
                write(self.scaled, at, gap * (HALF_RANGES[function] / REACH))
            drop = self.depths[function] * self.basic_value(function, self.scaled)
            self.components[peak] = self.heights[peak] - drop
        return self.blend(x)

    @inline
    def blend(self, x: Row) -> float:
        """The weights are taken relative to the nearest peak's, so that none underflows."""
        nearest = spread(-math.inf)
        for at in blocks(len(self.heights)):
            squares = squared_distances(self.centres, x, at)
            distances = where(inside(at), sqrt(squares * (0.5 / len(x))), 0.0)
            write(self.distances, at, distances)
            nearest = maximum(nearest, where(inside(at), -distances, -math.inf))
        least = -largest(nearest)
        damping = 1.0 - math.exp(-10.0 * least)
        weights = terms = spread(0.0)
        for at in blocks(len(self.heights)):
            lead = least - read(self.distances, at)
            weight = where(inside(at), where(lead < 0.0, damping * exp(lead), 1.0), 0.0)
            weights, terms = weights + weight, fma(weight, read(self.components, at), terms)
        return total(terms) / total(weights)

    @inline
    def rotate(self, j: int, own: float, partners: float) -> float:
        return float(self.cosines[j] * own + self.sines[j] * partners)

    @inline
    def basic_value(self, function: int, y: Row) -> float:
        if function == SPHERE:
            return dot(y, y)
        if function == RASTRIGIN:
            return rastrigin(y)
        if function == WEIERSTRASS:
            return _weierstrass(y)
        return griewank(y, self.inverse_roots) if function == GRIEWANK else ackley(y)

    @kernel
    def normalise(self) -> None:
        for function in range(len(self.depths)):
            for j in range(len(self.scaled)):
                self.scaled[j] = self.rotate(j, HALF_RANGES[function], HALF_RANGES[function])
            self.depths[function] = DEPTH / self.basic_value(function, self.scaled)

    @kernel
    def survey(self) -> None:
        """Work out the optimum, and rotate the centres once for all evaluations."""
        self.summit, centres = -math.inf, self.centres
        for peak in range(len(self.heights)):
            self.summit = max(self.summit, self.heights[peak])
            for j in range(len(centres)):
                turned = self.rotate(j, centres[j, peak], centres[self.partners[j], peak])
                self.rotated_centres[peak, j] = turned

    @kernel
    def slide(self) -> None:
        """The functions stay as they are: there is no way from one to another."""
        self.drift.move(self.centres, self.heights)
        self.survey()

    @kernel
    def change(self) -> None:
        self.aim(1)
        self.slide()
        for peak in range(len(self.functions)):
            self.functions[peak] = self.rng.below(len(self.depths))
