"""A move that only some runs need, and which is compiled when one first does."""

from typing import Any, ClassVar, Self

from driftswarm.compiler.callbacks import call_python
from driftswarm.compiler.jit import address_of, call, call_for_int, inline, perform, rarely
from driftswarm.compiler.struct import Address, Row, Struct, numba_type
from driftswarm.engine.box import Box
from driftswarm.engine.method import Measurement
from driftswarm.engine.random import Random
from driftswarm.methods.adaptive.tickets import Tickets

NOT_OWN = -1  # In place of an index, with the outcome of a point that the move did not propose.


class Blackboard(Struct):
    """What all moves may read."""

    box: Box
    rng: Random
    tickets: Tickets  # While a move proposes, `issued` is the serial that its point will have.
    measurement: Measurement
    best: Row
    best_value: float  # A merit. While a move observes, these two are still from before.


class Move(Struct):
    """A subclass has `propose`, `observe` and `review` as kernels, and steers by the flags."""

    name: ClassVar[str] = ""

    board: Blackboard
    link_at: Address = 0
    propose_at: Address = 0
    observe_at: Address = 0
    review_at: Address = 0
    is_active: bool = False  # Otherwise it is neither called nor compiled.
    is_open: bool = False  # It has a point to offer now.
    claim: float = 0.0  # The chance that it then gets the next point, without the automaton's draw.
    is_waiting: bool = False  # The batch had better end with its point, as it needs the outcomes.
    has_failed: bool = False  # A search of its own has ended. The automaton penalises it once.
    replaces_bfgs: bool = False
    is_conclusive: bool = False  # It has converged, and so has a run without a budget.

    @classmethod
    def on(cls, board: Blackboard, **fields: Any) -> Self:
        move = cls(board=board, **fields)
        vars(move)["kept_alive"] = link = move.link
        move.link_at = id(link)
        if move.is_active:  # Now, before any clock runs.
            link()
        return move

    def link(self) -> float:
        kind = type(self)
        own, row, index, value = map(numba_type, (kind, Row, int, float))
        self.observe_at = address_of(kind.observe, own, index, index, row, value)
        self.review_at = address_of(kind.review, own)
        self.propose_at = address_of(kind.propose, own, row)
        return 0.0

    def propose(self, point: Row) -> int:
        """Fill in a point, and return an index below 2**18 by which to know its outcome."""
        raise NotImplementedError

    def observe(self, index: int, serial: int, point: Row, merit: float) -> float:
        """Take any outcome, and return the number by which CMA-ES is to rank it: its merit."""
        raise NotImplementedError

    def review(self) -> None:
        """Called before the first proposal, and before each that follows an outcome."""
        raise NotImplementedError


@inline
def _linked(move: Move) -> Move:
    if rarely(move.propose_at == 0):
        call_python(move.link_at)
    return move


@inline
def proposal_of(move: Move, point: Row) -> int:
    return call_for_int(_linked(move).propose_at, move, point)


@inline
def show(move: Move, index: int, serial: int, point: Row, merit: float) -> float:
    return call(_linked(move).observe_at, move, index, serial, point, merit)


@inline
def let_review(move: Move) -> None:
    perform(_linked(move).review_at, move)
