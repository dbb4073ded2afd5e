"""Looking for summits that are not yet known."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Ints, Matrix, Row, Rows, Struct
from driftswarm.engine.box import Box
from driftswarm.engine.method import Task
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.climbers import FREE, SCOUT, SUMMIT, Climbers
from driftswarm.methods.tracker.offline.jobs import NONE, SEEDS, Job, Jobs
from driftswarm.methods.tracker.offline.summits import Summits
from driftswarm.parts.algebra import TINY, place_of_least


def _far_apart(earlier: Matrix) -> Matrix:
    """The best of each cluster of a warm start's points, in order. The very best is x0."""
    apart, kept = tuning.EARLIER_APART * math.sqrt(earlier.shape[1]), earlier[:0]
    while len(earlier) and len(kept) <= tuning.MOST_EARLIER:
        kept = np.vstack([kept, earlier[0]])
        earlier = earlier[np.linalg.norm(earlier - earlier[0], axis=1) > apart]
    return kept[1:]


class Scouts(Struct):
    """A scout starts from one of a few random seeds, or from a hint.

    It climbs until it nears a known summit or finds a new one. Its start is kept in `origins`.
    """

    box: Box
    rng: Random
    jobs: Jobs
    climbers: Climbers
    summits: Summits
    earlier: Rows  # Hints from a warm start, with the best last.
    earlier_left: int
    hint_radius: float  # Wide enough to reach the next value of a whole variable.
    waiting: Ints  # A stack of the scouts that are between moves.
    count: int = 0  # Of those.
    has_seeded: bool = False

    @classmethod
    def of(cls, task: Task, jobs: Jobs, summits: Summits) -> "Scouts":
        dim = task.box.dim
        hints = _far_apart(np.zeros((0, dim)) if task.earlier is None else task.earlier)
        earlier = padded(tuning.MOST_EARLIER, dim)
        earlier[: len(hints)] = hints[::-1]
        return cls(
            box=task.box,
            rng=task.rng,
            jobs=jobs,
            climbers=summits.climbers,
            summits=summits,
            earlier=earlier,
            earlier_left=len(hints),
            hint_radius=min(max(tuning.HINT_RADIUS, task.steps.max()), tuning.WIDEST),
            waiting=np.zeros(len(jobs.table) + tuning.MOST_HINTED, np.int64),
        )

    @inline
    def push(self, k: int) -> None:
        """Hinted scouts stay on top."""
        waiting, hinted, place = self.waiting, self.climbers.hinted, self.count
        while place > 0 and hinted[waiting[place - 1]] and not hinted[k]:
            waiting[place], place = waiting[place - 1], place - 1
        waiting[place] = k
        self.count += 1

    @inline
    def pop(self) -> int:
        """The scout to go on with, or NONE if one must be seeded."""
        if self.count == 0 and self.has_seeded and self.earlier_left > 0:
            k = self.hint(self.earlier[self.earlier_left - 1], math.inf)
            self.earlier_left -= k != NONE
        if self.count == 0:
            return NONE
        self.count -= 1
        return int(self.waiting[self.count])

    @inline
    def is_next(self, k: int) -> bool:
        return bool(self.count > 0 and self.waiting[self.count - 1] == k)

    @kernel
    def hint(self, point: Row, value: float) -> int:
        """Start a scout on the hill that this point is on, and return it. Without a value it looks.

        When there are many such scouts, it takes the place of the worst, if it is better.
        """
        climbers, hinted, k = self.climbers, 0, NONE
        for other in range(climbers.size):
            if climbers.roles[other] == SCOUT and climbers.hinted[other]:
                hinted += 1
                bar = value if k == NONE else climbers.levels[k]
                k = other if not climbers.busy[other] and climbers.levels[other] > bar else k
        if hinted < tuning.MOST_HINTED:
            k = climbers.enlist()
            climbers.hinted[k] = True
            self.push(k)
        elif k == NONE:
            return NONE
        self.set_out(k, point, value, self.hint_radius, 0.0)
        self.summits.epochs[k] -= value == math.inf
        return k

    @inline
    def set_out(self, k: int, point: Row, value: float, radius: float, gain: float) -> None:
        """The radius is in diagonals."""
        copy(self.summits.origins[k], point)
        self.climbers.place(k, point, value, radius * math.sqrt(self.box.dim), gain)
        self.summits.epochs[k] = self.summits.epoch

    @inline
    def can_be_choosy(self) -> bool:
        """While lost points hold the leader up, short rounds and high starts relieve it best."""
        return self.summits.leader != NONE and self.jobs.losses < tuning.RARE_LOSSES

    @inline
    def plan_seeds(self, job: Job, doubt: float) -> None:
        """A climb by rings costs more than one by lines, so it deserves a better start."""
        count = tuning.SEEDS + int(tuning.RUGGED_SEEDS * doubt * self.can_be_choosy())
        count = count if self.has_seeded else tuning.FIRST_SEEDS
        job.kind, job.k, self.has_seeded = SEEDS, self.climbers.enlist(), True
        for row in range(count):
            self.box.scatter(self.jobs.points[job.first + row], self.rng)
        self.jobs.plan(job, 0, count)

    @inline
    def read_seeds(self, job: Job, best: float) -> None:
        """Start from the most promising seed, unless the seeds show nothing but a plain."""
        values, finite, excess = self.jobs.values[job.first :], 0, 0.0
        fittest = place_of_least(values, job.end_row)
        value = values[fittest]
        for row in range(job.end_row):
            if values[row] < math.inf:
                finite, excess = finite + 1, excess + (values[row] - value)
        if finite == 0 or (finite > 1 and excess == 0.0):
            self.climbers.roles[job.k] = FREE
            return
        behind, spread = max(0.0, value - best), excess / finite
        self.summits.add_relief(behind + spread)
        radius = tuning.SCOUT_RADIUS * tuning.SCOUT_RADIUS_RANGE ** self.rng.uniform()
        row = self.most_promising(job) if self.can_be_choosy() else fittest
        self.set_out(job.k, self.jobs.points[job.first + row], values[row], radius, spread)
        self.climbers.cooling[job.k] = True

    @inline
    def most_promising(self, job: Job) -> int:
        """The seed that is best for its distance from the known summits, which explain the near."""
        climbers, values, dim = self.climbers, self.jobs.values[job.first :], self.box.dim
        chosen, greatest = 0, -math.inf
        for row in range(job.end_row):
            seed, place = self.jobs.points[job.first + row], -0.5
            for other in range(job.end_row):
                place += values[other] <= values[row]
            square = dim / 6.0  # No seed counts as more remote than two random points are.
            for k in range(climbers.size):
                if climbers.roles[k] == SUMMIT:
                    square = min(square, squared_distance(climbers.centres[k], seed))
            log_volume = tuning.REMOTENESS * 0.5 * dim * math.log(square + TINY)
            promise = log_volume - math.log(place)
            if promise > greatest and values[row] < math.inf:
                chosen, greatest = row, promise
        return chosen

    @inline
    def destination(self, k: int) -> int:
        """The known, better summit that scout k is bound for, if there is one."""
        climbers, start = self.climbers, self.summits.origins[k]
        centre, level = climbers.centres[k], climbers.levels[k]
        close = tuning.SAME_HILL * self.summits.shift()
        captured = tuning.CAPTURED if climbers.on_line[k] else tuning.RING_CAPTURED
        # By the triangle inequality, no summit beyond this is the one.
        ratio = captured / (1.0 - captured)
        farthest = max(ratio * climbers.distance(k, start), close)
        # A hinted scout gives way only to what has been measured.
        heights = climbers.levels if climbers.hinted[k] else climbers.summits
        for other in range(climbers.size):
            is_near = squared_distance(climbers.centres[other], centre) < farthest * farthest
            if rarely(is_near) and climbers.roles[other] == SUMMIT and heights[other] < level:
                reach = max(captured * climbers.distance(other, start), close)
                if climbers.distance(other, centre) < reach:
                    return other
        return NONE

    @inline
    def has_arrived(self, k: int) -> bool:
        climbers, dim = self.climbers, self.box.dim
        fine = tuning.HINT_ARRIVED if climbers.hinted[k] else tuning.ARRIVED
        is_tired = climbers.moves[k] > tuning.SCOUT_MOVES * dim
        is_stalled = climbers.stalls[k] > tuning.SCOUT_STALLS
        return bool(climbers.radii[k] < fine * math.sqrt(dim) or is_tired or is_stalled)
