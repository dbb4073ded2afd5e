"""The line move: quick on smooth ground, where a few differences point the way."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, dot, padded
from driftswarm.compiler.struct import IntMatrix, Rows, Struct
from driftswarm.compiler.struct_table import table_of, viewer
from driftswarm.engine.box import Box
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.climbers import Climbers
from driftswarm.methods.tracker.offline.jobs import URGENT, Job, Jobs
from driftswarm.parts.algebra import TINY, length, mix
from driftswarm.parts.walls import step_from


class LineSearch(Struct):
    """Three distances along the line, `near <= best < far`, bracket the least value.

    Their values are kept as rises above the centre's.
    """

    nudge: float = 0.0  # Of the differences.
    axes_done: int = 0
    length: float = 0.0  # Of the direction.
    slope: float = 0.0  # Downhill along it.
    distance: float = 0.0  # Of the next trial.
    width: int = 1  # The trials in this round.
    trials: int = 0
    flat_rounds: int = 0
    is_smooth: bool = False  # The ground has borne out the gradient.
    near: float = 0.0
    best: float = 0.0
    far: float = 0.0
    near_rise: float = 0.0
    best_rise: float = 0.0
    far_rise: float = 0.0
    best_value: float = 0.0

    @inline
    def distance_of(self, row: int) -> float:
        """A round's first trial is at the likeliest distance, and the others flank it."""
        return self.distance * (1.0, 1.0 / tuning.FLANK, tuning.FLANK)[row]

    @inline
    def narrow(self, distance: float, rise: float) -> None:
        if rise < self.best_rise:
            distance, self.best, rise, self.best_rise = self.best, distance, self.best_rise, rise
        if distance > self.best:
            self.far, self.far_rise = distance, rise
        else:
            self.near, self.near_rise = distance, rise

    @inline
    def interpolate(self) -> float:
        """The low point of a parabola: through the bracket, or else with the slope at the start."""
        near, best, far, slope = self.near, self.best, self.far, self.slope
        if best == 0.0:
            low = 0.5 * slope * far * far / (self.far_rise + slope * far)
            return max(tuning.BACKTRACK * far, low)
        if far == math.inf:
            bend, limit = self.best_rise + slope * best, tuning.EXTENSION * best
            low = min(0.5 * slope * best * best / bend, limit) if bend > 0.0 else limit
        else:
            p = (best - near) * (self.far_rise - self.best_rise)
            q = (far - best) * (self.near_rise - self.best_rise)
            low = best + 0.5 * ((far - best) * q - (best - near) * p) / (p + q + TINY)
        return low if near < low < far else 0.5 * (near + best)


_as_search = viewer(LineSearch)


