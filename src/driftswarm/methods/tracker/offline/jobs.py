"""The work under way: which points wait to be proposed, and which outcomes are still out."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import IntMatrix, Row, Rows, Struct, Vector
from driftswarm.compiler.struct_table import table_of, viewer
from driftswarm.methods.tracker.offline import tuning

NONE = -1
IDLE, SEEDS, LOOK, LINE, RING, GENERATION = range(6)  # What a job does.
URGENT, RESTARTING, UPKEEP, EXPLORING = range(4)  # Why, in order of priority.

# From its high bits to its low ones, a ticket holds the proposal's number, the slot and the row.
_SLOT_BITS, _ROW_BITS = 8, 6
PROBE, SPARE = tuning.MOST_JOBS, tuning.MOST_JOBS + 1  # The slots of points that no job planned.


@inline
def ticket_of(serial: int, slot: int, row: int) -> int:
    return (serial << _SLOT_BITS | slot) << _ROW_BITS | row + 1


@inline
def read_ticket(ticket: int) -> tuple[int, int, int]:
    slot, row = ticket >> _ROW_BITS & (1 << _SLOT_BITS) - 1, ticket & (1 << _ROW_BITS) - 1
    return ticket >> _SLOT_BITS + _ROW_BITS, slot, row - 1


@inline
def _faded(mean: float, sample: int) -> float:
    mean += (sample - mean) / tuning.LAG_MEMORY
    return mean if mean > tuning.NO_LAG else 0.0


class Job(Struct):
    """One move of one climber, in rounds. A round is planned when the one before is complete.

    The move's own rows count from 0. Row -1 is for a look: a new reading of the climber's centre.
    """

    slot: int = 0
    first: int = 0  # Where the move's own rows start among those of all jobs.
    kind: int = IDLE
    purpose: int = EXPLORING
    k: int = NONE  # The climber.
    looks: bool = False  # The round starts with row -1.
    repeats: int = 0  # How often the round's missing points have been sent again.
    next_row: int = 0
    end_row: int = 0
    awaited: int = 0  # Bit r + 1 is set until the outcome of row r has come.
    planned_at: int = 0  # No earlier proposal belongs to the round.
    sent_at: int = 0  # Its latest proposal.

    @inline
    def awaits(self, row: int) -> bool:
        return self.awaited >> row + 1 & 1 != 0


_as_job = viewer(Job)


class Jobs(Struct):
    """With one point at a time there is one job. More run side by side while points are out."""

    table: IntMatrix
    points: Rows
    values: Vector
    size: int = 1  # No later slot has been used.
    current: int = 0  # The slot whose rows are going out.
    proposals: int = 0  # The clock: unlike outcomes, proposals are never late or lost.
    lag: float = 0.0  # The mean number of proposals made while a round's last point is out.
    disorder: float = 0.0  # The mean number by which later proposals overtake that point.
    losses: float = 0.0  # The share of rounds that had points sent again.
    given_up: int = NONE  # A slot whose round has been closed, and waits to be read.
    newest: int = 0  # The latest proposal whose outcome has come.

    @classmethod
    def idle(cls, rows: int, dim: int) -> "Jobs":
        """For moves that need up to `rows`."""
        fitting = tuning.JOB_COORDINATES // ((rows + 1) * dim)
        count = min(max(fitting, tuning.FEWEST_JOBS), tuning.MOST_JOBS)
        slots = np.arange(count)
        table = table_of(Job, count, slot=slots, first=slots * (rows + 1) + 1)
        total = count * (rows + 1)
        return cls(table=table, points=padded(total, dim), values=np.zeros(total))

    @inline
    def at(self, slot: int) -> Job:
        return _as_job(self.table[slot])

    @inline
    def value(self, job: Job, row: int) -> float:
        return float(self.values[job.first + row])

    @inline
    def whole_lag(self) -> int:
        return int(self.lag + 0.5)

    @inline
    def plan(self, job: Job, first: int, count: int) -> None:
        """Start a round of these rows."""
        job.next_row, job.end_row = first - job.looks, first + count
        job.awaited = (2 << job.end_row) - (1 << job.next_row + 1)
        job.planned_at, job.repeats = self.proposals, 0
        if job.purpose < self.at(self.current).purpose:
            self.current = job.slot

    @inline
    def send(self, job: Job, point: Row) -> int:
        """Fill in the job's next point, and return its ticket."""
        copy(point, self.points[job.first + job.next_row])
        job.sent_at, ticket = self.proposals, ticket_of(self.proposals, job.slot, job.next_row)
        job.next_row += 1
        if rarely(job.repeats > 0):
            self.skip_answered(job)
        return ticket

    @inline
    def skip_answered(self, job: Job) -> None:
        while job.next_row < job.end_row and not job.awaits(job.next_row):
            job.next_row += 1

    @inline
    def send_again(self, job: Job) -> None:
        """Queue the points that are missing. Those that were lost too often count as failed."""
        job.repeats += 1
        if job.repeats <= tuning.MOST_REPEATS:
            job.next_row = -1
            self.skip_answered(job)
            return
        for row in range(-1, job.end_row):
            if job.awaits(row):
                self.values[job.first + row] = math.inf
        job.awaited, self.given_up = 0, job.slot

    @inline
    def note_delay(self, serial: int) -> None:
        """The outcome of this proposal has come, or has completed its round."""
        self.newest = max(self.newest, serial)
        if rarely(serial + 1 < self.proposals or self.lag > 0.0):
            self.lag = _faded(self.lag, self.proposals - 1 - serial)
            self.disorder = _faded(self.disorder, self.newest - serial)

    @inline
    def note_round(self, job: Job, serial: int) -> None:
        """This proposal has completed the job's round."""
        self.note_delay(serial if job.repeats > 0 else job.sent_at)
        if rarely(job.repeats > 0 or self.losses > 0.0):
            self.losses = _faded(self.losses, min(job.repeats, 1))

    @inline
    def is_overdue(self, job: Job) -> bool:
        """Whether outcomes have come for points proposed so much later that the rest seem lost."""
        patience = tuning.SCOUT_PATIENCE if job.purpose == EXPLORING else tuning.PATIENCE
        is_sent = job.next_row == job.end_row and self.given_up == NONE
        return bool(is_sent and self.newest > job.sent_at + patience * self.disorder)

    @inline
    def most_pressing(self) -> int:
        """The slot of a job that has points to send or is overdue, or else an idle slot."""
        chosen, idle = NONE, self.size if self.size < len(self.table) else NONE
        for slot in range(self.size):
            job = self.at(slot)
            if job.kind == IDLE:
                idle = slot if idle == NONE else min(idle, slot)
            elif job.next_row < job.end_row or self.is_overdue(job):
                rival = self.at(slot if chosen == NONE else chosen)
                if (job.purpose, job.planned_at) <= (rival.purpose, rival.planned_at):
                    chosen = slot
        if chosen == NONE:
            self.size = max(self.size, idle + 1)
            return idle
        return chosen

    @kernel
    def drop_all(self) -> None:
        for slot in range(self.size):
            job = self.at(slot)
            job.kind, job.next_row, job.end_row, job.awaited = IDLE, 0, 0, 0
        self.size, self.current, self.given_up = 1, 0, NONE
