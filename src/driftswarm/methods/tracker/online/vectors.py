"""Scalar loops over short unpadded vectors, whose elements are mostly read one at a time."""

import math

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Vector


@kernel
def assign(target: Vector, source: Vector) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@kernel
def distance(a: Vector, b: Vector) -> float:
    squares = 0.0
    for i in range(len(a)):
        squares += (a[i] - b[i]) ** 2
    return math.sqrt(squares)
