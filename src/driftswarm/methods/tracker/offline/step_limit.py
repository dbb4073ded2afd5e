"""The tracker with a limit on the distance between one trial and the next."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import UNASKED, Task
from driftswarm.methods.tracker.max_step import INSIDE
from driftswarm.methods.tracker.offline.jobs import NONE, PROBE, SPARE, read_ticket, ticket_of
from driftswarm.methods.tracker.offline.state import OfflineState
from driftswarm.parts.algebra import TINY, mix


class StepLimitedState(OfflineState):
    """A far point, the goal, is reached through waypoints."""

    max_step: float
    position: Row  # Of the last trial,
    before: Row  # and of the one before it.
    goal: Row
    has_position: bool
    goal_ticket: int = NONE
    last_ticket: int = NONE

    @classmethod
    def within(cls, max_step: float, task: Task, summits: int, moves: str) -> "StepLimitedState":
        position, before, goal = padded(3, task.box.dim)
        if task.x0 is not None:
            position[:] = task.x0
        return cls.of(
            task,
            summits,
            moves,
            batch_size=1,  # A batch that a change cuts short would leave a gap in the path.
            max_step=max_step,
            position=position,
            before=before,
            goal=goal,
            has_position=task.x0 is not None,
        )

    @kernel
    def propose(self, point: Row) -> int:
        jobs = self.jobs
        if not self.has_goal():
            job = jobs.at(jobs.current)
            if job.next_row < job.end_row:  # A probe now would cost the way there and back.
                self.goal_ticket = jobs.send(job, self.goal)
            else:
                self.goal_ticket = self.next_point(self.goal)
        _, slot, row = read_ticket(self.goal_ticket)
        if slot == PROBE:
            self.detector.note_sent()
        elif slot != SPARE:
            jobs.at(slot).sent_at = jobs.proposals
        if self.step(point):
            self.goal_ticket = NONE
        else:
            slot = SPARE
        self.last_ticket = ticket_of(jobs.proposals, slot, row)
        jobs.proposals += 1
        return self.last_ticket

    @inline
    def has_goal(self) -> bool:
        """A jump makes a goal void, and so does the end of its round."""
        serial, slot, _ = read_ticket(self.goal_ticket)
        if self.goal_ticket == NONE or serial < self.jump_at:
            return False
        if slot == PROBE:
            return serial >= self.detector.posted_at
        return slot == SPARE or serial >= self.jobs.at(slot).planned_at

    @inline
    def step(self, point: Row) -> bool:
        """Fill in the next trial. True if it is the goal."""
        distance = math.sqrt(squared_distance(self.position, self.goal))
        share = INSIDE * self.max_step / max(distance, TINY)
        arrives = share >= 1.0 or not self.has_position
        copy(point, self.goal)
        if not arrives:
            mix(point, share, self.position, 1.0 - share)
        copy(self.before, self.position)
        copy(self.position, point)
        self.has_position = True
        return arrives

    @kernel
    def accept(self, ticket: int, point: Row, value: float) -> None:
        is_last = self.jobs.proposals == 0 if ticket == UNASKED else ticket == self.last_ticket
        if is_last and self.measurement.is_fresh:
            copy(self.position, point)
            self.has_position = True
        elif is_last and ticket != UNASKED:  # It was never played.
            copy(self.position, self.before)
        if is_last and self.has_goal() and self.is_stuck():
            # The device goes no farther, so this outcome stands for the goal's.
            _, slot, row = read_ticket(self.goal_ticket)
            ticket, self.goal_ticket = ticket_of(read_ticket(ticket)[0], slot, row), NONE
        self.take(ticket, point, value)

    @inline
    def is_stuck(self) -> bool:
        """Whether the last waypoint brought the goal no nearer."""
        left = squared_distance(self.position, self.goal)
        return not left < squared_distance(self.before, self.goal)
