"""The static test functions, in their standard form (Yao, Liu and Lin 1999)."""

import math

from driftswarm.compiler.elementary import cos, near_sin, sin
from driftswarm.compiler.jit import inline, rarely
from driftswarm.compiler.lanes import (
    WIDTH,
    Block,
    Lanes,
    blocks,
    dot,
    fma,
    following,
    inside,
    largest,
    maximum,
    product,
    read,
    rint,
    spread,
    total,
    where,
    write,
)
from driftswarm.compiler.struct import Row
from driftswarm.problems.landscape import Landscape


class Formula(Landscape):
    offset: Row
    moved: bool
    inverse_roots: Row  # 1 / sqrt(i), for i = 1, 2, ...

    def formula(self, x: Row) -> float:
        raise NotImplementedError

    @inline
    def value(self, x: Row) -> float:
        if self.moved:
            for at in blocks(len(x)):
                write(x, at, read(x, at) - read(self.offset, at))
        return self.formula(x)


class Sphere(Formula):
    @inline
    def formula(self, x: Row) -> float:
        return dot(x, x)


class Schwefel12(Formula):
    @inline
    def formula(self, x: Row) -> float:
        running = value = 0.0
        for coordinate in x:
            running += coordinate
            value += running * running
        return value


class Schwefel221(Formula):
    @inline
    def formula(self, x: Row) -> float:
        farthest = spread(0.0)
        for at in blocks(len(x)):
            farthest = maximum(farthest, abs(read(x, at)))
        return largest(farthest)


class Rosenbrock(Formula):
    @inline
    def formula(self, x: Row) -> float:
        valleys = slopes = spread(0.0)
        for at in blocks(len(x) - 1):
            here, successors = _pairs(x, at)
            valley, slope = fma(-here, here, successors), here - 1.0
            if rarely(at[1] < WIDTH):
                valley, slope = where(inside(at), valley, 0.0), where(inside(at), slope, 0.0)
            valleys, slopes = fma(valley, valley, valleys), fma(slope, slope, slopes)
        return total(fma(valleys, 100.0, slopes))


class Ackley(Formula):
    @inline
    def formula(self, x: Row) -> float:
        return ackley(x)


class Rastrigin(Formula):
    @inline
    def formula(self, x: Row) -> float:
        return rastrigin(x)


class Griewank(Formula):
    @inline
    def formula(self, x: Row) -> float:
        return griewank(x, self.inverse_roots)


class PenalizedP8(Formula):
    @inline
    def formula(self, x: Row) -> float:
        penalty = _penalty(x, 10.0)
        for at in blocks(len(x)):  # y = 1 + (x + 1) / 4
            write(x, at, where(inside(at), fma(read(x, at), 0.25, 1.25), 0.0))
        return math.pi / len(x) * (_chain(x, math.pi, 10.0) + float(x[-1] - 1.0) ** 2) + penalty


class PenalizedP16(Formula):
    @inline
    def formula(self, x: Row) -> float:
        last = float(x[-1] - 1.0) ** 2 * (1.0 + math.sin(2.0 * math.pi * x[-1]) ** 2)
        return 0.1 * (_chain(x, 3.0 * math.pi, 1.0) + last) + _penalty(x, 5.0)


@inline
def ackley(x: Row) -> float:
    squares, ripple = _squares_and_ripple(x)
    funnel = math.exp(-0.2 * math.sqrt(squares / len(x)))
    return 20.0 * (1.0 - funnel) + math.e * (1.0 - math.exp(-ripple / len(x)))


@inline
def rastrigin(x: Row) -> float:
    squares, ripple = _squares_and_ripple(x)
    return squares + 10.0 * ripple


@inline
def griewank(x: Row, inverse_roots: Row) -> float:
    squares, waves = spread(0.0), spread(1.0)
    for at in blocks(len(x)):
        here = read(x, at)
        squares = fma(here, here, squares)
        waves *= cos(here * read(inverse_roots, at))
    return total(squares) / 4000.0 + (1.0 - product(waves))


@inline
def _pairs(x: Row, at: Block) -> tuple[Lanes, Lanes]:
    """x_i and x_i+1, for a block of all but the last."""
    here = read(x, (at[0], at[1] + 1))
    if len(x) > 4 * WIDTH:
        return here, read(x, (at[0] + 1, at[1]))
    # A short row was stored just now, and a load across two of its blocks would stall.
    return here, following(here, read(x, (at[0] + WIDTH, at[1] + 1 - WIDTH)))


@inline
def _squares_and_ripple(x: Row) -> tuple[float, float]:
    """The sums of x^2 and of 1 - cos(2 pi x): by the half angle, to stay exact near 0."""
    squares = terms = spread(0.0)
    for at in blocks(len(x)):
        here = read(x, at)
        sine = near_sin(math.pi * (here - rint(here)))
        squares, terms = fma(here, here, squares), fma(sine, sine, terms)
    return total(squares), 2.0 * total(terms)


@inline
def _penalty(x: Row, free: float) -> float:
    """The sum of u(x, free, 100, 4)."""
    terms = spread(0.0)
    for at in blocks(len(x)):
        excess = maximum(abs(read(x, at)) - free, 0.0)
        terms = fma(excess * excess, excess * excess, terms)
    return 100.0 * total(terms)


@inline
def _chain(y: Row, frequency: float, depth: float) -> float:
    """depth sin^2(f y_1) + the sum of (y_i - 1)^2 (1 + depth sin^2(f y_i+1))."""
    terms = spread(0.0)
    for at in blocks(len(y) - 1):
        here, successors = _pairs(y, at)
        slope, sine = where(inside(at), here - 1.0, 0.0), sin(frequency * successors)
        terms = fma(slope * slope, fma(depth * sine, sine, 1.0), terms)
    return depth * math.sin(frequency * y[0]) ** 2 + total(terms)
