"""The shape and size of the small moves about the centre."""

import math

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import dot
from driftswarm.compiler.struct import Flags, Matrix, Struct, Vector
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.terms import Terms
from driftswarm.parts.algebra import TINY


class Dither(Struct):
    """An ellipsoid, whose axes are also the tracker's units of length.

    The axes are kept conjugate under the curvature, so each can be reasoned about alone.
    A whole variable keeps an axis of its own.
    """

    terms: Terms
    cells: Vector  # The width of each whole variable's present cell; 0 if it is real.
    is_unordered: Flags  # Such a choice is never dithered.
    axes: Matrix  # One in each row.
    duals: Matrix  # Row k gives an offset's coordinate along axis k.
    precision: Matrix  # The inverse of the offsets' covariance.
    moments: Vector  # The mean of the offsets' features, for the curvature's terms.
    offset: Vector
    frame: Matrix  # The latest directions, in the axes' terms, at right angles to one another.
    draws: int = 0

    @classmethod
    def of(cls, terms: Terms, cells: Vector, is_unordered: Flags) -> "Dither":
        lengths = np.maximum(c.FIRST_DITHER, c.FIRST_CELLS * cells)
        return cls(
            terms=terms,
            cells=cells,
            is_unordered=is_unordered,
            axes=np.diag(lengths),
            duals=np.diag(1 / lengths),
            precision=np.diag(lengths**-2.0),
            moments=np.zeros(len(terms.rows)),
            offset=np.zeros(terms.dim),
            frame=np.zeros((terms.dim, terms.dim)),
        )

    @kernel
    def slope(self, gradient: Vector, k: int) -> float:
        result = 0.0
        for i in self.terms.coupled_to(k):
            result += self.axes[k, i] * gradient[i]
        return result

    @kernel
    def length(self, k: int) -> float:
        return math.sqrt(self.slope(self.axes[k], k))

    @kernel
    def coordinate(self, point: Vector, origin: Vector, k: int) -> float:
        result = 0.0
        for i in self.terms.coupled_to(k):
            result += self.duals[k, i] * (point[i] - origin[i])
        return result * (not self.is_unordered[k])

    @kernel
    def displace(self, point: Vector, k: int, amount: float) -> None:
        for i in self.terms.coupled_to(k):
            point[i] += amount * self.axes[k, i] * (not self.is_unordered[k])

    @kernel
    def bend(self, curvature: Vector, k: int, m: int) -> float:
        """The second derivative along axes k and m."""
        a, b, terms = self.axes[k], self.axes[m], self.terms
        if not terms.is_coupled:
            return float(curvature[k] * a[k] * b[k])
        result = 0.0
        for t in range(len(terms.rows)):
            i, j = terms.rows[t], terms.columns[t]
            result += curvature[t] * (a[i] * b[j] + (i != j) * a[j] * b[i])
        return result

    @kernel
    def align(self, curvature: Vector, m: int) -> None:
        """Make axis m conjugate to each other by Jacobi's rotations, which keep the ellipsoid."""
        for k in self.terms.coupled_to(m):
            if k == m or self.cells[k] > 0.0 or self.cells[m] > 0.0:
                continue
            gap = self.bend(curvature, k, k) - self.bend(curvature, m, m)
            angle = 0.5 * math.atan(2.0 * self.bend(curvature, k, m) / (gap + TINY))
            cosine, sine = math.cos(angle), math.sin(angle)
            for basis in (self.axes, self.duals):
                for i in range(self.terms.dim):
                    a, b = basis[k, i], basis[m, i]
                    basis[k, i], basis[m, i] = cosine * a + sine * b, cosine * b - sine * a

    @kernel
    def longest(self) -> float:
        """Of the axes, with a coarse variable's scaled down so that all have the same limit."""
        longest = 0.0
        for k in range(self.terms.dim):
            scale = min(1.0, c.WIDEST_DITHER / c.WIDEST_CELLS / (self.cells[k] + 1e-9))
            longest = max(longest, self.length(k) * scale)
        return longest

    @kernel
    def stretch(self, k: int, factor: float) -> None:
        if self.is_unordered[k] or math.isnan(factor):
            return
        length, cell = self.length(k), self.cells[k]
        least = max(c.FINEST_DITHER, c.FINEST_CELLS * cell)
        most = max(c.WIDEST_DITHER, c.WIDEST_CELLS * cell)
        factor = min(max(factor * length, least), most) / length
        for i in self.terms.coupled_to(k):
            self.axes[k, i] *= factor
            self.duals[k, i] /= factor

    @kernel
    def widen(self, factor: float) -> None:
        for k in range(self.terms.dim):
            self.stretch(k, factor)
        self.summarise()

    @kernel
    def moderate(self) -> None:
        """Bring every real axis near its first length, for ground that may be quite different."""
        for k in range(self.terms.dim):
            factor = c.FIRST_DITHER / self.length(k)
            if self.cells[k] == 0.0:
                self.stretch(k, min(max(1.0, factor / c.NEW_GROUND), factor * c.NEW_GROUND))
        self.summarise()

    @kernel
    def summarise(self) -> None:
        for t in range(len(self.moments)):
            i, j, precision, moment = self.terms.rows[t], self.terms.columns[t], 0.0, 0.0
            for k in self.terms.coupled_to(i):
                precision += self.duals[k, i] * self.duals[k, j]
                moment += self.axes[k, i] * self.axes[k, j]
            self.precision[i, j] = self.precision[j, i] = precision
            self.moments[t] = 0.5 * moment if i == j else moment

    @kernel
    def turn(self, rng: Random) -> int:
        """Return the row of a new direction. Each round of them measures every slope alike."""
        row = self.draws % self.terms.dim
        direction, self.draws = self.frame[row], self.draws + 1
        for k in range(len(direction)):
            direction[k] = rng.normal()
        for earlier in range(row):
            other = self.frame[earlier]
            overlap = dot(direction, other)
            for k in range(len(direction)):
                direction[k] -= overlap * other[k]
        length = math.sqrt(dot(direction, direction) + TINY)
        for k in range(len(direction)):
            direction[k] /= length
        return row

    @kernel
    def draw(self, rng: Random) -> None:
        """A new offset. Its size varies, since that is what tells curvature from level."""
        offset, dim, direction = self.offset, self.terms.dim, self.frame[self.turn(rng)]
        size = math.sqrt(2.0 * rng.uniform() * dim)
        for i in range(dim):
            offset[i] = 0.0
        for k in range(dim):
            self.displace(offset, k, size * direction[k])
        for i in range(dim):
            if abs(offset[i]) < self.cells[i]:  # A whole cell, seldom, has the same variance.
                is_moved = rng.uniform() < (offset[i] / self.cells[i]) ** 2
                offset[i] = math.copysign(self.cells[i] * is_moved, offset[i])
