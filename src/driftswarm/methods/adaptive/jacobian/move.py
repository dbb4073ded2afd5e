"""One local search after another, as a move of `adaptive`."""

import functools
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from driftswarm.compiler.callbacks import call_python
from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Address, Row, Vector
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.jacobian.descent import ENDED, Descent
from driftswarm.methods.adaptive.jacobian.rounds import Rounds, Slots
from driftswarm.methods.adaptive.jacobian.starts import Starts
from driftswarm.methods.adaptive.move import NOT_OWN, Blackboard, Move

NEGLIGIBLE = 1e-8  # Another move's gain of this share of the best value needs no polishing.
TURNS = 3  # Searches from elsewhere, before one that was cut short goes on.
DISTRUST = 0.7  # Of the claim, whenever a search cannot improve on another move's best point.


class JacobianMove(Move):
    """Outcomes with many numbers pass through Python anyway, so its work is left to NumPy.

    The first search has every point that it asks for. Later ones have the subclass's `share`.
    """

    unexported = ("passed",)

    descent: Descent
    starts: Starts
    slots: Slots
    rounds: Rounds
    passed: Row  # These four carry the arguments of a call into Python.
    index: int = 0
    serial: int = 0
    merit: float = 0.0
    python_propose_at: Address = 0
    python_observe_at: Address = 0
    python_review_at: Address = 0
    share: float
    awaits_guess: bool  # The user's x0, or a warm start's best point.
    searches: int = 0  # How many have begun.
    polished: float = math.inf  # The best merit that one has reached, or begun from.
    resumes_at: int = 0  # After so many, the best one goes on where it was cut short.
    is_polishing: bool = False

    @classmethod
    def of(cls, task: Task, board: Blackboard, descent: Descent, **fields: Any) -> Self:
        slots = Slots.empty(tickets=board.tickets)
        move = cls.on(
            board,
            descent=descent,
            starts=Starts.empty(),
            slots=slots,
            rounds=Rounds.empty(descent=descent, slots=slots),
            passed=padded(task.box.dim),
            awaits_guess=task.x0 is not None,
            claim=1.0,
            **fields,
        )
        vars(descent)["task"] = task
        calls: list[Callable[[], float]] = [move.next_point, move.take_outcome, move.look_ahead]
        vars(move)["calls"] = calls
        move.python_propose_at, move.python_observe_at, move.python_review_at = map(id, calls)
        return move

    @kernel
    def propose(self, point: Row) -> int:
        slot = int(call_python(self.python_propose_at))
        copy(point, self.passed)
        return slot

    @kernel
    def observe(self, index: int, serial: int, point: Row, merit: float) -> float:
        return self.pass_to_python(index, serial, point, merit)

    @inline
    def pass_to_python(self, index: int, serial: int, point: Row, merit: float) -> float:
        copy(self.passed, point)
        self.index, self.serial, self.merit = index, serial, merit
        return call_python(self.python_observe_at)

    @kernel
    def review(self) -> None:
        if not self.is_open:
            call_python(self.python_review_at)

    def outputs(self) -> Vector | None:
        """Of the outcome that is being observed; None if it failed."""
        raise NotImplementedError

    def draw_starts(self, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def score(self, outputs: Vector) -> float:
        """The candidate with the lowest becomes the start."""
        return self.merit

    def conclude(self, leads: bool) -> None:
        """A search has ended. If it `leads`, it found the best point or began there."""

    def needs_polishing(self) -> bool:
        best = self.board.best_value
        return best + NEGLIGIBLE * abs(best) < self.polished

    def generator(self) -> np.random.Generator:
        return np.random.default_rng([self.board.tickets.issued, int(self.board.rng.words[0])])

    def has_point(self) -> bool:
        return self.slots.is_due() or self.rounds.may_probe_early()

    def next_point(self) -> float:
        if len(candidates := self.starts.points):
            slot, stand_ins = self.slots.send()
            self.passed[:] = self.descent.near(candidates[slot], stand_ins)
        else:
            slot = self.rounds.send(self.passed)
        self.is_open, self.is_waiting = self.has_point(), not self.slots.is_due()
        return float(slot)

    def take_outcome(self) -> float:
        slots, slot, outputs = self.slots, self.index, self.outputs()
        if slot != NOT_OWN and slots.awaits(slot, self.serial):
            if self.merit < self.board.best_value:
                self.polished = self.merit
            self.take(slot, outputs)
        elif self.searches == 0 == slots.missing and (self.serial < 0 or not self.awaits_guess):
            self.awaits_guess = False
            self.consider(outputs)
        return self.merit

    def consider(self, outputs: Vector | None) -> None:
        """As a start."""
        if outputs is not None and (score := self.score(outputs)) < self.descent.kept_merit:
            self.descent.keep(self.passed, outputs, score)

    def take(self, slot: int, outputs: Vector | None) -> None:
        self.is_open = False  # Until it has looked ahead.
        if len(self.starts.points):
            self.consider(outputs)
            self.slots.fill(slot)
            return
        self.rounds.take(slot, self.passed, outputs)
        if self.descent.phase == ENDED:
            self.weigh_search()

    def weigh_search(self) -> None:
        has_gained = self.polished + NEGLIGIBLE * abs(self.polished) < self.descent.rival
        if has_gained or self.searches == 1:
            self.claim = self.share
        elif self.is_polishing:
            self.claim *= DISTRUST
        self.has_failed = not has_gained
        if has_gained:
            self.resumes_at = self.searches + TURNS if self.descent.is_cut_short else 0
        if self.searches == self.resumes_at:
            self.polished = math.inf
        self.end_search()
        with np.errstate(all="ignore"):
            self.conclude(has_gained or self.is_polishing or self.searches == 1)

    def end_search(self) -> None:
        self.descent.phase, self.descent.kept_merit = ENDED, math.inf
        self.starts.close()
        self.slots.begin(0)
        self.is_open = False

    def look_ahead(self) -> float:
        """Begin a search if there is a start, or else ask for candidates."""
        descent, starts, best = self.descent, self.starts, self.board.best_value
        self.awaits_guess &= not self.board.tickets.is_overdue(0)
        self.replaces_bfgs |= self.searches == 0
        if self.slots.missing == 0 and descent.kept_merit < math.inf:
            rng = self.generator() if starts.is_blind else None
            starts.close()
            self.searches += 1
            self.rounds.run(functools.partial(descent.begin, best, rng))
            if descent.phase == ENDED:
                self.end_search()
        if self.slots.missing == 0 and not self.awaits_guess:
            self.is_polishing = best < math.inf and self.needs_polishing()
            with np.errstate(all="ignore"):
                if self.is_polishing:
                    self.polish()
                else:
                    self.draw_starts(self.generator())
            self.slots.begin(len(starts.points))
            if self.searches == 0 < self.board.tickets.issued and not is_feasible(best):
                self.claim = self.share  # All has failed so far, so others may look too.
        self.is_open = self.has_point()
        return 0.0

    def polish(self) -> None:
        self.polished = self.board.best_value
        self.starts.at_best(self.descent.axes, self.board.best)
