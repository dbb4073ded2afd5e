"""BFGS's runs, one after another, and where each begins."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.lazy import lazy
from driftswarm.compiler.struct import Row, Struct
from driftswarm.engine.merit import is_feasible
from driftswarm.methods.adaptive.automaton import NEGLIGIBLE, USUAL_DESCENT
from driftswarm.methods.adaptive.bfgs import MAX_PROBE
from driftswarm.methods.adaptive.coordinates import Coordinates
from driftswarm.methods.adaptive.move import Blackboard
from driftswarm.methods.adaptive.pipelined_bfgs import NO_SLOT, PipelinedBFGS
from driftswarm.methods.adaptive.ravine import LEAP, RETURN, Ravine
from driftswarm.methods.adaptive.tickets import Round

SAMPLES = 14  # A run that may begin anywhere does so at the best of so many scattered points.
POLISHING_PROBE, GUIDED_PROBE = 1e-4, 0.01  # At the best point; at x0, or beside the best.
NEIGHBOURS = 0.7  # With whole variables, the share of runs that begin beside the best point.
# A run is given up when it trails the best value by so many times what a step gains, but only
# after so many steps for each variable.
HOPELESS_PACES, GRACE = 15.0, 0.4
MOST_FOLLOWS = 3  # A step after which it follows teaches it nothing, so then it starts afresh.
DESCENT_RATE = 0.25
# Users leave a variable room for a size that they do not know. So in this share of the restarts,
# the same share of the points shrink towards 0, by up to so many decades.
SHRUNK, DECADES = 0.6, 3.0
# A wide range often stands for an unknown magnitude, which a variable's nearness to a wall or to
# the centre betrays. So a first probe is at most this share of that distance.
RELATIVE_PROBE = 0.3


class LocalRuns(Struct):
    board: Blackboard
    bfgs: PipelinedBFGS
    ravine: Ravine
    coordinates: Coordinates
    round: Round  # Of scattered points,
    start: Row  # the best of which is kept here.
    start_value: float = math.inf
    wanted: int = 0  # Scattered points still to be proposed.
    is_sampling: bool = False
    shrinks: bool = False
    leads: bool = True  # The run has held the best point.
    follows: int = 0  # Steps in a row after which it went to another move's point.
    # The share of its way down to the best value that a scattered start goes.
    descent: float = USUAL_DESCENT
    polished: float = math.inf  # The best value when a run last ended.

    @inline
    def is_open(self) -> bool:
        return self.wanted > 0 if self.is_sampling else self.bfgs.next_slot() != NO_SLOT

    @inline
    def is_waiting(self) -> bool:
        return self.wanted == 0 if self.is_sampling else self.bfgs.sent == self.bfgs.wanted

    @inline
    def send(self, point: Row) -> int:
        if not self.is_sampling:
            return self.bfgs.send(self.bfgs.next_slot(), point)
        self.round.send()
        self.wanted -= 1
        box, rng = self.board.box, self.board.rng
        box.scatter(point, rng)
        decades = DECADES * rng.uniform()
        for j in range(box.dim if self.shrinks and rng.uniform() < SHRUNK else 0):
            point[j] *= 0.1 ** (decades * rng.uniform())
        return 0

    @inline
    def receive(self, index: int, serial: int, point: Row, value: float) -> None:
        if not self.is_sampling:
            self.bfgs.receive(index, serial, value)
        elif self.round.receives(serial) and value <= self.start_value:
            self.start_value = value
            copy(self.start, point)

    @kernel
    def begin_at(self, point: Row, value: float, probe: float, is_relative: bool) -> None:
        box, lengths, self.is_sampling = self.board.box, self.bfgs.directions.lengths, False
        for j in range(box.dim):
            halves = 2.0 * (point[j] - box.low[j])
            own = RELATIVE_PROBE * abs(point[j] - (box.low[j] + np.rint(halves) / 2.0))
            lengths[j] = own if is_relative and 1e-9 * probe < own < probe else probe
        self.bfgs.restart(point, value)
        self.ravine.forget()

    @inline
    def sample(self, count: int) -> None:
        self.start_value, self.wanted, self.is_sampling = math.inf, count, True
        self.round.begin()

    @inline
    def can_learn(self) -> bool:
        if self.is_sampling:
            return self.wanted == 0 and self.round.is_over()
        return self.bfgs.can_learn()

    @kernel
    def learn(self) -> bool:
        """True if a run has ended. The next polishes a new best point, or looks elsewhere."""
        board, bfgs, rng = self.board, self.bfgs, self.board.rng
        if self.is_sampling:
            probe = MAX_PROBE * 0.1 ** rng.uniform()
            self.begin_at(self.start, self.start_value, probe, self.shrinks)
            return False
        bfgs.learn()
        lag, has_whole = bfgs.value - board.best_value, len(bfgs.curvatures) < board.box.dim
        self.leads = lag <= 0.0 or (self.leads and not has_whole)
        is_hopeless = lag > HOPELESS_PACES * bfgs.pace and bfgs.steps > board.box.dim * GRACE
        has_ended, has_leapt = bfgs.has_ended(), self.ravine.has_leapt
        if has_leapt or (not has_ended and (self.leads or not is_hopeless)):
            has_stepped = (self.leads or has_leapt) and not bfgs.on_line and bfgs.steps > 0
            if has_ended or (has_stepped and self.ravine.is_due(bfgs.steps, bfgs.value, bfgs.gain)):
                self.end_leg()
            elif has_stepped and not has_leapt:
                self.keep_up(lag)
            return False
        if board.best_value < self.start_value and is_feasible(self.start_value):
            descent = 0.0 if bfgs.is_blocked else 1.0 - lag / (self.start_value - board.best_value)
            self.descent += DESCENT_RATE * (descent - self.descent)
        self.leads, self.start_value = False, math.inf
        if board.best_value + NEGLIGIBLE * abs(board.best_value) < min(self.polished, bfgs.value):
            self.begin_at(board.best, board.best_value, POLISHING_PROBE, True)
        elif has_whole and rng.uniform() < NEIGHBOURS:
            self.coordinates.step_whole(board.best, self.start)
            self.begin_at(self.start, math.inf, GUIDED_PROBE, True)
        else:
            self.shrinks = rng.uniform() < SHRUNK
            self.sample(SAMPLES)
        self.polished = board.best_value
        return True

    @lazy
    def end_leg(self) -> None:
        bfgs, ravine, board = self.bfgs, self.ravine, self.board
        action = ravine.end_leg(bfgs.steps, bfgs.origin, bfgs.value)
        if action == LEAP:
            bfgs.leap(ravine.landing, math.inf, ravine.gain)
        elif action == RETURN:
            bfgs.leap(board.best, board.best_value, ravine.gain / ravine.leg)

    @inline
    def keep_up(self, lag: float) -> None:
        """Go to the best point, if that is further ahead than a step."""
        board = self.board
        self.follows = self.follows + 1 if lag > self.bfgs.gain else 0
        if self.follows > MOST_FOLLOWS:
            self.follows = 0
            self.begin_at(board.best, board.best_value, POLISHING_PROBE, True)
        elif self.follows > 0:
            self.bfgs.follow(board.best, board.best_value)
