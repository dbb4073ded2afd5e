"""What a ticket says, and how long an outcome is waited for."""

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Struct

MOVE_BITS, INDEX_BITS = 3, 18
# An outcome is given up when that of a point so many trials later has come: this many times the
# usual number in flight, and some.
PATIENCE, LEAST_PATIENCE = 3.0, 16.0
DELAY_MEMORY = 50.0  # Outcomes.


@inline
def move_of(ticket: int) -> int:
    return ticket & ((1 << MOVE_BITS) - 1)


@inline
def index_of(ticket: int) -> int:
    """The number by which the move knows the point."""
    return (ticket >> MOVE_BITS) & ((1 << INDEX_BITS) - 1)


@inline
def serial_of(ticket: int) -> int:
    """How many points were proposed before it."""
    return ticket >> (MOVE_BITS + INDEX_BITS)


class Tickets(Struct):
    issued: int = 0
    latest: int = -1  # The greatest serial that has an outcome.
    delay: float = 0.0  # The usual number of later points that are proposed before an outcome.

    @inline
    def issue(self, move: int, index: int) -> int:
        self.issued += 1
        return ((self.issued - 1) << (MOVE_BITS + INDEX_BITS)) | (index << MOVE_BITS) | move

    @inline
    def redeem(self, serial: int) -> None:
        self.latest = max(self.latest, serial)
        self.delay += (self.issued - 1 - serial - self.delay) / DELAY_MEMORY

    @inline
    def is_overdue(self, serial: int) -> bool:
        return self.latest - serial > LEAST_PATIENCE + PATIENCE * self.delay


class Round(Struct):
    """The points of a move that learns from all of them at once."""

    tickets: Tickets
    first: int = 0  # A point with an earlier serial belongs to an earlier round.
    last: int = 0
    out: int = 0

    @inline
    def begin(self) -> None:
        self.first, self.out = self.tickets.issued, 0

    @inline
    def send(self) -> None:
        self.last, self.out = self.tickets.issued, self.out + 1

    @inline
    def receives(self, serial: int) -> bool:
        self.out -= serial >= self.first
        return serial >= self.first

    @inline
    def is_over(self) -> bool:
        return self.out == 0 or self.tickets.is_overdue(self.last)
