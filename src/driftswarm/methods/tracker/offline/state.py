"""The tracker as the driver sees it: points go out with tickets, and outcomes come back."""

import math
from typing import Any, Self

from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.lanes import any_lane, blocks, copy, read
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import UNASKED, Incumbent, Task, TicketState
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.best import BestPoint
from driftswarm.methods.tracker.offline.detector import ChangeDetector
from driftswarm.methods.tracker.offline.jobs import (
    IDLE,
    NONE,
    PROBE,
    SPARE,
    Jobs,
    read_ticket,
    ticket_of,
)
from driftswarm.methods.tracker.offline.moves import ACTIONS
from driftswarm.methods.tracker.offline.search import SummitSearch


@inline
def _is_moved(point: Row, planned: Row) -> bool:
    is_moved = False
    for at in blocks(len(point)):
        offset = read(point, at) - read(planned, at)
        is_moved |= any_lane(offset * offset > 0.0)
    return is_moved


class OfflineState(TicketState):
    """A batch is a job's round, or the part of it before a probe, with that probe."""

    search: SummitSearch
    jobs: Jobs
    detector: ChangeDetector
    best: BestPoint
    jump_at: int = 0  # Earlier proposals may have been measured before the last known jump.

    @classmethod
    def of(cls, task: Task, summits: int, moves: str, **more: Any) -> Self:
        search = SummitSearch.of(task, summits, moves)
        fields = task.ticket_fields(tuning.MOST_ROWS + 1) | more
        return cls(
            **fields, search=search, jobs=search.jobs, detector=search.detector, best=search.best
        )

    @kernel
    def propose(self, point: Row) -> int:
        jobs = self.jobs
        job = jobs.at(jobs.current)
        if job.next_row < job.end_row and jobs.proposals < self.detector.due:
            ticket = jobs.send(job, point)
        else:
            ticket = self.next_point(point)
            job = jobs.at(jobs.current)
        self.has_more &= job.next_row < job.end_row
        jobs.proposals += 1
        return ticket

    @inline
    def next_point(self, point: Row) -> int:
        """A probe if one is due, or else the next point of the most pressing job."""
        jobs, detector, best = self.jobs, self.detector, self.best
        if not detector.is_posted and best.present_value() < math.inf:
            detector.post(best.point, best.value)
        if detector.due <= jobs.proposals:
            copy(point, detector.sentinel)
            detector.note_sent()
            self.has_more = False
            return ticket_of(jobs.proposals, PROBE, 0)
        job = jobs.at(jobs.current)
        while job.next_row == job.end_row:
            slot = jobs.most_pressing()
            if slot == NONE:
                self.box.scatter(point, self.rng)
                return ticket_of(jobs.proposals, SPARE, 0)
            jobs.current, job = slot, jobs.at(slot)
            if job.kind == IDLE:
                self.search.start(job)
            elif job.next_row == job.end_row:
                jobs.send_again(job)
        return jobs.send(job, point)

    @kernel
    def accept(self, ticket: int, point: Row, value: float) -> None:
        self.take(ticket, point, value)

    @inline
    def take(self, ticket: int, point: Row, value: float) -> None:
        jobs, (serial, slot, row) = self.jobs, read_ticket(ticket)
        job = jobs.at(min(slot, len(jobs.table) - 1))
        if rarely(slot != job.slot or serial < job.planned_at or not job.awaits(row)):
            self.take_unawaited(ticket, point, value)
            return
        jobs.values[job.first + row] = value
        if rarely(_is_moved(point, jobs.points[job.first + row]) or value < self.best.bound):
            self.search.take_notable(job, row, point, value, self.evaluations)
        job.awaited ^= 1 << row + 1
        if job.awaited == 0:
            self.search.end_round(job, serial, self.evaluations)

    @kernel
    def take_unawaited(self, ticket: int, point: Row, value: float) -> None:
        """Take an outcome that no job waits for."""
        detector, best, now = self.detector, self.best, self.evaluations
        serial, slot, _ = read_ticket(ticket)
        if ticket != UNASKED:
            self.jobs.note_delay(serial)
            if serial < self.jump_at or (slot == PROBE and serial < detector.posted_at):
                return
        if ticket == UNASKED or (slot == PROBE and self.search.is_far(point, detector.sentinel)):
            self.search.take_hint(point, value, now)
        elif slot != PROBE:
            best.offer(point, value, 1, NONE, detector.jitter(), now)
        elif detector.shows_jump(value, serial):
            self.changes += 1
            self.search.end_epoch(True)
            self.jump_at = self.jobs.proposals
            if detector.jitter() == 0.0:
                best.offer(detector.sentinel, value, 1, NONE, 0.0, now)
        else:
            if detector.differences.count == 1 and detector.jitter() > 0.0:
                self.search.expire_best()  # It was taken to be exact.
            elif detector.jitter() == 0.0 and value == best.value:
                best.evaluation = now
            detector.follow(best.point, best.present_value(), serial)

    @kernel
    def react(self) -> None:
        self.detector.hear_of_jump()
        self.search.end_epoch(True)
        self.jump_at = self.jobs.proposals
        self.best.forget()

    @kernel
    def estimate(self, best: Incumbent) -> bool:
        copy(best.point, self.best.point)
        best.value, best.evaluation = self.best.value, self.best.evaluation
        return best.value < math.inf

    def action_probabilities(self) -> dict[str, float]:
        return self.search.moves.automata.mean_probabilities(ACTIONS)
