"""Elementary functions of `Lanes`. Calls into the C library cannot be vectorised.

Each reduces its argument and sums a Taylor series. They agree with NumPy to 4e-15,
for angles below 1e6.
"""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import (
    Lanes,
    binary_exponent,
    clip,
    flip_sign,
    fma,
    power_of_two,
    rint,
    spread,
)

# Cody and Waite's splits: a whole number times the head is exact.
_PI_HEAD, _PI_TAIL = 3.1415926534682512, 1.2154201013012384e-10
_LN2_HEAD, _LN2_TAIL = 0.6931471803691238, 1.9082149292705877e-10
_WHOLE = 1.5 * 2.0**52  # Adding this rounds to a whole number, which is left in the last bits.

_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(10)))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(10)))
_EXPONENTIAL = tuple(1 / math.factorial(k) for k in reversed(range(14)))
_TWICE_ARTANH = tuple(2 / (2 * k + 1) for k in reversed(range(10)))


@inline
def _polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """Horner's rule on the odd and even powers side by side, which halves its latency.

    The coefficients are even in number, and start from the highest power.
    """
    odd, even, square = spread(coefficients[0]), spread(coefficients[1]), x * x
    for k in range(2, len(coefficients), 2):
        odd, even = fma(odd, square, coefficients[k]), fma(even, square, coefficients[k + 1])
    return fma(odd, x, even)


@inline
def _reduce_angle(angle: Lanes) -> tuple[Lanes, Lanes]:
    """What is left after the nearest multiple of pi, and marks of the odd multiples."""
    marks = fma(angle, 1 / math.pi, _WHOLE)
    multiple = marks - _WHOLE
    return fma(multiple, -_PI_TAIL, fma(multiple, -_PI_HEAD, angle)), marks


@inline
def near_sin(angle: Lanes) -> Lanes:
    """For angles from -pi/2 to pi/2, which need no reducing."""
    return angle * _polynomial(angle * angle, _SINE)


@inline
def near_cos(angle: Lanes) -> Lanes:
    return _polynomial(angle * angle, _COSINE)


@inline
def sin(angle: Lanes) -> Lanes:
    rest, marks = _reduce_angle(angle)
    return flip_sign(near_sin(rest), marks)


@inline
def cos(angle: Lanes) -> Lanes:
    rest, marks = _reduce_angle(angle)
    return flip_sign(near_cos(rest), marks)


@inline
def exp(x: Lanes) -> Lanes:
    """Saturates outside [-708, 708]."""
    x = clip(x, -708.0, 708.0)
    doublings = rint(x * (1 / math.log(2)))
    rest = fma(doublings, -_LN2_TAIL, fma(doublings, -_LN2_HEAD, x))
    return _polynomial(rest, _EXPONENTIAL) * power_of_two(doublings)


@inline
def log(x: Lanes) -> Lanes:
    """For x from 1e-307 to 1e307. Below that, 0 included, it is finite and about -709."""
    doublings = binary_exponent(x * math.sqrt(2))
    mantissa = x * power_of_two(-doublings)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return fma(doublings, math.log(2), ratio * _polynomial(ratio * ratio, _TWICE_ARTANH))
