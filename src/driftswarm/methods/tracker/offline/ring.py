"""The ring move: sure on rugged or noisy ground, since it goes by the ranks of a wide sample."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, copy, dot, fma, inside, padded, read, where, write
from driftswarm.compiler.struct import IntMatrix, Row, Rows, Struct, Vector
from driftswarm.compiler.struct_table import table_of, viewer
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.climbers import SCOUT, Climbers, step_from
from driftswarm.methods.tracker.offline.jobs import Job, Jobs
from driftswarm.parts.algebra import mix, place_of_least


class RingSummary(Struct):
    """What a ring's values showed, kept while the step that follows is out."""

    mean: float = 0.0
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
    brevity: float  # Of a step.
    pace: float  # Of the radius's changes.
    target_success: float

    @classmethod
    def of(cls, box: Box, rng: Random, jobs: Jobs, climbers: Climbers) -> "Ring":
        dim = box.dim
        return cls(
            box=box,
            rng=rng,
            jobs=jobs,
            climbers=climbers,
            summaries=table_of(RingSummary, len(jobs.table)),
            axes=padded(min(dim, tuning.MOST_PAIRS), dim),
            pull=padded(dim),
            brevity=dim**-tuning.STRIDE_DECAY,
            pace=tuning.PACE * dim**-tuning.PACE_DECAY,
            target_success=tuning.TARGET_SUCCESS if dim > 1 else tuning.TARGET_SUCCESS_1D,
        )

    @inline
    def size(self) -> int:
        """The ring's points. The row after them is the step's."""
        return 2 * len(self.axes)

    @kernel
    def begin(self, job: Job) -> None:
        climbers, jobs = self.climbers, self.jobs
        if climbers.on_line[job.k]:
            climbers.forget_heading(job.k)
        centre, radius = climbers.centres[job.k], climbers.radii[job.k]
        for pair in range(len(self.axes)):
            self.draw_axis(pair)
            step_from(self.box, jobs.points[job.first + 2 * pair], centre, self.axes[pair], radius)
            step_from(
                self.box, jobs.points[job.first + 2 * pair + 1], centre, self.axes[pair], -radius
            )
        jobs.plan(job, 0, self.size())

    @inline
    def draw_axis(self, pair: int) -> None:
        axis = self.axes[pair]
        for at in blocks(len(axis)):
            write(axis, at, where(inside(at), self.rng.normals(), 0.0))
        for earlier in range(pair):
            mix(axis, 1.0, self.axes[earlier], -dot(axis, self.axes[earlier]))
        mix(axis, 1.0 / math.sqrt(dot(axis, axis) + tuning.TINY), axis, 0.0)

    @kernel
    def resume(self, job: Job, jitter: float) -> bool:
        """Read the round and plan the next. False when the move is over."""
        climbers, k, summary = self.climbers, job.k, _as_summary(self.summaries[job.slot])
        if job.end_row > self.size():
            self.settle(job, summary, jitter)
            return False
        if not self.summarise(self.jobs.values[job.first : job.first + self.size()], summary):
            climbers.levels[k], climbers.gains[k] = math.inf, 0.0
            climbers.set_radius(k, tuning.FAILED_SHRINK * climbers.radii[k])
            return False
        summary.agreement = self.steer(job)
        signal = max(abs(summary.mean - climbers.levels[k]), summary.spread)
        summary.is_faint = signal <= tuning.FAINT * jitter
        climbers.stalls[k] += summary.is_faint
        stride = tuning.SCOUT_STRIDE if climbers.roles[k] == SCOUT else tuning.STRIDE
        step = stride * self.brevity * self.damping(k) * climbers.radii[k]
        step_from(
            self.box,
            self.jobs.points[job.first + self.size()],
            climbers.centres[k],
            self.pull,
            step,
        )
        self.jobs.plan(job, self.size(), 1)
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
        summary.mean = least + total / finite
        summary.spread = math.sqrt(max(0.0, squares / finite - (total / finite) ** 2))
        return True

    @inline
    def steer(self, job: Job) -> float:
        """Find the pull from the ranks, and turn the heading to it. Return how well they agreed."""
        climbers, values, pull, size = (
            self.climbers,
            self.jobs.values[job.first : job.first + self.size()],
            self.pull,
            self.size(),
        )
        centre, heading = climbers.centres[job.k], climbers.headings[job.k]
        # A lead is uniform on (-size, size), so its variance is size**2 / 3.
        unit = math.sqrt(3.0 / size) / (size * climbers.radii[job.k])
        for at in blocks(len(pull)):
            write(pull, at, 0.0)
        for i in range(size):
            lead = 0
            for other in range(size):
                lead += int(values[other] > values[i]) - int(values[other] < values[i])
            for at in blocks(len(pull)):
                offset = read(self.jobs.points[job.first + i], at) - read(centre, at)
                write(pull, at, fma(offset, lead * unit, read(pull, at)))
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
        successes, values = 0, self.jobs.values[job.first : job.first + self.size()]
        for i in range(len(values)):
            successes += int(values[i] < before) + int(values[i] < after)
        surplus = successes / (2 * len(values)) - self.target_success
        return math.exp(self.pace * surplus + tuning.HEADING_GROWTH * summary.agreement)

    @inline
    def damping(self, k: int) -> float:
        """Shorter steps average the noise out."""
        return float(1.0 / (1.0 + tuning.STALL_DAMPING * self.climbers.stalls[k]))

    @inline
    def settle(self, job: Job, summary: RingSummary, jitter: float) -> None:
        climbers, jobs, k, row = self.climbers, self.jobs, job.k, self.size()
        before, after = climbers.readings[k], jobs.value(job, row)
        growth = self.growth(job, summary, before, after if after < math.inf else -math.inf)
        # In 1-D no other variable averages a ripple out, so the best point is the best guide.
        is_greedy = self.box.dim == 1 or climbers.hinted[k]
        if after == math.inf or (is_greedy and jobs.value(job, summary.fittest) < after):
            row = summary.fittest
        if climbers.hinted[k] and before < jobs.value(job, row) - tuning.AGREEMENT * jitter:
            growth = tuning.FAILED_SHRINK
        else:
            copy(climbers.centres[k], jobs.points[job.first + row])
            climbers.take(k, jobs.value(job, row), jitter)
        level, damping = climbers.levels[k], self.damping(k)
        gain = summary.spread * math.sqrt(self.box.dim) * damping  # The slope times the radius.
        summit = level + tuning.RING_CURVATURE * (summary.mean - level) * damping - gain
        climbers.summits[k] = min(level, 0.5 * (climbers.summits[k] + summit))
        climbers.gains[k] = 0.5 * (climbers.gains[k] + gain) * min(growth, 1.0)
        climbers.set_radius(k, climbers.radii[k] * growth)