class Line(Struct):
    """Forward differences, a conjugate direction (Polak and Ribiere), and parabolas along it."""

    box: Box
    jobs: Jobs
    climbers: Climbers
    searches: IntMatrix  # These four have a row for each job.
    gradients: Rows
    directions: Rows
    best_points: Rows

    @classmethod
    def of(cls, box: Box, jobs: Jobs, climbers: Climbers) -> "Line":
        count = len(jobs.table)
        return cls(
            box=box,
            jobs=jobs,
            climbers=climbers,
            searches=table_of(LineSearch, count),
            gradients=padded(count, box.dim),
            directions=padded(count, box.dim),
            best_points=padded(count, box.dim),
        )

    @inline
    def search(self, job: Job) -> LineSearch:
        return _as_search(self.searches[job.slot])

    @inline
    def begin(self, job: Job, noisiness: float) -> None:
        """Noisiness is jitter over gain."""
        search = self.search(job)
        search.axes_done, search.is_smooth = 0, False
        share = min(tuning.WIDEST_NUDGE, tuning.NUDGE + tuning.NOISY_NUDGE * noisiness)
        search.nudge = share * self.climbers.radii[job.k]
        self.plan_differences(job)

    @kernel
    def plan_differences(self, job: Job) -> None:
        search, centre = self.search(job), self.climbers.centres[job.k]
        count, nudge = min(self.box.dim - search.axes_done, tuning.MOST_ROWS), search.nudge
        for row in range(count):
            point, j = self.jobs.points[job.first + row], search.axes_done + row
            copy(point, centre)
            point[j] += nudge if centre[j] + nudge <= self.box.high[j] else -nudge
        self.jobs.plan(job, 0, count)

    @inline
    def resume(self, job: Job, doubt: float) -> bool:
        """Read the round and plan the next. False when the move is over.

        `doubt`, from 0 to 1, is how often line moves have failed lately.
        """
        search, centre = self.search(job), self.climbers.centres[job.k]
        if search.axes_done < self.box.dim:
            self.read_differences(job)
            if search.axes_done < self.box.dim:
                self.plan_differences(job)
                return True
            if not self.aim(job):
                return False
        elif not self.read_trials(job, doubt):
            return False
        for row in range(search.width):
            along = search.distance_of(row) / search.length
            point = self.jobs.points[job.first + row]
            step_from(self.box, point, centre, self.directions[job.slot], along)
        self.jobs.plan(job, 0, search.width)
        return True

    @inline
    def read_differences(self, job: Job) -> None:
        search, gradient = self.search(job), self.gradients[job.slot]
        centre, reading = self.climbers.centres[job.k], self.climbers.readings[job.k]
        for row in range(job.end_row):
            j = search.axes_done + row
            run = self.jobs.points[job.first + row][j] - centre[j]
            slope = (self.jobs.value(job, row) - reading) / run if run != 0.0 else 0.0
            walled = centre[j] <= self.box.low[j] if slope > 0.0 else centre[j] >= self.box.high[j]
            gradient[j] = slope if math.isfinite(slope) and not walled else 0.0
        search.axes_done += job.end_row

    @inline
    def aim(self, job: Job) -> bool:
        """Choose the direction. False if there is no slope to follow."""
        climbers, k, search = self.climbers, job.k, self.search(job)
        gradient, carried = self.gradients[job.slot], 0.0
        square = dot(gradient, gradient)
        if not 0.0 < square < math.inf:
            return False
        if climbers.on_line[k]:
            before = climbers.gradients[k]
            carried = max(0.0, (square - dot(gradient, before)) / dot(before, before))
        self.point_downhill(job, carried)
        if not search.slope > 0.0:
            self.point_downhill(job, 0.0)
        search.near = search.best = search.near_rise = search.best_rise = 0.0
        search.far, search.distance = math.inf, climbers.radii[k]
        search.trials = search.flat_rounds = 0
        in_haste = job.purpose == URGENT and self.jobs.lag > tuning.FLANKING_LAG
        search.width = 3 if in_haste else 1
        return True

    @inline
    def point_downhill(self, job: Job, carried: float) -> None:
        search = self.search(job)
        direction, gradient = self.directions[job.slot], self.gradients[job.slot]
        copy(direction, self.climbers.headings[job.k])
        mix(direction, carried, gradient, -1.0)
        search.length = length(direction)
        search.slope = -dot(direction, gradient) / search.length

    @inline
    def read_trials(self, job: Job, doubt: float) -> bool:
        """Narrow the bracket, and choose the next distance. False when the move is over."""
        search, reading = self.search(job), self.climbers.readings[job.k]
        for row in range(search.width):
            value, distance = self.jobs.value(job, row), search.distance_of(row)
            rise = value - reading
            search.is_smooth |= abs(rise) > tuning.STEEP * search.slope * distance
            if row == 0 or search.near < distance < search.far:
                if rise < search.best_rise:
                    copy(self.best_points[job.slot], self.jobs.points[job.first + row])
                    search.best_value = value
                search.narrow(distance, rise)
        search.trials += search.width
        search.flat_rounds += not search.is_smooth
        search.distance, search.width = search.interpolate(), 1
        if not search.is_smooth:
            return search.flat_rounds < tuning.FLAT_ROUNDS
        is_bracketed = search.best > 0.0 and search.far < math.inf
        enough = tuning.BRACKETED_TRIALS if is_bracketed else tuning.MOST_TRIALS
        if search.trials < enough:
            return True
        self.settle(job, doubt)
        return False

    @inline
    def settle(self, job: Job, doubt: float) -> None:
        climbers, k, search = self.climbers, job.k, self.search(job)
        if search.best > 0.0:
            copy(climbers.centres[k], self.best_points[job.slot])
            climbers.take(k, search.best_value, 0.0)
        copy(climbers.headings[k], self.directions[job.slot])
        copy(climbers.gradients[k], self.gradients[job.slot])
        climbers.on_line[k] = True
        # Where lines often fail, this one may have found only a wrinkle, so the radius stays.
        left = max(abs(search.distance - search.best), tuning.FASTEST_SHRINK * search.best)
        climbers.set_radius(k, max(left, doubt * climbers.radii[k]))
        climbers.gains[k] = length(climbers.gradients[k]) * climbers.radii[k]
        climbers.summits[k] = climbers.levels[k] - tuning.LIKELY_GAIN * climbers.gains[k]
