"""The tracker when only the best trial counts: regain the summits, keep them, and find more."""

import math
from typing import Any

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.engine.method import START, Incumbent
from driftswarm.methods.tracker.archive import Archive
from driftswarm.methods.tracker.belief import Belief
from driftswarm.methods.tracker.climbers import FINEST_RADIUS, NONE
from driftswarm.methods.tracker.climbing import Climbing
from driftswarm.methods.tracker.prospector import Prospector
from driftswarm.methods.tracker.scout import Scout
from driftswarm.methods.tracker.watch import Watch

SOW, LOOK, MOVE, PROSPECT = range(START + 1, START + 5)
URGENT, UPKEEP, EXPLORING, PROSPECTING = range(4)  # Why a task is done.
UPKEEP_SHARE = 0.35  # Of the evaluations that nothing urgent needs.
LEAST_EXPLORING = 0.25  # Of all evaluations, in the long run.


class OfflineState(Climbing):
    """A task plans the first rows of the batch. They go out in slices, with probes in between."""

    archive: Archive
    scout: Scout
    prospector: Prospector
    watch: Watch
    belief: Belief
    leader: int = NONE  # The summit that last held the best point.
    k: int = NONE  # The climber at work.
    purpose: int = EXPLORING
    planned: int = 0
    done: int = 0
    probing: bool = False
    task_start: int = 0
    epoch_start: int = 0
    explored: int = 0
    upkeep_credit: float = 0.0
    exploring_debt: float = 0.0

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "OfflineState":
        dim, archive = fields["box"].dim, Archive.of(fields["climbers"])
        shared = {name: fields[name] for name in ("box", "rng", "batch")}
        return cls(
            **fields,
            archive=archive,
            scout=Scout(**shared, climbers=archive.climbers, archive=archive, start=padded(dim)),
            prospector=Prospector.of(**shared, archive=archive),
            watch=Watch.idle(dim, fields["informed"]),
            belief=Belief(point=padded(dim)),
        )

    @inline
    def observe(self) -> None:
        if self.probing:  # The probe may be the first sign that the belief is out of date.
            return
        batch, end, jitter = self.batch, self.batch.first + self.batch.count, self.watch.jitter()
        for row in range(batch.first, end):
            when = self.evaluations - (end - 1 - row)
            self.belief.offer(batch.points[row], batch.values[row], 1, self.k, jitter, when)

    @inline
    def proceed(self) -> None:
        if self.probing:
            self.read_probe()
        else:
            self.done += self.batch.count
            if self.done == self.planned:
                self.done, self.planned = 0, self.continue_task()
        self.hand_out()

    @inline
    def respond(self) -> None:
        self.watch.hear_of_jump(self.evaluations)
        self.end_epoch(True)
        self.hand_out()

    @kernel
    def hand_out(self) -> None:
        batch, watch, belief, now = self.batch, self.watch, self.belief, self.evaluations
        if self.planned == 0:
            self.planned = self.next_task()
        if not watch.posted and belief.bound < math.inf:
            watch.post(belief.point, belief.value, now)
        self.probing = watch.due <= now
        if self.probing:
            batch.ask_copy(watch.sentinel)
        else:
            batch.ask(self.done, min(self.planned - self.done, watch.due - now))
        for row in range(batch.first, batch.first + batch.count):
            batch.values[row] = math.inf

    @kernel
    def read_probe(self) -> None:
        watch, belief, value, now = self.watch, self.belief, self.batch.answer(), self.evaluations
        if watch.shows_jump(value, now):
            self.changes += 1
            self.end_epoch(True)
            belief.offer(watch.sentinel, value, 1, NONE, watch.jitter(), now)
            return
        if watch.differences.count == 1 and watch.jitter() > 0.0:
            belief.bound = math.inf  # It was chosen in the belief that readings are exact.
        elif watch.jitter() == 0.0 and value == belief.value:
            belief.evaluation = now
        watch.follow(belief.point, belief.present_value(), now)

    @inline
    def end_epoch(self, jumped: bool) -> None:
        self.archive.end_epoch(jumped, self.leader)
        self.epoch_start = self.evaluations
        self.prospector.end()
        if jumped or self.watch.jitter() > 0.0:
            self.belief.bound = math.inf
        if self.phase == SOW and self.planned > 0:
            self.scout.k = NONE
        self.done = self.planned = 0

    @kernel
    def next_task(self) -> int:
        """Plan the first rows of the most useful task, and return how many."""
        archive, dim, jitter = self.archive, self.box.dim, self.watch.jitter()
        self.keep_accounts()
        # Drift, and a change that spares the sentinel, show no jump. So values also age.
        lifetime = 30.0 * (dim + 1)
        if jitter == 0.0:
            lifetime = max(1000.0 * (dim + 1), 4.0 * self.watch.intervals.middle)
        if self.evaluations - self.epoch_start > lifetime:
            self.end_epoch(False)
        self.k, self.purpose = self.choose()
        if self.purpose == PROSPECTING:
            self.phase = PROSPECT
            return self.prospector.begin(self.k, self.belief.present_value())
        if self.k == NONE:
            planned = self.scout.sow(self.leader)
            self.k, self.phase = self.scout.k, SOW
            return planned
        if archive.is_stale(self.k):
            copy(self.batch.points[0], self.climbers.centres[self.k])
            self.phase = LOOK
            return 1
        self.phase = MOVE
        return self.mover.begin(self.k, jitter, self.purpose == EXPLORING)

    @inline
    def keep_accounts(self) -> None:
        spent, self.task_start = self.evaluations - self.task_start, self.evaluations
        self.prospector.earn(spent)
        self.exploring_debt += LEAST_EXPLORING * spent
        if self.purpose == UPKEEP:
            self.upkeep_credit -= (1.0 - UPKEEP_SHARE) * spent
        elif self.purpose == EXPLORING:
            self.explored += spent
            self.exploring_debt = max(0.0, self.exploring_debt - spent)
            self.upkeep_credit = min(
                self.upkeep_credit + UPKEEP_SHARE * spent, 200.0 * self.box.dim
            )

    @inline
    def choose(self) -> tuple[int, int]:
        """The climber to work next, and why."""
        archive, leader, dim = self.archive, self.leader, self.box.dim
        if leader != NONE and archive.is_stale(leader):
            return leader, URGENT
        if leader == NONE or self.exploring_debt > 50.0 * dim:
            return self.scout.k, EXPLORING
        archive.rank(self.belief.present_value(), dim * (1.5 + 3.5 * self.mover.doubt(False)))
        # What an evaluation is worth to a scout: most while little has been explored.
        worth = archive.volatility() * (5.0 / (self.explored + 100 * dim) + 1e-3 / dim)
        if archive.urgency > worth + 0.1 * self.watch.jitter() / dim:
            return archive.urgent, URGENT
        if self.watch.jitter() == 0.0 and self.prospector.is_due(leader):
            return leader, PROSPECTING
        if self.upkeep_credit > 0.0:
            if archive.neglected != NONE:
                return archive.neglected, UPKEEP
            if self.leader_can_gain():
                return leader, UPKEEP
        return self.scout.k, EXPLORING

    @inline
    def leader_can_gain(self) -> bool:
        climbers, k = self.climbers, self.leader
        matters = climbers.gains[k] > 1e-4 * self.archive.jump.volatility.mean
        return bool(matters and climbers.radii[k] > FINEST_RADIUS and climbers.stalls[k] < 10.0)

    @kernel
    def continue_task(self) -> int:
        """Read the planned rows and plan more. Return 0 when the task is over."""
        climbers, archive, k, jitter = self.climbers, self.archive, self.k, self.watch.jitter()
        if self.phase == START:
            return 0
        if self.phase == SOW:
            if not self.scout.set_out(self.belief.present_value()):
                self.scout.k = NONE
            return 0
        if self.phase == PROSPECT:
            self.crown(self.prospector.resume(k))
            return 0
        if self.phase == LOOK:
            copy(climbers.centres[k], self.batch.points[0])
            if self.purpose == EXPLORING:
                climbers.take(k, self.batch.values[0], jitter)
                archive.epochs[k] = archive.epoch
            else:
                archive.revisit(k, self.batch.values[0], jitter)
        else:
            planned = self.mover.resume()
            if planned > 0:
                return planned
        if climbers.readings[k] < math.inf:
            level, count = climbers.levels[k], climbers.reading_counts[k]
            self.belief.offer(climbers.centres[k], level, count, k, jitter, self.evaluations)
        if self.phase == MOVE:
            self.file_climber()
        if self.belief.owner == k and archive.kept[k]:
            self.leader = k
        return 0

    @inline
    def crown(self, k: int) -> None:
        if k != NONE:
            self.belief.owner = self.leader = k
            if self.scout.k == k:  # Its place was the vacancy.
                self.scout.k = NONE

    @inline
    def file_climber(self) -> None:
        """After a move, a scout may be dropped or become a summit, and two summits may be one."""
        archive, scout, belief, k = self.archive, self.scout, self.belief, self.k
        survivor = NONE
        if self.purpose == EXPLORING:
            survivor = scout.captor()
            if survivor == NONE and self.climbers.levels[k] < math.inf:
                if not (scout.has_arrived() or belief.owner == k or self.leader == NONE):
                    return
                archive.admit(k)
            scout.k = NONE
        if archive.kept[k]:
            survivor = archive.merge(k)
        if belief.owner != NONE and belief.owner != scout.k and not archive.kept[belief.owner]:
            belief.owner = survivor
        if self.leader == NONE or not archive.kept[self.leader]:
            self.leader = survivor

    @kernel
    def estimate(self, best: Incumbent) -> bool:
        belief, batch = self.belief, self.batch
        if belief.value == math.inf:
            return False
        copy(best.point, belief.point)
        best.value, best.evaluation, bound = belief.value, belief.evaluation, belief.bound
        for row in range(batch.first, batch.first + batch.count):  # Some may have been told.
            if batch.values[row] < bound and self.watch.jitter() == 0.0:
                copy(best.point, batch.points[row])
                best.value = bound = batch.values[row]
                best.evaluation = self.evaluations
        return True
