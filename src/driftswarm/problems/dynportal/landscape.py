"""DynPORTAL's value, with an exact bound that spares most peaks their maps.

Both forms of a peak's drop are DROP (sum of weight (z / REACH)^(2 power))^(outer power): form A
has an outer power of 1, and form B powers of 1.
"""

import math
from typing import Any, Self

import numpy as np

from driftswarm.compiler.elementary import exp, log
from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    WIDTH,
    Lanes,
    binary_exponent,
    blocks,
    clip,
    fma,
    largest,
    load,
    maximum,
    padded,
    power_of_two,
    read,
    rint,
    spread,
    store,
    total,
    write,
)
from driftswarm.compiler.struct import Flags, IntMatrix, Ints, Matrices, Matrix, Row, Rows, Vector
from driftswarm.problems.dynamic import DynamicLandscape
from driftswarm.problems.dynportal import maps
from driftswarm.problems.dynportal.environments import (
    INTERFERENCE,
    MAX_EXTRAS,
    PERIODIC,
    SHELLS,
    WAVELET,
    Environments,
)
from driftswarm.problems.dynportal.maps import by_side

LENGTH_SCALE = 0.1
DROP, REACH = 50.0, 5.0  # A peak has dropped by about DROP where each coordinate is REACH.
HIDDEN_BY = 1e-6
GROUP = 4  # Peaks that go through each stage together, so that the processor overlaps them.
# The first rows of the bound's terms for a coordinate. Each has a second, for the negative side.
_SHRINK, _OFFSET, _POWER, _WEIGHT, _TERMS = range(0, 10, 2)


@inline
def power_at_least(base: Lanes, exponent: Lanes) -> Lanes:
    """At most base ** exponent, by a chord of the logarithm and a tangent of the exponential."""
    whole = binary_exponent(base)
    doublings = exponent * fma(base, power_of_two(-whole), whole - 1.0)
    doublings = clip(doublings, -1000.0, 1000.0)
    whole = rint(doublings)
    return power_of_two(whole) * fma(doublings - whole, math.log(2.0), 1.0 - 1e-9)


