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
    SHADE_MOVE,
    PursuitAutomaton,
)
from driftswarm.methods.adaptive.bfgs import MAX_PROBE
from driftswarm.methods.adaptive.coordinates import Coordinates
from driftswarm.methods.adaptive.move import (
    NOT_OWN,
    Blackboard,
    Move,
    let_review,
    proposal_of,
    show,
)
from driftswarm.methods.adaptive.pipelined_bfgs import NO_SLOT, PipelinedBFGS
from driftswarm.methods.adaptive.pipelined_cma_es import PipelinedCMAES
from driftswarm.methods.adaptive.quadratic_model import QuadraticModel
from driftswarm.methods.adaptive.sampling import Sampling
from driftswarm.methods.adaptive.shade import SHADE
from driftswarm.methods.adaptive.tickets import Round, Tickets, index_of, move_of, serial_of
from driftswarm.parts.algebra import rounding

OPENING_SAMPLE, JACOBIAN_MOVE = len(MOVES), len(MOVES) + 1  # In a ticket, in place of an action.

FIRST_SAMPLES, SAMPLES = 24, 8  # Before any move, and before a BFGS run that starts anywhere.
MAX_POPULATION = 512
CMA_WIDTH = 0.13
INSET = 0.1  # New CMA-ES runs keep this far from the walls.
POLISHING_PROBE, GUIDED_PROBE = 1e-4, 0.01  # At the best point; at x0, or beside the best.
NEIGHBOURS = 0.7  # With whole variables, the share of BFGS runs that start beside the best point.
# A run is given up when it trails the best value by this many times its spread or its pace.
HOPELESS_SPREADS, HOPELESS_PACES = 30.0, 5.0
OVERTAKEN = 0.01  # A CMA-ES run ends when its spread has shrunk to this since it last led.
# A gain earns nothing below this share of the best value, or of CMA-ES's lag behind it. On a
# plateau, such gains are a simulation's noise.
NEGLIGIBLE = 1e-6
WAITS_IN_A_ROUND = 8  # A round holds a few steps of BFGS, each of which waits twice for outcomes.
OVERLAPPING = 0.75  # Batches of delay. A caller who waits for each batch has half of one.
PATIENCE, LONGEST = 1000, 100_000  # Evaluations for each variable.


@inline
def action_of(move: int) -> int:
    return BFGS_MOVE if move == JACOBIAN_MOVE else move


