"""Eight Kalman filters on drifting local quadratics, one in each lane of a vector."""

import math
from collections.abc import Sequence

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import WIDTH, Lanes, aligned, copy, fma, load, spread, store
from driftswarm.compiler.struct import Matrices, Matrix, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.dither import Dither
from driftswarm.methods.tracker.online.terms import GRADIENT, LEVEL, RATE, Terms


@inline
def get(lanes: Vector) -> Lanes:
    return load(lanes, (0, WIDTH))


@inline
def put(lanes: Vector, value: Lanes) -> None:
    store(lanes, (0, WIDTH), value)


@inline
def add(lanes: Vector, value: Lanes) -> None:
    put(lanes, get(lanes) + value)


class Filters(Struct):
    """The last index of each array is the lane.

    Variances are in units of the lane's own noise, and drifts are stated for lengths in dithers.
    So nothing depends on the units of the readings, or on the width of the peak.
    """

    terms: Terms
    dither: Dither
    origin: Vector
    features: Vector  # Of the latest point or move.
    mean: Matrix
    covariance: Matrices
    gain: Matrix  # Not yet divided by `variance`.
    forecast: Vector  # Of the next reading,
    variance: Vector  # with the noise counted.
    noise: Vector  # A standard deviation.
    counts: Vector  # Readings since the lane was reset.
    past_errors: Vector  # Running means of the errors and of their squares.
    recent_squares: Vector
    level_drift: Vector  # The variances that a tick adds to the level,
    walk: Vector  # to the gradient,
    swerve: Vector  # and to the gradient's rate.
    persistence: Vector  # The share of that rate that outlasts a tick.
    curves: Vector  # Multiplies the curvature's drift; 0 for a lane that is only a plane.
    shifts: Vector  # `update` moves the mean by this many gains,
    weights: Vector  # and takes this many squared gains from the covariance.
    amounts: Vector  # What the `blur` methods add.

    @classmethod
    def of(cls, dither: Dither, memories: Sequence[tuple[float, float]]) -> "Filters":
        """Each lane's memories, in ticks, are for a random walk and for a smooth drift."""
        terms = dither.terms
        walk, swerve = np.transpose(memories)
        starts = {
            "noise": 1.0,
            "level_drift": c.FIRST_LEVEL_DRIFT,
            "walk": walk**-2.0,
            "swerve": swerve**-4.0,
            "persistence": 1 - 1 / np.minimum(c.VELOCITY_MEMORY * swerve, 1000),
            "curves": 1.0,
            "recent_squares": 1.0,
        }
        zeros = ("forecast", "variance", "counts", "past_errors", "shifts", "weights", "amounts")
        return cls(
            terms=terms,
            dither=dither,
            origin=np.zeros(terms.dim),
            features=terms.origin_features(),
            mean=aligned(terms.size, WIDTH),
            covariance=aligned(terms.size, terms.size, WIDTH),
            gain=aligned(terms.size, WIDTH),
            **{name: np.zeros(WIDTH) + start for name, start in starts.items()},
            **{name: np.zeros(WIDTH) for name in zeros},
        )

    @kernel
    def reset(self, lane: int, level: float, noise: float, steepness: float) -> None:
        """Forget all. `steepness` is the variance of the slope along a dither."""
        size, amounts = self.terms.size, self.amounts
        for i in range(size):
            self.mean[i, lane] = 0.0
            for j in range(size):
                self.covariance[i, j, lane] = 0.0
        self.mean[LEVEL, lane], self.noise[lane] = level, noise
        self.counts[lane] = self.past_errors[lane] = 0.0
        self.level_drift[lane] = c.FIRST_LEVEL_DRIFT
        self.covariance[LEVEL, LEVEL, lane] = 1.0 + steepness
        put(amounts, spread(0.0))
        amounts[lane] = steepness
        self.blur_slopes(GRADIENT)
        amounts[lane] = 10.0 * self.swerve[lane]
        self.blur_slopes(self.terms.gradient_rate)
        amounts[lane] = c.FIRST_BEND * (self.curves[lane] > 0.0)
        self.blur_curvature()

    @kernel
    def blur_slopes(self, first: int) -> None:
        precision, amount = self.dither.precision, get(self.amounts)
        for i in range(self.terms.dim):
            for j in self.terms.coupled_to(i):
                add(self.covariance[first + i, first + j], precision[i, j] * amount)

    @kernel
    def blur_curvature(self) -> None:
        """The axes' curvatures change partly together, so what one shows holds for the others."""
        rows, columns, first = self.terms.rows, self.terms.columns, self.terms.curvature
        precision, amount = self.dither.precision, get(self.amounts)
        for s in range(len(rows)):
            i, j = rows[s], columns[s]
            for t in range(len(rows)):
                k, m = rows[t], columns[t]
                own = precision[i, k] * precision[j, m] + precision[i, m] * precision[j, k]
                weight = 0.5 * c.BEND_OWN * own + precision[i, j] * precision[k, m]
                add(self.covariance[first + s, first + t], weight * amount)

    @kernel
    def predict(self, features: Vector) -> None:
        terms, forecast, variance = self.terms, spread(0.0), spread(1.0)
        for i in range(terms.size):
            row, first, second = self.covariance[i], spread(0.0), spread(0.0)
            for j in range(terms.gradient_rate):
                first = fma(features[j], get(row[j]), first)
            for j in range(terms.curvature, terms.size):
                second = fma(features[j], get(row[j]), second)
            put(self.gain[i], first + second)
            forecast = fma(features[i], get(self.mean[i]), forecast)
            variance = fma(features[i], first + second, variance)
        put(self.forecast, forecast)
        put(self.variance, variance)

    @inline
    def error(self, lane: int, reading: float) -> float:
        """In standard deviations of the forecast."""
        width = self.noise[lane] * math.sqrt(self.variance[lane])
        return float((reading - self.forecast[lane]) / width)

    @kernel
    def weigh(self, lane: int, reading: float, least_noise: float) -> None:
        """Prepare a lane's `update`, and learn its noise and how fast its level drifts."""
        error = min(max(self.error(lane, reading), -1e9), 1e9)
        weight = (c.CLIP / max(abs(error), c.CLIP)) * (c.SURPRISE / max(abs(error), c.SURPRISE))
        error, noise, variance = weight * error, self.noise[lane], self.variance[lane]
        self.weights[lane], self.shifts[lane] = weight / variance, error * noise / variance**0.5
        self.counts[lane] += 1.0
        rate = max(c.NOISE_RATE, 1.0 / (self.counts[lane] + 2.0))
        self.recent_squares[lane] += c.CALM_WEIGHT * (error * error - self.recent_squares[lane])
        is_calm = self.recent_squares[lane] < c.CALM
        noise *= math.sqrt(1.0 + max(rate, c.CALM_RATE * is_calm) * (error * error - 1.0))
        self.noise[lane] = max(noise, least_noise, 1e-14 * abs(self.forecast[lane]), c.LARGEST**-1)
        # A right filter's errors are uncorrelated. If they run in streaks, the level moves more.
        drift, past = self.level_drift[lane], self.past_errors[lane]
        drift *= math.exp((c.LEVEL_ADAPTATION + rate) * min(max(error * past, -3.0), 3.0))
        self.level_drift[lane] = min(max(drift, c.LEAST_LEVEL_DRIFT), c.MOST_LEVEL_DRIFT)
        kept = max(0.0, 0.9 - math.sqrt(drift))
        self.past_errors[lane] = kept * past + math.sqrt(1.0 - kept * kept) * error

    @kernel
    def update(self) -> None:
        weight, shift, covariance = get(self.weights), get(self.shifts), self.covariance
        for i in range(self.terms.size):
            gain = get(self.gain[i])
            add(self.mean[i], gain * shift)
            gain = -weight * gain
            for j in range(i + 1):
                entry = fma(gain, get(self.gain[j]), get(covariance[i, j]))
                put(covariance[i, j], entry)
                put(covariance[j, i], entry)
        put(self.weights, spread(0.0))
        put(self.shifts, spread(0.0))

    @kernel
    def carry(self, state: Matrix) -> None:
        """Apply the transition: a tick passes, and the origin moves by `features`."""
        terms, move = self.terms, self.features
        rates, curvature, persistence = terms.gradient_rate, terms.curvature, get(self.persistence)
        level = get(state[LEVEL]) + get(state[RATE])
        for i in range(terms.dim):
            rate, bend = get(state[rates + i]), get(state[curvature + i])
            slope, step = get(state[GRADIENT + i]) + rate, move[GRADIENT + i]
            level += fma(step, slope, move[curvature + i] * bend)
            put(state[GRADIENT + i], fma(step, bend, slope))
            put(state[rates + i], persistence * rate)
        for t in range(terms.dim, len(terms.rows)):
            i, j = GRADIENT + terms.rows[t], GRADIENT + terms.columns[t]
            bend = get(state[curvature + t])
            level += move[curvature + t] * bend
            add(state[i], move[j] * bend)
            add(state[j], move[i] * bend)
        put(state[LEVEL], level)
        put(state[RATE], c.RATE_DECAY * get(state[RATE]))

    @kernel
    def advance(self, origin: Vector, ticks: float) -> None:
        """Move the origin, and add the doubt that this many ticks bring."""
        terms, covariance, squares = self.terms, self.covariance, 0.0
        for k in range(terms.dim):
            squares += self.dither.coordinate(origin, self.origin, k) ** 2
        terms.describe(origin, self.origin, self.features)
        copy(self.origin, origin)
        self.carry(self.mean)
        for i in range(terms.size):
            self.carry(covariance[i])
        for i in range(terms.curvature):  # Then the columns, of which the curvature's stay.
            for j in range(i + 1, terms.size):
                upper = get(covariance[i, j])
                put(covariance[i, j], get(covariance[j, i]))
                if j < terms.curvature:
                    put(covariance[j, i], upper)
            self.carry(covariance[i])
        self.age(ticks, c.BEND_AGEING + c.BEND_TRAVEL * math.sqrt(squares / terms.dim))

    @inline
    def age(self, ticks: float, bend_change: float) -> None:
        terms, amounts, drift = self.terms, self.amounts, get(self.level_drift)
        add(self.covariance[LEVEL, LEVEL], ticks * drift)
        add(self.covariance[RATE, RATE], c.RATE_SHARE * drift * drift)
        put(amounts, ticks * get(self.walk) + (ticks**3 - 1.0) / 3.0 * get(self.swerve))
        self.blur_slopes(GRADIENT)
        put(amounts, ticks * get(self.swerve))
        self.blur_slopes(terms.gradient_rate)
        bend = spread(0.0)
        for t in range(len(terms.rows)):
            bend = fma(self.dither.moments[t], get(self.mean[terms.curvature + t]), bend)
        bend = bend * (2.0 / terms.dim) / get(self.noise)
        put(amounts, bend_change * (bend * bend + c.BEND_FLOOR) * get(self.curves))
        self.blur_curvature()
