"""How many ticks pass before a trial shows in the readings, when nobody has said."""

import math
from typing import Any

import numpy as np

from driftswarm.compiler.elementary import log
from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, clip, fma, load, maximum, minimum, spread, sqrt, store
from driftswarm.compiler.struct import Ints, Matrices, Matrix, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.dither import Dither
from driftswarm.methods.tracker.online.hazards import MOST_CONSTRAINTS
from driftswarm.parts.algebra import DEVIATION_PER_MEAN_SIZE, place_of_greatest

SENSORS = 1 + MOST_CONSTRAINTS  # The objective's comes first.
LAGS = len(c.LAG_SHARES)
# Hypothesis h has the delay h // LAGS. In the last few, the settings have no effect at all.
NULL = LAGS * (c.LONGEST_DELAY + 1)
HYPOTHESES = NULL + LAGS


class DeadTime(Struct):
    """A small Kalman filter for each pair of a delay and a lag, scored by its forecasts.

    Each regresses the quick changes of a reading on those of the variables and of the dither's
    size. The covariance depends on the trials alone, so all sensors share it. The last index of
    most arrays is the hypothesis.
    """

    dither: Dither
    shares: Vector
    settled: Matrix  # The regressors after each lag,
    slow: Matrix  # and their running means.
    inputs: Matrix
    covariance: Matrices  # Only its diagonal, if the variables are many.
    gain: Matrix
    variance: Vector
    slopes: Matrices
    errors: Matrix  # The last ones,
    streaks: Matrix  # the share of each that recurs in the next, as when the level moves,
    sizes: Matrix  # and the usual size of the rest.
    scores: Matrix  # Recent log likelihoods, less the best one.
    levels: Vector
    latest: Vector
    changes: Vector  # The usual size of a reading's, from the level,
    surprises: Ints  # and how many in a row were of quite another.
    counts: Ints
    delays: Ints
    doubts: Vector  # The log odds of the likeliest other delay, or 0.
    is_new: bool

    @classmethod
    def of(cls, dither: Dither, start: Vector) -> "DeadTime":
        size, settled = len(start) + 1, np.tile(np.append(start, 0.0), (LAGS, 1))
        zeros: dict[str, Any] = {}
        for name in ("errors", "streaks", "sizes", "scores"):
            zeros[name] = np.zeros((SENSORS, HYPOTHESES))
        zeros |= {name: np.zeros(SENSORS) for name in ("levels", "latest", "changes", "doubts")}
        zeros |= {name: np.zeros(SENSORS, np.int64) for name in ("surprises", "counts", "delays")}
        return cls(
            dither=dither,
            is_new=True,
            shares=np.array(c.LAG_SHARES),
            settled=settled,
            slow=settled.copy(),
            inputs=np.zeros((size, HYPOTHESES)),
            covariance=np.zeros((size, size if dither.terms.is_coupled else 1, HYPOTHESES)),
            gain=np.zeros((size, HYPOTHESES)),
            variance=np.ones(HYPOTHESES),
            slopes=np.zeros((SENSORS, size, HYPOTHESES)),
            **zeros,
        )

    @kernel
    def note_input(self, point: Vector, centre: Vector) -> None:
        """The plant was at this point for a tick."""
        dither, dim, squares = self.dither, len(point), 0.0
        for i in range(dim):
            for j in dither.terms.coupled_to(i):
                squares += dither.precision[i, j] * (point[i] - centre[i]) * (point[j] - centre[j])
            self.shift(i, point[i], c.DELAY_REACH * math.sqrt(2.0 * dither.moments[i]))
        self.shift(dim, min(squares / dim, c.DELAY_REACH), math.inf)
        self.find_gains(c.DELAY_FIRST_SLOPE if self.is_new else c.DELAY_DRIFT / dim)
        self.is_new = False

    @kernel
    def shift(self, i: int, value: float, limit: float) -> None:
        inputs = self.inputs[i]
        for h in range(NULL - 1, LAGS - 1, -1):
            inputs[h] = inputs[h - LAGS]
        for s in range(LAGS):
            self.settled[s, i] = value + self.shares[s] * (self.settled[s, i] - value)
            change = self.settled[s, i] - self.slow[s, i]
            self.slow[s, i] += c.DELAY_WASHOUT * change
            inputs[s] = min(max(change, -limit), limit) / (1.0 - self.shares[s]) ** c.LAG_POWER

    @kernel
    def find_gains(self, drift: float) -> None:
        """Add this variance to the slope along a dither, and take off what a reading will tell."""
        inputs, gains, covariance = self.inputs, self.gain, self.covariance
        dim, width, precision = len(inputs) - 1, covariance.shape[1], self.dither.precision
        for at in blocks(HYPOTHESES):
            variance = spread(1.0)
            for i in range(dim + 1):
                first, gain = i * (width == 1), spread(0.0)
                for j in range(first, first + width):
                    unit = precision[i, j] if max(i, j) < dim else c.DELAY_BEND * (i == j)
                    entry = load(covariance[i, j - first], at) + drift * unit
                    store(covariance[i, j - first], at, entry)
                    gain = fma(entry, load(inputs[j], at), gain)
                store(gains[i], at, gain)
                variance = fma(gain, load(inputs[i], at), variance)
            store(self.variance, at, variance)
            inverse = 1.0 / variance
            for i in range(dim + 1):
                first, gain = i * (width == 1), load(gains[i], at)
                for j in range(first, first + width):
                    row = covariance[i, j - first]
                    store(row, at, load(row, at) - gain * load(gains[j], at) * inverse)

    @kernel
    def learn(self, k: int, reading: float) -> bool:
        """Take sensor k's reading for the last tick, and return whether its delay has changed."""
        if self.counts[k] == 0 or self.surprises[k] >= c.WINDOW:
            self.restart(k, reading)
        change, is_repeat = reading - self.levels[k], reading == self.latest[k]
        usual, self.latest[k] = self.changes[k], reading
        is_wild = abs(change) > c.DELAY_SURPRISE * usual > 0.0
        if not is_wild:
            self.levels[k] += c.DELAY_WASHOUT * change
        if is_repeat:  # Or a frozen sensor would seem free of noise.
            return False
        is_surprise = is_wild or c.DELAY_SURPRISE * abs(change) < usual
        self.surprises[k] = (self.surprises[k] + 1) * is_surprise
        if is_wild:
            return False
        rate = max(1.0 / self.counts[k], c.DELAY_RATE)
        self.changes[k] += rate * (abs(change) - usual)
        self.counts[k] += 1
        self.score(k, change, rate)
        return self.decide(k)

    @kernel
    def restart(self, k: int, reading: float) -> None:
        """The readings have another scale, which says nothing against the scores."""
        self.levels[k], self.latest[k], self.changes[k] = reading, reading, 0.0
        self.counts[k], self.surprises[k] = 1, 0
        for h in range(HYPOTHESES):
            self.errors[k, h] = self.sizes[k, h] = 0.0
            for i in range(len(self.inputs)):
                self.slopes[k, i, h] = 0.0

    @kernel
    def score(self, k: int, change: float, rate: float) -> None:
        """By Student's t at one scale for all, so that a wild reading counts against all alike."""
        slopes, sizes, scores, size = self.slopes[k], self.sizes[k], self.scores[k], math.inf
        for each in sizes:
            size = min(size, each)
        size = max(size if size > 0.0 else abs(change), c.LARGEST**-1)
        freedom = c.DELAY_FREEDOM
        for at in blocks(HYPOTHESES):
            error, variance = spread(change), load(self.variance, at)
            for i in range(len(slopes)):
                error -= load(slopes[i], at) * load(self.inputs[i], at)
            last, streak = load(self.errors[k], at), load(self.streaks[k], at)
            store(self.errors[k], at, error)
            error -= streak * last
            norm = size * size + c.STREAK_DAMPING * (last * last + error * error)
            streak += c.STREAK_RATE * error * last / norm
            store(self.streaks[k], at, clip(streak, 0.0, 1.0))
            width, usual = sqrt(variance), load(sizes, at)
            miss, limit = abs(error) / width, c.DELAY_CLIP * maximum(usual, size)
            deviation = DEVIATION_PER_MEAN_SIZE * minimum(miss, limit)
            store(sizes, at, usual + rate * (deviation - usual))
            z = minimum(miss / size, 1e9)
            cost = log(width) + 0.5 * (freedom + 1.0) * log(1.0 + z * z / freedom)
            store(scores, at, c.DELAY_DECAY * load(scores, at) - cost)
            step = clip(error, -limit * width, limit * width) / variance
            for i in range(len(slopes)):
                store(slopes[i], at, fma(step, load(self.gain[i], at), load(slopes[i], at)))

    @inline
    def best(self, k: int, first: int, count: int) -> int:
        return first + place_of_greatest(self.scores[k, first:], count)

    @inline
    def lead(self, k: int, h: int, own: int) -> float:
        """The log odds of hypothesis h against both `own` and that of no effect."""
        return float(self.scores[k, h] - max(self.scores[k, own], self.scores[k, NULL]))

    @kernel
    def decide(self, k: int) -> bool:
        """Long delays need more evidence: they are rarer, and more, so more can win by chance."""
        scores, best = self.scores[k], self.best(k, 0, HYPOTHESES)
        top = scores[best]
        for at in blocks(HYPOTHESES):
            store(scores, at, maximum(load(scores, at) - top, -c.DELAY_FLOOR))
        self.doubts[k] = self.lead(k, best, self.best(k, self.delays[k] * LAGS, LAGS))
        delay = best // LAGS
        evidence = c.DELAY_EVIDENCE + math.log(delay) if delay > 0 else c.PROMPT_EVIDENCE
        if self.doubts[k] < evidence * (1.0 + c.DELAY_YOUTH / self.counts[k]):
            return False
        self.delays[k], self.doubts[k] = delay, 0.0
        return True

    @kernel
    def is_proven(self) -> bool:
        """Whether the objective's delay forecasts best, and clearly better than no effect."""
        return bool(self.doubts[0] <= 0.0 and self.scores[0, NULL] < -c.PROOF)

    @kernel
    def belief(self) -> float:
        """About the probability that the objective's readings are paired with the right trials."""
        return 1.0 / (1.0 + math.expm1(self.doubts[0]) * c.DELAY_ODDS)

    @kernel
    def likelier_share(self, share: float) -> float:
        """Another lag of the objective's sensor if one forecasts better, or else this."""
        first, nearest = self.delays[0] * LAGS, 0
        for s in range(LAGS):
            is_nearer = abs(self.shares[s] - share) < abs(self.shares[nearest] - share)
            nearest = s if is_nearer else nearest
        best = self.best(0, first, LAGS)
        is_better = self.lead(0, best, first + nearest) > c.LAG_EVIDENCE
        # Errors that run in streaks come from a moving level, which a long lag can mimic.
        is_better &= best < first + nearest or self.streaks[0, best] < c.LAG_STREAK
        return float(self.shares[best - first]) if is_better else share