class AdaptiveState(TicketState):
    """The outcomes that come between two proposals are weighed together, as a batch's are."""

    automaton: PursuitAutomaton
    tickets: Tickets
    cma: PipelinedCMAES
    model: QuadraticModel
    bfgs: PipelinedBFGS
    shade: SHADE
    shade_round: Round
    coordinates: Coordinates
    sampling: Sampling
    sampling_round: Round
    board: Blackboard
    jacobian: Move
    mixed: Move
    spot: Row  # Where a run is about to begin.
    least_population: int  # Of CMA-ES.
    is_guided: bool  # The user gave `x0` or a warm start, whose best point is the first `spot`.
    warm_width: float  # Of a warm start's best points; 0 if there is none.
    fills_batches: bool  # Even with points that would be better chosen after others' outcomes.
    awaits_constraints: bool
    has_launched: bool = False
    has_news: bool = True
    reviewed_value: float = math.inf  # The best value before the latest outcomes,
    best_move: int = UNASKED  # and the move that has lowered it most since.
    polished: float = math.inf  # The best value when a BFGS run last ended.
    population: int = 0
    cma_leads: bool = False  # It found a new best in this generation.
    leading_spread: float = 0.0  # Its spread when it last did so.
    milestone: float = math.inf  # The best value at the last real progress,
    milestone_at: int = 0  # and the evaluations made by then.

    @kernel
    def propose(self, point: Row) -> int:
        if self.has_news:
            self.review()
        automaton, bfgs, shade, sampling = self.automaton, self.bfgs, self.shade, self.sampling
        if self.has_claim(self.jacobian):
            return self.propose_from(self.jacobian, JACOBIAN_MOVE, point)
        if self.has_claim(self.mixed):
            return self.propose_from(self.mixed, MIXED_MOVE, point)
        if not self.has_launched:
            self.has_more = self.tickets.issued > 0 or self.fills_batches
            self.box.scatter(point, self.rng)
            return self.tickets.issue(OPENING_SAMPLE, 0)
        slot = sampling.wanted - 1 if sampling.is_active else bfgs.next_slot()
        automaton.is_open[CMA_MOVE] = self.cma.has_room()
        automaton.is_open[BFGS_MOVE] = (
            self.jacobian.is_open if self.jacobian.replaces_bfgs else slot != NO_SLOT
        )
        automaton.is_open[MIXED_MOVE] = self.mixed.is_open
        automaton.is_open[SHADE_MOVE] = shade.count < shade.size
        move, index = COORDINATE_MOVE if self.coordinates.kept > 1 else automaton.choose(), 0
        if move == MIXED_MOVE:
            return self.propose_from(self.mixed, MIXED_MOVE, point)
        if move == BFGS_MOVE and self.jacobian.replaces_bfgs:
            return self.propose_from(self.jacobian, JACOBIAN_MOVE, point)
        automaton.count(move)
        if move == CMA_MOVE:
            index = self.cma.send(point)
        elif move == BFGS_MOVE and sampling.is_active:
            self.sampling_round.send()
            sampling.wanted -= 1
            self.box.scatter(point, self.rng)
        elif move == BFGS_MOVE:
            index = bfgs.send(slot, point)
        elif move == SHADE_MOVE:
            self.shade_round.send()
            index = shade.propose(point)
        else:
            index = self.coordinates.propose(self.board.best, point)
        return self.tickets.issue(move, index)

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
        if not self.has_launched:  # The runner-up is where CMA-ES will begin.
            is_best = value < self.board.best_value
            self.sampling.accept(
                self.board.best if is_best else point, max(value, self.board.best_value)
            )
        elif move == CMA_MOVE:
            self.cma.receive(index, serial, rank)
            if self.tickets.delay > OVERLAPPING * self.batch_size and is_feasible(value):
                self.model.add(point, value)
        elif move == BFGS_MOVE and not self.sampling.is_active:
            self.bfgs.receive(index, serial, value)
        elif move == BFGS_MOVE and self.sampling_round.receives(serial):
            self.sampling.accept(point, value)
        elif move == SHADE_MOVE and self.shade_round.receives(serial):
            self.shade.accept(index, point, value)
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
            if squared_distance(self.board.best, self.spot) > 0.0:  # The user knows something.
                self.restart_bfgs(self.board.best, GUIDED_PROBE)
        elif move != OPENING_SAMPLE and self.reviewed_value < math.inf:
            self.automaton.gains[move] += self.reviewed_value - self.board.best_value
            self.cma_leads |= move == CMA_MOVE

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
        return self.warm_width > 0.0 or (
            self.board.best_value < math.inf and (is_enough or self.is_guided)
        )

    @inline
    def launch(self) -> None:
        """From one point, CMA-ES and BFGS would often find the same minimum."""
        self.has_launched, self.population = True, self.least_population
        stays = self.is_guided or not is_feasible(self.sampling.value)
        width, probe = CMA_WIDTH, GUIDED_PROBE if self.is_guided else MAX_PROBE
        if self.warm_width > 0.0:
            width, probe = min(self.warm_width, width), min(self.warm_width, probe)
        self.cma.start_at(self.board.best if stays else self.sampling.best, width)
        # A guess may lie in the right valley, yet be worse than a plateau.
        self.restart_bfgs(self.spot if self.is_guided else self.board.best, probe)

    @inline
    def restart_bfgs(self, point: Row, probe: float) -> None:
        self.sampling.is_active = False
        self.bfgs.restart(point, probe)

    @inline
    def sample_for_bfgs(self, count: int) -> None:
        self.sampling.begin(count)
        self.sampling_round.begin()

    @inline
    def tend(self) -> None:
        cma, bfgs, sampling = self.cma, self.bfgs, self.sampling
        # A generation outnumbers its points that are still out, or it would overshoot.
        least = max(self.population - self.batch_size // 2, 5, 2 * (cma.count - cma.answered))
        if (cma.answered >= least or not cma.has_room()) and cma.set_late_aside(least):
            self.tend_cma()
        if sampling.is_active:
            if sampling.wanted == 0 and self.sampling_round.is_over():
                self.restart_bfgs(sampling.best, MAX_PROBE * 0.1 ** self.rng.uniform())
        elif bfgs.can_learn():
            self.tend_bfgs()
        if self.shade.count == self.shade.size and self.shade_round.is_over():
            self.tend_shade()
        waiting = WAITS_IN_A_ROUND * max(self.tickets.delay - self.batch_size, 0.0)
        if self.automaton.used >= self.automaton.round_length + waiting:
            lag = cma.level - self.board.best_value if is_feasible(cma.level) else 0.0
            self.automaton.end_round(NEGLIGIBLE * max(lag, abs(self.board.best_value)))
            if len(bfgs.axes) == 0:  # Else a settled run would only repeat itself.
                self.sample_for_bfgs(2)

    @kernel
    def tend_cma(self) -> None:
        """A spent run gives way to one with twice the population, elsewhere."""
        cma = self.cma
        patience = 20 + 30 * self.box.dim / cma.count
        cma.learn()
        self.model.guide()
        cma.take_late_back()
        if self.cma_leads and cma.spread < math.inf:
            self.leading_spread = cma.spread
        self.cma_leads = False
        is_settled = cma.generation > 10
        if (
            cma.has_collapsed()
            or cma.stale > patience
            or cma.spread < OVERTAKEN * self.leading_spread
            or (is_settled and HOPELESS_SPREADS * cma.spread < cma.best - self.board.best_value)
        ):
            if is_settled:
                size = max(2 * self.population, 3 * self.least_population)
                self.population = size if size <= MAX_POPULATION else self.least_population
            self.leading_spread = 0.0
            for j in range(self.box.dim):
                self.spot[j] = self.box.low[j] + INSET + (1 - 2 * INSET) * self.rng.uniform()
            # If all that it tried failed, the one place known to work is the better bet.
            is_lost = cma.best == math.inf and self.board.best_value < math.inf
            cma.start_at(self.board.best if is_lost else self.spot, CMA_WIDTH)
            self.model.forget()

    @kernel
    def tend_bfgs(self) -> None:
        """The next run polishes a new best point, tries other whole numbers, or roams."""
        bfgs = self.bfgs
        bfgs.learn()
        if bfgs.has_ended() or HOPELESS_PACES * bfgs.pace < bfgs.value - self.board.best_value:
            self.automaton.penalize(BFGS_MOVE)
            if self.board.best_value + NEGLIGIBLE * abs(self.board.best_value) < self.polished:
                bfgs.restart(self.board.best, POLISHING_PROBE)
            elif len(bfgs.axes) < self.box.dim and self.rng.uniform() < NEIGHBOURS:
                self.coordinates.step_whole(self.board.best, self.spot)
                bfgs.restart(self.spot, GUIDED_PROBE)
            else:
                self.sample_for_bfgs(SAMPLES)
            self.polished = self.board.best_value

    @kernel
    def tend_shade(self) -> None:
        """A population that has drawn together gives way to a larger one."""
        shade = self.shade
        shade.learn()
        self.shade_round.begin()
        least = shade.values[shade.order[0]]
        spread = shade.values[shade.order[shade.size // 2]] - least
        lag = least - self.board.best_value if is_feasible(least) else 0.0
        if least == math.inf or spread <= max(rounding(least), lag / HOPELESS_SPREADS):
            shade.restart(3 * shade.size // 2)

    def action_probabilities(self) -> dict[str, float]:
        names = dict(enumerate(MOVES)) | {MIXED_MOVE: self.mixed.name * self.mixed.is_active}
        if self.jacobian.replaces_bfgs:
            names[BFGS_MOVE] = self.jacobian.name
        shares = {name: self.automaton.probabilities[move] for move, name in names.items() if name}
        return {name: float(share / sum(shares.values())) for name, share in shares.items()}
