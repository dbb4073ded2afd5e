"""The life of a job, from the choice of its climber to what its last outcome shows."""

import math
from typing import Any

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Row, Struct
from driftswarm.engine.method import Task
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.best import BestPoint
from driftswarm.methods.tracker.offline.climbers import FREE, SCOUT, SUMMIT, Climbers
from driftswarm.methods.tracker.offline.detector import ChangeDetector
from driftswarm.methods.tracker.offline.jobs import (
    GENERATION,
    IDLE,
    LOOK,
    NONE,
    RESTARTING,
    SEEDS,
    URGENT,
    Job,
    Jobs,
)
from driftswarm.methods.tracker.offline.moves import Moves
from driftswarm.methods.tracker.offline.planner import Planner
from driftswarm.methods.tracker.offline.restarts import Restarts, population
from driftswarm.methods.tracker.offline.scouts import Scouts
from driftswarm.methods.tracker.offline.summits import Summits


class SummitSearch(Struct):
    jobs: Jobs
    climbers: Climbers
    summits: Summits
    scouts: Scouts
    restarts: Restarts
    moves: Moves
    planner: Planner
    detector: ChangeDetector
    best: BestPoint
    epoch_start: int = 0

    @classmethod
    def of(cls, task: Task, capacity: int, choice: str) -> "SummitSearch":
        box, rng, dim = task.box, task.rng, task.box.dim
        ring, seeds = 2 * min(dim, tuning.MOST_PAIRS) + 1, tuning.SEEDS + tuning.RUGGED_SEEDS
        rows = max(min(dim, tuning.MOST_ROWS), ring, seeds, tuning.FIRST_SEEDS, population(dim))
        jobs = Jobs.idle(rows, dim)
        summits = Summits.of(capacity, len(jobs.table), dim)
        parts: dict[str, Any] = {
            "climbers": summits.climbers,
            "summits": summits,
            "scouts": Scouts.of(task, jobs, summits),
            "restarts": Restarts.of(box, rng, jobs, summits),
            "moves": Moves.of(box, rng, jobs, summits.climbers, choice),
            "best": BestPoint(point=padded(dim)),
        }
        detector = ChangeDetector.of(jobs, dim, task.informed)
        return cls(**parts, jobs=jobs, planner=Planner(**parts, dim=dim), detector=detector)

    @inline
    def start(self, job: Job) -> None:
        """Give an idle job the most useful work, and plan its first round."""
        summits, jitter = self.summits, self.detector.jitter()
        lifetime = tuning.JITTERY_LIFETIME if jitter > 0.0 else tuning.EXACT_LIFETIME
        if self.jobs.proposals - self.epoch_start > lifetime * (self.planner.dim + 1):
            self.end_epoch(False)
        k, job.purpose = self.planner.choose(jitter)
        job.k, job.looks = self.scouts.pop() if k == NONE else k, False
        if job.k == NONE:
            self.scouts.plan_seeds(job, self.moves.doubt(True))
        elif job.purpose == RESTARTING:
            self.restarts.plan_generation(job)
        else:
            job.looks = summits.is_stale(job.k)
            if job.looks:
                self.climbers.return_to_best(job.k)
                copy(self.jobs.points[job.first - 1], self.climbers.centres[job.k])
            if job.looks and not self.cannot_wait(job):
                job.kind = LOOK
                self.jobs.plan(job, 0, 0)
            else:
                if job.looks:
                    summits.revisit(job.k, summits.likely_move(job.k), jitter)
                self.moves.begin(job, jitter)
        summits.set_busy(job.k, True)
        self.planner.charge(job.purpose, job.end_row - job.next_row)

    @inline
    def cannot_wait(self, job: Job) -> bool:
        """Whether a stale summit's move should go out with its look, to save a round trip."""
        least = tuning.LEADER_HASTE if job.k == self.summits.leader else tuning.RIVAL_HASTE
        return job.purpose == URGENT and self.jobs.lag > least * self.planner.dim

    @inline
    def end_round(self, job: Job, serial: int, now: int) -> None:
        """Proposal number `serial` has completed a round. `now` counts the outcomes."""
        jobs = self.jobs
        jobs.note_round(job, serial)
        job.next_row = job.end_row
        while True:
            self.resume(job, now)
            if jobs.given_up == NONE:
                return
            job, jobs.given_up = jobs.at(jobs.given_up), NONE

    @inline
    def resume(self, job: Job, now: int) -> None:
        """Read a round. Plan the next, or end the job."""
        climbers, best, k, jitter = self.climbers, self.best, job.k, self.detector.jitter()
        if job.kind == SEEDS:
            self.scouts.read_seeds(job, best.present_value())
        elif job.kind == GENERATION:
            finder = self.restarts.read_generation(job, best.present_value())
            if self.restarts.has_freed_leader:
                self.moves.distrust_lines()
            if finder != NONE:
                best.owner = self.summits.leader = finder
        else:
            looked = job.looks
            if looked:
                self.read_look(job)
            greatest_gain = self.summits.greatest_gain()
            goes_on = job.kind != LOOK and self.moves.resume(job, jitter, greatest_gain)
            if looked or not goes_on:
                self.offer_centre(k, now)
            if goes_on:
                self.planner.charge(job.purpose, job.end_row - job.next_row)
                return
            if job.kind != LOOK:
                self.classify(k)
            if best.owner == k and climbers.roles[k] == SUMMIT:
                self.summits.leader = k
        self.release(job)

    @inline
    def offer_centre(self, k: int, now: int) -> None:
        """One failed reading does not unseat the leader, but a whole failed ring does."""
        climbers, best = self.climbers, self.best
        is_read, level = climbers.readings[k] < math.inf, climbers.levels[k]
        if best.is_expired and k == self.summits.leader and (is_read or level == math.inf):
            best.forget()
        if is_read:
            count = climbers.reading_counts[k]
            best.offer(climbers.centres[k], level, count, k, self.detector.jitter(), now)

    @inline
    def release(self, job: Job) -> None:
        job.kind = IDLE
        self.summits.set_busy(job.k, False)
        if self.climbers.roles[job.k] == SCOUT:
            self.scouts.push(job.k)

    @inline
    def read_look(self, job: Job) -> None:
        summits, k, value = self.summits, job.k, self.jobs.value(job, -1)
        job.looks = False
        if job.kind == LOOK:
            copy(self.climbers.centres[k], self.jobs.points[job.first - 1])
        if self.climbers.roles[k] == SCOUT:
            self.climbers.take(k, value, self.detector.jitter())
            summits.epochs[k] = summits.epoch
            return
        if job.kind == LOOK:
            summits.revisit(k, summits.displacement(k, value), self.detector.jitter())
        summits.reassess(k, value, self.detector.jitter())

    @inline
    def classify(self, k: int) -> None:
        """After a move, a scout may be dropped or become a summit, and two summits may be one."""
        summits, climbers, best, survivor = self.summits, self.climbers, self.best, NONE
        if climbers.roles[k] == SCOUT:
            survivor = self.scouts.destination(k)
            leads = (best.owner == k or summits.leader == NONE) and not climbers.hinted[k]
            if survivor != NONE or climbers.levels[k] == math.inf:
                climbers.roles[k] = FREE
            elif leads or self.scouts.has_arrived(k):
                summits.admit(k)
        climbers.cooling[k] &= not self.scouts.has_arrived(k)
        if climbers.roles[k] == SUMMIT:
            survivor = summits.merge(k)
        if best.owner != NONE and climbers.roles[best.owner] == FREE:
            best.owner = survivor
        if summits.leader == NONE or climbers.roles[summits.leader] != SUMMIT:
            summits.leader = survivor

    @kernel
    def end_epoch(self, jumped: bool) -> None:
        """After a jump, the jobs under way are void. After a lapse they go on."""
        self.summits.end_epoch(jumped)
        self.epoch_start = self.jobs.proposals
        self.moves.end_epoch()
        self.restarts.end_epoch(jumped)
        if self.detector.jitter() > 0.0:
            self.expire_best()
        elif jumped:
            self.best.forget()
        if jumped:
            for slot in range(self.jobs.size):
                job = self.jobs.at(slot)
                if job.kind == SEEDS:
                    self.climbers.roles[job.k] = FREE
                if job.kind != IDLE:
                    self.release(job)
            self.jobs.drop_all()

    @inline
    def expire_best(self) -> None:
        """Have it measured again. Until then, a poorer reading elsewhere must not replace it."""
        if self.summits.leader == NONE:
            self.best.bound += tuning.CAUTION * self.detector.jitter()
        else:
            self.best.is_expired = True

    @inline
    def is_far(self, point: Row, planned: Row) -> bool:
        return squared_distance(point, planned) > tuning.FAR_MOVED**2 * len(point)

    @kernel
    def take_notable(self, job: Job, row: int, point: Row, value: float, now: int) -> None:
        """Take a job's outcome that may be the best, or was measured elsewhere than planned."""
        planned = self.jobs.points[job.first + row]
        to_beat = self.best.bound if job.kind == SEEDS else self.climbers.levels[job.k]
        if value < to_beat and self.is_far(point, planned):
            self.take_hint(point, value, now)
            self.jobs.values[job.first + row] = math.inf  # The planned point was out of reach.
        else:
            self.best.offer(point, value, 1, job.k, self.detector.jitter(), now)
            copy(planned, point)

    @kernel
    def take_hint(self, point: Row, value: float, now: int) -> None:
        """Take the outcome at a point that the tracker did not choose."""
        if value < math.inf:
            k = self.scouts.hint(point, value)
            self.best.offer(point, value, 1, k, self.detector.jitter(), now)
            self.best.is_hinted |= self.best.evaluation == now and k != NONE