class ChainedLandscape(DynamicLandscape):
    unexported = ("all_centres", "rotations", "sided", "single", "extras")  # The seed gives them.

    # These have an entry for each peak of each environment.
    all_centres: Matrix
    rotations: Matrices  # Transposed: a row holds a column.
    sided: Matrices
    single: Matrix
    extras: IntMatrix
    first: int = 0  # The entry of this environment's first peak.

    is_form_b: Flags
    weights: Matrices
    heights: Vector
    # These have a column for each peak, so that the lanes run across peaks.
    centres: Matrix
    axes: Matrices
    terms: Matrices
    outer_powers: Vector

    gain: float
    scale: float = LENGTH_SCALE
    gaps: Rows
    ceilings: Vector
    group: Ints
    mapped: Rows
    sines: Row
    likeliest: int = 0  # The peak to try first.

    @classmethod
    def through(cls, drawn: Environments, fields: dict[str, Any]) -> Self:
        """A landscape on views of these environments. `change` must follow."""
        count, peaks, dim = drawn.centres.shape
        return cls(
            **fields,
            all_centres=drawn.centres.reshape(count * peaks, dim),
            rotations=drawn.rotations.reshape(count * peaks, dim, dim),
            sided=drawn.sided.reshape(count * peaks, -1, dim),
            single=drawn.single.reshape(count * peaks, -1),
            extras=drawn.extras.reshape(count * peaks, -1),
            is_form_b=drawn.is_form_b,
            weights=np.zeros((peaks, 2, dim)),
            heights=np.zeros(peaks),
            centres=np.zeros((dim, peaks)),
            axes=np.zeros((dim, dim, peaks)),
            terms=np.zeros((dim, _TERMS, peaks)),
            outer_powers=np.zeros(peaks),
            gain=maps.interference_gain(dim),
            gaps=padded(dim, WIDTH),
            ceilings=np.zeros(peaks),
            group=np.zeros(GROUP, np.int64),
            mapped=padded(GROUP, dim),
            sines=padded(dim),
        )

    @inline
    def value(self, x: Row) -> float:
        for at in blocks(len(x)):
            store(x, at, clip(read(x, at), self.centre_walk.low, self.centre_walk.high))
        self.bound_peaks(x)
        self.group[0], self.ceilings[self.likeliest] = self.likeliest, -math.inf
        highest, size = self.highest_of_group(1, x, -math.inf), 0
        for peak in range(len(self.heights)):
            self.group[size] = peak
            size += self.ceilings[peak] > highest
            if size == GROUP:
                highest, size = self.highest_of_group(size, x, highest), 0
        return self.highest_of_group(size, x, highest) if size else highest

    @inline
    def bound_peaks(self, x: Row) -> None:
        """No chain takes a rotated coordinate nearer to 0 than its size * shrink - offset."""
        for at in blocks(len(self.heights)):
            for j in range(len(x)):
                write(self.gaps[j], (0, WIDTH), x[j] - load(self.centres[j], at))
            summed = spread(0.0)
            for i in range(len(x)):
                a, terms = spread(0.0), self.terms[i]
                for j in range(len(x)):
                    a = fma(load(self.axes[i, j], at), read(self.gaps[j], (0, WIDTH)), a)
                least = abs(a) * by_side(terms, _SHRINK, at, a) - by_side(terms, _OFFSET, at, a)
                term = power_at_least(maximum(least, 1e-100), by_side(terms, _POWER, at, a))
                summed = fma(by_side(terms, _WEIGHT, at, a), term, summed)
            drop = DROP * power_at_least(summed, load(self.outer_powers, at))
            store(self.ceilings, at, load(self.heights, at) - drop)

    @kernel
    def highest_of_group(self, size: int, x: Row, highest: float) -> float:
        for k in range(size):
            self.rotate(self.group[k], x, self.mapped[k])
        for k in range(size):
            maps.log_sine(self.mapped[k], self.sided[self.first + self.group[k]])
        for k in range(size):
            self.apply_extras(self.first + self.group[k], self.mapped[k])
        for k in range(size):
            peak = self.group[k]
            height = self.heights[peak] - self.drop(peak, self.mapped[k])
            self.likeliest = peak if height > highest else self.likeliest
            highest = max(highest, height)
        return highest

    @inline
    def rotate(self, peak: int, x: Row, z: Row) -> None:
        columns = self.rotations[self.first + peak]
        for at in blocks(len(x)):
            a = spread(0.0)
            for j in range(len(x)):
                a = fma(load(columns[j], at), x[j] - self.centres[j, peak], a)
            write(z, at, a)

    @inline
    def apply_extras(self, entry: int, z: Row) -> None:
        sided, single = self.sided[entry], self.single[entry]
        for place in range(MAX_EXTRAS):
            kind = self.extras[entry, place]
            if kind == PERIODIC:
                maps.periodic(z, sided, self.scale)
            elif kind == WAVELET:
                maps.wavelet(z, sided, single, self.scale)
            elif kind == INTERFERENCE:
                maps.interference(z, sided, self.gain, self.sines)
            elif kind == SHELLS:
                maps.shells(z, single)
            else:
                break

    @inline
    def drop(self, peak: int, z: Row) -> float:
        summed, is_form_b = spread(0.0), self.is_form_b[peak]
        for at in blocks(len(z)):
            a = read(z, at) * (1.0 / REACH)
            term = a * a
            if not is_form_b:
                term = exp(by_side(self.sided[self.first + peak], maps.POWER, at, a) * log(term))
            summed = fma(by_side(self.weights[peak], 0, at, a), term, summed)
        if is_form_b:
            return DROP * largest(exp(self.outer_powers[peak] * log(spread(total(summed)))))
        return DROP * total(summed)

    @kernel
    def hides_a_peak(self) -> bool:
        for peak in range(len(self.heights)):
            for j in range(len(self.variables)):
                self.variables[j] = self.centres[j, peak]
            if self.peek() > self.heights[peak] + HIDDEN_BY:
                return True
        return False

    @inline
    def slide(self) -> None:
        self.summit = self.drift.move(self.centres, self.heights)

    @kernel
    def change(self) -> None:
        """Irregular periods can outlast the drawn environments, which are then retraced."""
        peaks, self.summit = len(self.heights), -math.inf
        last = len(self.single) // peaks - 1
        self.first = peaks * (last - abs(self.environment % max(2 * last, 1) - last))
        for peak in range(peaks):
            entry = self.first + peak
            self.heights[peak] = self.single[entry, maps.HEIGHT]
            self.summit = max(self.summit, self.heights[peak])
            for i in range(len(self.centres)):
                self.centres[i, peak] = self.all_centres[entry, i]
                for j in range(len(self.centres)):
                    self.axes[i, j, peak] = self.rotations[entry, j, i]
            self.weigh(peak)
            self.prepare_bound(peak)

    @kernel
    def weigh(self, peak: int) -> None:
        sided, outer = self.sided[self.first + peak], self.single[self.first + peak]
        self.outer_powers[peak] = outer[maps.OUTER_POWER] if self.is_form_b[peak] else 1.0
        root, whole = 1.0 / self.outer_powers[peak], 0.0
        for j in range(len(self.centres)):
            whole += (0.5 * (sided[maps.KAPPA, j] + sided[maps.KAPPA + 1, j])) ** root
        for side in range(2):
            for j in range(len(self.centres)):
                self.weights[peak, side, j] = sided[maps.KAPPA + side, j] ** root / whole

    @kernel
    def prepare_bound(self, peak: int) -> None:
        entry = self.first + peak
        sided, single = self.sided[entry], self.single[entry]
        for side in range(2):
            for j in range(len(self.centres)):
                shrink, offset = math.exp(-2.0 * sided[maps.L_MU + side, j]), 0.0
                for kind in self.extras[entry]:
                    factor, step = 1.0, 0.0
                    if kind == PERIODIC:
                        factor = 1.0 - sided[maps.P_MU + side, j]
                    elif kind == WAVELET:
                        step = self.scale * sided[maps.W_MU + side, j] / math.e
                    elif kind == INTERFERENCE:
                        step = self.gain * sided[maps.I_MU + side, j]
                    elif kind == SHELLS:
                        factor = 1.0 - single[maps.S_MU] * single[maps.S_B]
                        step = single[maps.S_MU] * (1.0 - single[maps.S_B])
                    shrink, offset = shrink * factor, offset * factor + step
                power = 1.0 if self.is_form_b[peak] else sided[maps.POWER + side, j]
                terms = self.terms[j]
                terms[_SHRINK + side, peak] = shrink / REACH
                terms[_OFFSET + side, peak] = offset / REACH
                terms[_POWER + side, peak] = 2.0 * power
                terms[_WEIGHT + side, peak] = self.weights[peak, side, j]
