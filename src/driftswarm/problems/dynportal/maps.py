"""The maps of DynPORTAL's chains. Each changes a peak's coordinates `z` in place."""

import math

from driftswarm.compiler.elementary import cos, exp, log, sin
from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import (
    Block,
    Lanes,
    blocks,
    dot,
    inside,
    load,
    product,
    read,
    spread,
    where,
    write,
)
from driftswarm.compiler.struct import Matrix, Row, Vector
from driftswarm.problems.dynportal.environments import SIDED, SINGLE

# A sided parameter's first row among those of its peak, and a single parameter's place.
KAPPA, POWER, P_MU, P_GAMMA, P_W, L_MU, L_W1, L_W2, W_MU, W_W, I_MU, I_W = range(
    0, 2 * len(SIDED), 2
)
HEIGHT, OUTER_POWER, W_ETA, S_MU, S_B, S_Q, S_W = range(len(SINGLE))
EPSILON = 1e-12


@inline
def by_side(sided: Matrix, row: int, at: Block, a: Lanes) -> Lanes:
    return where(a < 0.0, load(sided[row + 1], at), load(sided[row], at))


@inline
def interference_gain(dim: int) -> float:
    return math.pow(2.0, 0.5 * (dim - 1))


@inline
def log_sine(z: Row, sided: Matrix) -> None:
    for at in blocks(len(z)):
        a = read(z, at)
        size = log(abs(a) + EPSILON)
        waves = sin(by_side(sided, L_W1, at, a) * size) + sin(by_side(sided, L_W2, at, a) * size)
        depth = by_side(sided, L_MU, at, a) * (1.0 - exp(-100.0 * a * a))
        nudged = where(a < 0.0, a - EPSILON, where(a > 0.0, a + EPSILON, 0.0))
        write(z, at, nudged * exp(depth * waves))


@inline
def periodic(z: Row, sided: Matrix, scale: float) -> None:
    for at in blocks(len(z)):
        a = read(z, at)
        t = abs(a) * (1.0 / scale)
        depth = by_side(sided, P_MU, at, a) * (1.0 - exp(-1.0 * by_side(sided, P_GAMMA, at, a) * t))
        write(z, at, a * (1.0 + depth * sin(by_side(sided, P_W, at, a) * t)))


@inline
def wavelet(z: Row, sided: Matrix, single: Vector, scale: float) -> None:
    for at in blocks(len(z)):
        a = read(z, at)
        angle = by_side(sided, W_W, at, a) * abs(a) * (1.0 / scale)
        v = angle * angle * (1.0 / single[W_ETA] ** 2)
        depth = scale * by_side(sided, W_MU, at, a) * v / (abs(a) + EPSILON)
        write(z, at, a * (1.0 - depth * exp(-1.0 * v) * cos(angle)))


@inline
def interference(z: Row, sided: Matrix, gain: float, sines: Row) -> None:
    squares = spread(1.0)
    for at in blocks(len(z)):
        a = read(z, at)
        sine = sin(by_side(sided, I_W, at, a) * a)
        write(sines, at, sine)
        squares *= where(inside(at), sine * sine, 1.0)
    whole = gain * product(squares)  # Over a sine, it is that sine times the others' squares.
    for at in blocks(len(z)):
        a, sine = read(z, at), read(sines, at)
        write(z, at, a + by_side(sided, I_MU, at, a) * where(abs(sine) > 0.0, whole / sine, 0.0))


@inline
def shells(z: Row, single: Vector) -> None:
    radius = math.sqrt(dot(z, z))
    if radius >= EPSILON:
        size = log(spread(radius))
        wave = exp(single[S_B] * size) * sin(single[S_W] * exp(single[S_Q] * size))
        factor = 1.0 + wave * (single[S_MU] / (radius + EPSILON))
        for at in blocks(len(z)):
            write(z, at, read(z, at) * factor)
