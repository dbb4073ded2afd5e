"""What is known of the objective near the centre."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import WIDTH, copy, spread, total
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.dither import Dither
from driftswarm.methods.tracker.online.filters import Filters, add, get, put
from driftswarm.methods.tracker.online.lag import Lag
from driftswarm.methods.tracker.online.terms import GRADIENT, LEVEL, Terms


class Model(Struct):
    """Filters that suppose different drifts, each trusted as far as it has forecast well."""

    terms: Terms
    dither: Dither
    filters: Filters
    lag: Lag
    scores: Vector  # Each filter's recent log likelihood, less the best one's.
    trust: Vector  # Sums to 1.
    blend: Vector  # The filters' coefficients, weighted by trust and divided by the noise.
    slopes: Vector  # Along each of the dither's axes, with standard errors, also over the noise.
    slope_errors: Vector
    bends: Vector
    bend_errors: Vector
    products: Vector
    noise: float = math.nan
    level: float = math.inf  # At the origin.

    @classmethod
    def of(cls, dither: Dither) -> "Model":
        terms = dither.terms
        filters = Filters.of(dither, c.MEMORIES)
        filters.curves[:] = c.CURVE_MEMORY * (filters.walk + filters.swerve**0.5) ** 0.5
        return cls(
            terms=terms,
            dither=dither,
            filters=filters,
            lag=Lag.of(terms),
            scores=np.zeros(WIDTH),
            trust=np.zeros(WIDTH),
            blend=np.zeros(terms.size),
            products=np.zeros(len(terms.rows)),
            slopes=np.zeros(terms.dim),
            slope_errors=np.zeros(terms.dim),
            bends=np.zeros(terms.dim),
            bend_errors=np.zeros(terms.dim),
        )

    @inline
    def weighted(self, lanes: Vector) -> float:
        return total(get(self.trust) * get(lanes))

    @kernel
    def restart(self, origin: Vector, level: float, noise: float) -> None:
        filters = self.filters
        for lane in range(WIDTH):
            filters.reset(lane, level, noise, c.FIRST_SLOPE * self.pace(lane))
        put(self.scores, spread(0.0))
        put(self.trust, spread(1.0 / WIDTH))
        copy(filters.origin, origin)
        self.lag.settle()
        self.noise, self.level = noise, level

    @kernel
    def shift(self, i: int, place: float, gap: float) -> None:
        self.filters.origin[i], self.level = place, self.level + gap
        add(self.filters.mean[LEVEL], spread(gap))
        add(self.filters.covariance[LEVEL, LEVEL], spread(1.0))

    @inline
    def doubt_level(self) -> None:
        add(self.filters.covariance[LEVEL, LEVEL], spread(1e4))

    @kernel
    def loosen(self) -> None:
        """Keep the curvature and the noise, and doubt the rest."""
        filters = self.filters
        self.doubt_level()
        for lane in range(WIDTH):
            filters.amounts[lane] = c.FIRST_SLOPE * self.pace(lane)
        filters.blur_slopes(GRADIENT)
        put(self.scores, spread(0.0))

    @inline
    def pace(self, lane: int) -> float:
        """About 1 over the filter's memory. The quick ones also allow for the steepest start."""
        return math.sqrt(self.filters.walk[lane] + math.sqrt(self.filters.swerve[lane]))

    @kernel
    def advance(self, origin: Vector, ticks: float) -> None:
        self.filters.advance(origin, ticks)
        self.lag.recentre(self.filters.features)

    @kernel
    def note_input(self, point: Vector) -> None:
        """The plant was at this point for a tick."""
        self.terms.describe(point, self.filters.origin, self.filters.features)
        self.lag.note_input(self.filters.features)

    @kernel
    def error(self, reading: float) -> float:
        """How far the reading is from the forecast, in standard deviations."""
        self.filters.predict(self.lag.sensed)
        error = 0.0
        for lane in range(WIDTH):
            error += self.trust[lane] * self.filters.error(lane, reading)
        return error

    @kernel
    def learn(self, reading: float, least_noise: float) -> None:
        """Take the reading whose `error` was just found."""
        filters, scores, trust, best = self.filters, self.scores, self.trust, -math.inf
        freedom = min(filters.counts[0] + 2.0, c.FREEDOM)
        for lane in range(WIDTH):  # Student's t, so that a wild reading does not decide.
            width = filters.noise[lane] / self.noise * math.sqrt(filters.variance[lane])
            error = min(abs(filters.error(lane, reading)), 1e9)
            cost = math.log(width) + 0.5 * (freedom + 1.0) * math.log(1.0 + error**2 / freedom)
            scores[lane] = c.SCORE_DECAY * scores[lane] - cost
            best = max(best, scores[lane])
            filters.weigh(lane, reading, least_noise)
        for lane in range(WIDTH):
            scores[lane] = max(scores[lane] - best, -c.SCORE_FLOOR)
            trust[lane] = math.exp(scores[lane])
        put(trust, get(trust) / total(get(trust)))
        filters.update()
        self.noise, self.level = self.weighted(filters.noise), self.weighted(filters.mean[LEVEL])
        for i in range(self.terms.size):
            self.blend[i] = self.weighted(filters.mean[i]) / self.noise

    @kernel
    def resolve(self, curvature: Vector) -> None:
        """Find the slope, this curvature, and their errors along each of the dither's axes."""
        terms, dither, covariance = self.terms, self.dither, self.filters.covariance
        scale = get(self.filters.noise) / self.noise
        products = self.products
        first = terms.curvature
        weights = get(self.trust) * scale * scale
        for k in range(terms.dim):
            axis, variance = dither.axes[k], spread(0.0)
            for i in terms.coupled_to(k):
                for j in terms.coupled_to(k):
                    variance += axis[i] * axis[j] * get(covariance[GRADIENT + i, GRADIENT + j])
            self.slopes[k] = dither.slope(self.blend[GRADIENT:], k)
            self.slope_errors[k] = math.sqrt(max(total(weights * variance), 1e-12))
            variance = spread(0.0)
            start, end = (0, len(products)) if terms.is_coupled else (k, k + 1)
            for s in range(start, end):
                products[s] = axis[terms.rows[s]] * axis[terms.columns[s]] * (1 + (s >= terms.dim))
                row = 0.5 * products[s] * get(covariance[first + s, first + s])
                for t in range(start, s):
                    row += products[t] * get(covariance[first + s, first + t])
                variance += 2.0 * products[s] * row
            self.bends[k] = dither.bend(curvature, k, k)
            self.bend_errors[k] = math.sqrt(max(total(weights * variance), 1e-12))

    @kernel
    def is_sound(self) -> bool:
        """False if readings of wildly different sizes have ruined the filters' arithmetic."""
        filters, size = self.filters, 0.0
        for lane in range(WIDTH):
            size += filters.covariance[LEVEL, LEVEL, lane] + filters.noise[lane] / self.noise
        for coefficient in self.blend[GRADIENT:]:
            size += coefficient**2
        return size < c.LARGEST

    @inline
    def significance(self) -> float:
        """It is stricter at first, when the noise is little more than a guess."""
        return float(c.SIGNAL * (1.0 + c.SIGNAL_DOUBT / self.filters.counts[0]))

    @kernel
    def is_sloped(self) -> bool:
        """By the chi-squared test."""
        dim, squares = self.terms.dim, 0.0
        for k in range(dim):
            squares += (self.slopes[k] / self.slope_errors[k]) ** 2
        return squares > dim + c.SLOPE_SIGNAL * self.significance() * (math.sqrt(2.0 * dim) + 1.5)

    @kernel
    def is_curved(self) -> bool:
        """Whether the dither clearly costs something."""
        terms, moments, covariance = self.terms, self.dither.moments, self.filters.covariance
        cost, variance = 0.0, spread(0.0)
        for s in range(len(moments)):
            cost += moments[s] * self.blend[terms.curvature + s]
            for t in range(len(moments)):
                entry = get(covariance[terms.curvature + s, terms.curvature + t])
                variance += moments[s] * moments[t] * entry
        return cost > self.significance() * math.sqrt(total(get(self.trust) * variance))
