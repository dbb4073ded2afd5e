"""`adaptive` at work: choose each point's move, hand outcomes back, and restart spent moves."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, squared_distance
from driftswarm.compiler.struct import Row
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import UNASKED, TicketState
from driftswarm.methods.adaptive.automaton import (
    BFGS_MOVE,
    CMA_MOVE,
    COORDINATE_MOVE,
    MIXED_MOVE,
    MOVES,
    NEGLIGIBLE,
    PursuitAutomaton,
)
from driftswarm.methods.adaptive.bfgs import MAX_PROBE
from driftswarm.methods.adaptive.bisection import Bisection
from driftswarm.methods.adaptive.cma_runs import FIRST_WIDTH, WIDTH, CMARuns
from driftswarm.methods.adaptive.coordinates import Coordinates
from driftswarm.methods.adaptive.line_search import MOST_AT_ONCE
from driftswarm.methods.adaptive.local_runs import GUIDED_PROBE, LocalRuns
from driftswarm.methods.adaptive.move import (
    NOT_OWN,
    Blackboard,
    Move,
    let_review,
    proposal_of,
    show,
)
from driftswarm.methods.adaptive.tickets import Tickets, index_of, move_of, serial_of
from driftswarm.parts.algebra import rounding

# In a ticket, in place of an action.
SAMPLE, JACOBIAN_MOVE, BISECTION = range(len(MOVES), len(MOVES) + 3)

OFF_CENTRE = 0.004  # Of the first point, since the very centre is often singular.
FIRST_SAMPLES = 24  # Scattered before any move, if that point fails.
LEADING = 0.5  # From this probability on, a batch ends when BFGS needs its outcomes.
LAVISH = 3.0  # With so many of its steps' points in flight, BFGS can afford central differences.
WAITS_IN_A_ROUND = 8  # A round holds a few steps of BFGS, each of which waits twice for outcomes.
OVERLAPPING = 0.75  # Batches of delay. A caller who waits for each batch has half of one.
MOST_STALE = 200  # Points in a row that were tried before. Then every other one is scattered.
PATIENCE, LONGEST = 1000, 100_000  # Evaluations for each variable.


@inline
def action_of(move: int) -> int:
    return BFGS_MOVE if move == JACOBIAN_MOVE else COORDINATE_MOVE if move == BISECTION else move


class AdaptiveState(TicketState):
    """The outcomes that come between two proposals are weighed together, as a batch's are."""

    automaton: PursuitAutomaton
    tickets: Tickets
    board: Blackboard
    cma_runs: CMARuns
    local_runs: LocalRuns
    coordinates: Coordinates
    bisection: Bisection
    jacobian: Move
    mixed: Move
    guess: Row  # `x0`, or a warm start's best point,
    is_guided: bool  # if there is one.
    warm_width: float  # Of a warm start's best points; 0 if there is none.
    fills_batches: bool  # Even with points that would be better chosen after others' outcomes.
    awaits_constraints: bool
    guess_value: float = math.inf
    stale: int = 0
    has_launched: bool = False
    has_news: bool = True
    has_failures: bool = False  # Before the launch.
    reviewed_value: float = math.inf  # The best value before the latest outcomes,
    best_move: int = UNASKED  # and the move that has lowered it most since.
    milestone: float = math.inf  # The best value at the last real progress,
    milestone_at: int = 0  # and the evaluations made by then.

    @kernel
    def propose(self, point: Row) -> int:
        if self.has_news:
            self.review()
        if self.has_claim(self.jacobian):
            return self.propose_from(self.jacobian, JACOBIAN_MOVE, point)
        if self.has_claim(self.mixed):
            return self.propose_from(self.mixed, MIXED_MOVE, point)
        if not self.has_launched or (self.stale > MOST_STALE and self.rng.uniform() < 0.5):
            self.scatter(point)
            return self.tickets.issue(SAMPLE, 0)
        automaton, is_replaced = self.automaton, self.jacobian.replaces_bfgs
        automaton.is_open[CMA_MOVE] = self.cma_runs.cma.has_room()
        automaton.is_open[BFGS_MOVE] = (
            self.jacobian.is_open if is_replaced else self.local_runs.is_open()
        )
        automaton.is_open[MIXED_MOVE] = self.mixed.is_open
        move = COORDINATE_MOVE if self.coordinates.kept > 1 else automaton.choose()
        if move == MIXED_MOVE:
            return self.propose_from(self.mixed, MIXED_MOVE, point)
        if move == BFGS_MOVE and is_replaced:
            return self.propose_from(self.jacobian, JACOBIAN_MOVE, point)
        automaton.count(move)
        if move == CMA_MOVE:
            index = self.cma_runs.cma.send(point)
        elif move == BFGS_MOVE:
            index = self.local_runs.send(point)
        elif self.coordinates.kept < 2 and self.rng.uniform() * self.box.dim < len(
            self.bisection.axes
        ):
            move, index = BISECTION, self.bisection.propose(point)
        else:
            index = self.coordinates.propose(self.board.best, point)
        if automaton.probabilities[BFGS_MOVE] > LEADING and not (self.fills_batches or is_replaced):
            self.has_more = not self.local_runs.is_waiting()
        return self.tickets.issue(move, index)

    @inline
    def scatter(self, point: Row) -> None:
        """The first point is near the centre, and any others are scattered."""
        is_first = self.tickets.issued == 0
        self.has_more = self.fills_batches or not is_first
        self.box.scatter(point, self.rng)
        for j in range(self.box.dim if is_first else 0):
            point[j] += (1.0 - OFF_CENTRE) * (self.box.low[j] + 0.5 - point[j])

    @inline
    def overlaps(self) -> bool:
        return self.tickets.delay > OVERLAPPING * self.batch_size

    @inline
    def has_claim(self, move: Move) -> bool:
        return move.is_open and (move.claim >= 1.0 or self.rng.uniform() < move.claim)

    @inline
    def propose_from(self, move: Move, number: int, point: Row) -> int:
        self.automaton.count(action_of(number))
        index = proposal_of(move, point)
        self.has_more = self.fills_batches or not move.is_waiting
        return self.tickets.issue(number, index)

    @kernel
    def accept(self, ticket: int, point: Row, value: float) -> None:
        move, index, serial = move_of(ticket), index_of(ticket), serial_of(ticket)
        if not self.has_news:
            self.has_news, self.coordinates.kept = True, 0
        self.stale = 0 if self.measurement.is_fresh else self.stale + 1
        if ticket == UNASKED:
            move = UNASKED
        else:
            self.tickets.redeem(serial)
        if self.awaits_constraints and len(self.measurement.constraints) > 0:
            self.awaits_constraints, self.jacobian.is_active = False, True
        rank = value
        if self.jacobian.is_active:
            rank = show(
                self.jacobian, index if move == JACOBIAN_MOVE else NOT_OWN, serial, point, value
            )
        if self.mixed.is_active:
            show(self.mixed, index if move == MIXED_MOVE else NOT_OWN, serial, point, value)
        if not self.has_launched:
            self.has_failures |= not is_feasible(value)
            if squared_distance(point, self.guess) == 0.0:
                self.guess_value = value
        elif move == CMA_MOVE:
            self.cma_runs.cma.receive(index, serial, rank)
            if self.overlaps():
                self.cma_runs.model.add(point, value)
        elif move == BFGS_MOVE:
            self.local_runs.receive(index, serial, point, value)
        elif move == BISECTION:
            self.bisection.accept(index, point, value)
            if value < self.reviewed_value:
                self.coordinates.keep(self.bisection.axes[index], point)
        elif move == COORDINATE_MOVE and value < self.reviewed_value:
            self.coordinates.keep(index, point)
        if value < self.board.best_value:
            self.board.best_value, self.best_move = value, action_of(move)
            copy(self.board.best, point)
        self.converged |= self.jacobian.is_conclusive

    @inline
    def review(self) -> None:
        """Credit the move that did best. Each move that has its outcomes then learns from them."""
        self.has_news = False
        if self.has_launched and self.board.best_value < self.reviewed_value:
            self.credit(self.best_move)
        self.reviewed_value = self.board.best_value
        self.check_progress()
        if not self.has_launched and self.has_sampled_enough():
            self.launch()
        if self.has_launched:
            self.tend()
        self.tend_move(self.jacobian, BFGS_MOVE)
        self.tend_move(self.mixed, MIXED_MOVE)

    @inline
    def tend_move(self, move: Move, action: int) -> None:
        if move.is_active:
            let_review(move)
            if move.has_failed:
                move.has_failed = False
                self.automaton.penalize(action)

    @inline
    def credit(self, move: int) -> None:
        if move == UNASKED:
            if squared_distance(self.board.best, self.guess) > 0.0:  # The user knows something.
                self.local_runs.begin_at(self.board.best, self.board.best_value, GUIDED_PROBE, True)
        elif move != SAMPLE and self.reviewed_value < math.inf:
            self.automaton.gains[move] += self.reviewed_value - self.board.best_value
            self.cma_runs.leads |= move == CMA_MOVE

    @inline
    def check_progress(self) -> None:
        """Stop after a long wait for a gain that is more than rounding."""
        if self.board.best_value + 1000 * rounding(self.board.best_value) < self.milestone:
            self.milestone, self.milestone_at = self.board.best_value, self.evaluations
        patience = max(PATIENCE * (self.box.dim + 2), self.milestone_at // 2)
        self.converged = self.jacobian.is_conclusive or self.evaluations >= min(
            self.milestone_at + patience, LONGEST * self.box.dim
        )

    @inline
    def has_sampled_enough(self) -> bool:
        is_enough = self.tickets.issued >= FIRST_SAMPLES and 2 * self.evaluations >= FIRST_SAMPLES
        is_enough |= self.is_guided or (
            is_feasible(self.board.best_value) and not self.has_failures
        )
        return self.warm_width > 0.0 or (self.board.best_value < math.inf and is_enough)

    @inline
    def launch(self) -> None:
        self.has_launched, board = True, self.board
        width, probe = (WIDTH, GUIDED_PROBE) if self.is_guided else (FIRST_WIDTH, MAX_PROBE)
        if self.warm_width > 0.0:
            width, probe = min(self.warm_width, width), min(self.warm_width, probe)
        self.cma_runs.begin_at(board.best, width)
        if self.is_guided:  # A guess may lie in the right valley, yet be worse than a plateau.
            self.local_runs.begin_at(self.guess, self.guess_value, probe, True)
        else:
            self.local_runs.begin_at(board.best, board.best_value, probe, False)

    @inline
    def tend(self) -> None:
        local, cma, best = self.local_runs, self.cma_runs.cma, self.board.best_value
        if self.cma_runs.can_learn():
            self.cma_runs.learn()
        if local.can_learn():
            is_parallel = self.overlaps() or (self.fills_batches and self.batch_size > 2)
            local.bfgs.is_lavish = self.tickets.delay > LAVISH * (self.box.dim + 2)
            local.bfgs.at_once = MOST_AT_ONCE if is_parallel else 1
            if local.learn():
                self.automaton.penalize(BFGS_MOVE)
        waiting = WAITS_IN_A_ROUND * max(self.tickets.delay - self.batch_size, 0.0)
        if self.automaton.used >= self.automaton.round_length + waiting:
            lag = cma.level - best if is_feasible(cma.level) else 0.0
            self.automaton.end_round(NEGLIGIBLE * max(lag, abs(best)), local.descent)
            if len(self.bisection.axes) == 0:  # With no real variable, it only scatters points.
                local.sample(2)

    def action_probabilities(self) -> dict[str, float]:
        names = dict(enumerate(MOVES)) | {MIXED_MOVE: self.mixed.name * self.mixed.is_active}
        if self.jacobian.replaces_bfgs:
            names[BFGS_MOVE] = self.jacobian.name
        shares = {name: self.automaton.probabilities[move] for move, name in names.items() if name}
        return {name: float(share / sum(shares.values())) for name, share in shares.items()}
