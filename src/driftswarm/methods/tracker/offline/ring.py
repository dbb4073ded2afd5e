"""The ring move: sure on rugged or noisy ground, since it goes by the ranks of a wide sample."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    blocks,
    copy,
    dot,
    fma,
    padded,
    read,
    spread,
    write,
)
from driftswarm.compiler.struct import IntMatrix, Row, Rows, Struct, Vector
from driftswarm.compiler.struct_table import table_of, viewer
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.climbers import Climbers
from driftswarm.methods.tracker.offline.jobs import Job, Jobs
from driftswarm.methods.tracker.offline.ring_rules import RingRule
from driftswarm.parts.algebra import TINY, mix, place_of_least
from driftswarm.parts.sampling import fill_with_normals
from driftswarm.parts.walls import step_from


class RingSummary(Struct):
    """What a ring's values showed, kept while the step that follows is out."""

    size: int = 0  # The ring's points. The row after them is the step's.
    middle: float = 0.0
    spread: float = 0.0
    agreement: float = 0.0  # Of the pull with the heading.
    fittest: int = 0
    is_faint: bool = False  # It saw only noise.


_as_summary = viewer(RingSummary)


class Ring(Struct):
    """Mirrored pairs of points, at right angles, one radius from the centre; then a step."""

    box: Box
    rng: Random
    jobs: Jobs
    climbers: Climbers
    summaries: IntMatrix  # One for each job.
    axes: Rows  # One for each pair.
    pull: Row  # Towards the better points; about 1 long.
    weights: Vector
    tracking: RingRule
    cooling: RingRule
    elitism: float  # The share of the way to the best point that is added to each step.

    @classmethod
    def of(cls, box: Box, rng: Random, jobs: Jobs, climbers: Climbers) -> "Ring":
        return cls(
            box=box,
            rng=rng,
            jobs=jobs,
            climbers=climbers,
            summaries=table_of(RingSummary, len(jobs.table)),
            axes=padded(tuning.MOST_PAIRS, box.dim),
            pull=padded(box.dim),
            weights=np.zeros(2 * tuning.MOST_PAIRS),
            tracking=RingRule.for_tracking(box.dim),
            cooling=RingRule.for_cooling(box.dim),
            elitism=tuning.ELITISM * math.sqrt(min(1.0, tuning.FULL_RING / box.dim)),
        )

    @inline
    def rule(self, k: int) -> RingRule:
        return self.cooling if self.climbers.cooling[k] else self.tracking

    @kernel
    def begin(self, job: Job) -> None:
        climbers, jobs, pairs = self.climbers, self.jobs, self.rule(job.k).pairs
        if climbers.on_line[job.k]:
            climbers.forget_heading(job.k)
        centre, radius = climbers.centres[job.k], climbers.radii[job.k]
        for pair in range(pairs):
            self.draw_axis(pair)
            row = job.first + 2 * pair
            step_from(self.box, jobs.points[row], centre, self.axes[pair], radius)
            step_from(self.box, jobs.points[row + 1], centre, self.axes[pair], -radius)
        _as_summary(self.summaries[job.slot]).size = 2 * pairs
        jobs.plan(job, 0, 2 * pairs)

    @inline
    def draw_axis(self, pair: int) -> None:
        axis = self.axes[pair]
        fill_with_normals(axis, self.rng)
        for earlier in range(pair):
            mix(axis, 1.0, self.axes[earlier], -dot(axis, self.axes[earlier]))
        mix(axis, 1.0 / math.sqrt(dot(axis, axis) + TINY), axis, 0.0)

    @kernel
    def resume(self, job: Job, jitter: float, greatest_gain: float) -> bool:
        """Read the round and plan the next. False when the move is over."""
        climbers, k, summary = self.climbers, job.k, _as_summary(self.summaries[job.slot])
        if job.end_row > summary.size:
            self.settle(job, summary, jitter, greatest_gain)
            return False
        values = self.jobs.values[job.first : job.first + summary.size]
        if not self.summarise(values, summary):
            climbers.levels[k], climbers.gains[k] = math.inf, 0.0
            climbers.set_radius(k, tuning.FAILED_SHRINK * climbers.radii[k])
            return False
        self.weigh(values, summary)
        summary.agreement = self.steer(job, summary.size)
        signal = max(abs(summary.middle - climbers.levels[k]), summary.spread)
        summary.is_faint = signal <= tuning.FAINT * climbers.with_rounding(k, jitter)
        climbers.stalls[k] += summary.is_faint
        step = self.rule(k).stride * self.damping(k) * climbers.radii[k]
        point = self.jobs.points[job.first + summary.size]
        step_from(self.box, point, climbers.centres[k], self.pull, step)
        if jitter == 0.0:
            fittest = self.jobs.points[job.first + summary.fittest]
            climbers.consider(k, fittest, values[summary.fittest])
            mix(self.pull, 0.0, climbers.best_points[k], 1.0)
            mix(self.pull, 1.0, point, -1.0)
            step_from(self.box, point, point, self.pull, self.elitism)
        self.jobs.plan(job, summary.size, 1)
        return True

    @inline
    def summarise(self, values: Vector, summary: RingSummary) -> bool:
        """Of the values that did not fail. False if all did."""
        finite, total, squares = 0, 0.0, 0.0
        summary.fittest = place_of_least(values, len(values))
        least = values[summary.fittest]
        for i in range(len(values)):
            if values[i] < math.inf:
                excess = values[i] - least
                finite, total, squares = finite + 1, total + excess, squares + excess * excess
        if finite == 0:
            return False
        summary.middle = least + total / finite
        summary.spread = math.sqrt(max(0.0, squares / finite - (total / finite) ** 2))
        return True

    @inline
    def weigh(self, values: Vector, summary: RingSummary) -> None:
        """Weigh by rank, to a sum of 0 and a length of 1. Let the median bound the summary.

        A few very bad values say nothing of how much there is to gain.
        """
        size, weights, total, squares = len(values), self.weights, 0.0, 0.0
        for i in range(size):
            better = worse = 0
            for other in range(size):
                better += values[other] < values[i]
                worse += values[other] > values[i]
            weights[i] = math.expm1(tuning.GREED * (worse - better) / size)
            total, squares = total + weights[i], squares + weights[i] ** 2
            if better == size // 2 and size >= tuning.MEDIAN_SAMPLE:
                summary.middle = min(summary.middle, values[i])
                lead = values[i] - values[summary.fittest]
                summary.spread = min(summary.spread, tuning.SPREAD_PER_LEAD * lead)
        unit = 1.0 / math.sqrt(squares - total * total / size + TINY)
        for i in range(size):
            weights[i] = (weights[i] - total / size) * unit

    @inline
    def steer(self, job: Job, size: int) -> float:
        """Find the pull, and turn the heading to it. Return how well they agreed."""
        climbers, pull = self.climbers, self.pull
        centre, heading = climbers.centres[job.k], climbers.headings[job.k]
        per_radius = 1.0 / climbers.radii[job.k]
        for at in blocks(len(pull)):
            summed = spread(0.0)
            for i in range(size):
                offset = read(self.jobs.points[job.first + i], at) - read(centre, at)
                summed = fma(offset, self.weights[i], summed)
            write(pull, at, summed * per_radius)
        agreement = dot(heading, pull) * math.sqrt(self.box.dim)
        mix(heading, tuning.PERSISTENCE, pull, math.sqrt(1.0 - tuning.PERSISTENCE**2))
        return agreement

    @inline
    def growth(self, job: Job, summary: RingSummary, before: float, after: float) -> float:
        """The radius grows if the ring beats the centre, or keeps its heading.

        The centre is read before and after the ring, and both count, so that a trend cancels.
        """
        if summary.is_faint:
            return tuning.FAINT_GROWTH
        successes, values = 0, self.jobs.values[job.first : job.first + summary.size]
        for i in range(len(values)):
            successes += int(values[i] < before) + int(values[i] < after)
        rule = self.rule(job.k)
        surplus = successes / (2 * len(values)) - rule.target
        rate = rule.pace * surplus + rule.persistence * summary.agreement
        if self.climbers.cooling[job.k]:
            width = self.climbers.radii[job.k] / math.sqrt(self.box.dim)
            rate *= (tuning.COOLING_WIDTH / width) ** tuning.COOLING_HASTE
            rate = min(max(rate, -tuning.GREATEST_FALL), tuning.GREATEST_RISE)
        return math.exp(rate)

    @inline
    def damping(self, k: int) -> float:
        """Shorter steps average the noise out."""
        return float(1.0 / (1.0 + tuning.STALL_DAMPING * self.climbers.stalls[k]))

    @inline
    def settle(self, job: Job, summary: RingSummary, jitter: float, greatest_gain: float) -> None:
        climbers, jobs, k, row = self.climbers, self.jobs, job.k, summary.size
        before, after = climbers.readings[k], jobs.value(job, row)
        growth = self.growth(job, summary, before, after if after < math.inf else -math.inf)
        # In 1-D no other variable averages a ripple out, so the best point is the best guide.
        is_greedy = self.box.dim == 1 or climbers.hinted[k]
        if after == math.inf or (is_greedy and jobs.value(job, summary.fittest) < after):
            row = summary.fittest
        agreement = tuning.AGREEMENT * climbers.with_rounding(k, jitter)
        if climbers.hinted[k] and before < jobs.value(job, row) - agreement:
            growth = tuning.FAILED_SHRINK
        else:
            copy(climbers.centres[k], jobs.points[job.first + row])
            climbers.take(k, jobs.value(job, row), jitter)
        level, best, damping = climbers.levels[k], climbers.best_values[k], self.damping(k)
        gain = summary.spread * math.sqrt(self.box.dim) * damping  # The slope times the radius.
        summit = level + tuning.RING_CURVATURE * (summary.middle - level) * damping - gain
        summit = max(summit, min(climbers.former_summits[k], best - greatest_gain))
        climbers.summits[k] = min(level, best, 0.5 * (climbers.summits[k] + summit))
        climbers.gains[k] = 0.5 * (climbers.gains[k] + gain) * min(growth, 1.0)
        climbers.set_radius(k, climbers.radii[k] * growth)
