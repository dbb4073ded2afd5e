"""What a search needs in order to run inside another."""

import math
from typing import Any, Self

from driftswarm.compiler.jit import address_of, call_for_int, inline, perform
from driftswarm.compiler.struct import Address, Row, Struct, numba_type
from driftswarm.engine.method import TicketState

UNKNOWN = 2**62


class Budget(Struct):
    """What is known of the run's end. Only a noisy search goes by it."""

    unexported = ("evaluations", "target")

    evaluations: int = UNKNOWN
    target: float = -math.inf  # A merit.
    spent: int = 0  # With the points that are out.

    @inline
    def left(self) -> int:
        return self.evaluations - self.spent


def _linked(state: TicketState) -> dict[str, Any]:
    kind = type(state)
    own, row, ticket, merit = map(numba_type, (kind, Row, int, float))
    propose_at = address_of(kind.propose, own, row)
    accept_at = address_of(kind.accept, own, ticket, row, merit)
    return {"state": state, "propose_at": propose_at, "accept_at": accept_at}


class Delegate(Struct):
    """The inner search is reached through pointers, so it is compiled once, and on its own."""

    state: TicketState  # It shares the outer one's `measurement` and `repair`.
    propose_at: Address
    accept_at: Address

    @classmethod
    def to(cls, state: TicketState) -> Self:
        return cls(**_linked(state))

    def switch_to(self, state: TicketState) -> None:
        """A kernel that is waiting for this to return must not use the delegate again."""
        self.rebind(**_linked(state))

    @inline
    def propose(self, outer: TicketState, point: Row) -> int:
        self.state.has_more = True
        ticket = call_for_int(self.propose_at, self.state, point)
        outer.has_more = self.state.has_more
        return ticket

    @inline
    def accept(self, ticket: int, point: Row, merit: float) -> None:
        self.state.evaluations += 1
        perform(self.accept_at, self.state, ticket, point, merit)
