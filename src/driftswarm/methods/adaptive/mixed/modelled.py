"""The mixed move with a surrogate, which opens the run and then gives way to cheaper moves."""

import math
from typing import Any

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.mixed.elites import NONE
from driftswarm.methods.adaptive.mixed.mutation import NO_AXIS
from driftswarm.methods.adaptive.mixed.opening import Opening
from driftswarm.methods.adaptive.mixed.polish import Polish
from driftswarm.methods.adaptive.mixed.steps import MixedSteps
from driftswarm.methods.adaptive.mixed.surrogate import ANSWERED, Surrogate
from driftswarm.methods.adaptive.move import Blackboard

# The model has every point up to the first of these. Its share then falls with the square of the
# count, so that it gets 175 points in all, and it is dropped at the second.
ALL_MODELLED, LAST_MODELLED = 100, 400
MOST_OUT = 64  # With more points out, the model would hold little but its own guesses.
# A batch grows by a point after so many, which costs no measurable regret.
TRIALS_FOR_EACH_MORE = 16
STEP, MODELLED, RECALLED = range(3)  # A point's index,
POLISHING = 3  # or this and the index that BFGS gave it.


class ModelledSteps(MixedSteps):
    opening: Opening
    surrogate: Surrogate
    of_option: Surrogate  # Which variables matter may depend on the option, so it learns afresh.
    polish: Polish
    snapped: Row
    batched: int = 0  # The model's points since the last outcomes.

    @classmethod
    def fields(cls, task: Task, board: Blackboard) -> dict[str, Any]:
        fields = super().fields(task, board)
        mutation = fields["mutation"]
        return fields | {
            "opening": Opening.of(task, mutation),
            "surrogate": Surrogate.of(mutation),
            "of_option": Surrogate.of(mutation),
            "polish": Polish.of(task, board),
            "snapped": padded(task.box.dim),
        }

    @inline
    def age(self) -> int:
        """The points so far, without a warm start's rows and the polishing ones."""
        return self.board.tickets.issued + 1 - self.opening.recalled - self.polish.sent

    @inline
    def share(self) -> float:
        """Of all points, that the model is to have now."""
        age = self.age()
        return min((ALL_MODELLED / (age + 1)) ** 2, 1.0) if age < LAST_MODELLED else 0.0

    @kernel
    def propose(self, point: Row) -> int:
        tickets, opening, share = self.board.tickets, self.opening, self.share()
        self.is_waiting = False
        if share > 0.0 and opening.has_points():
            is_recalled = opening.propose(point)
            self.surrogate.add(point, math.inf, tickets.issued, 0.0)
            self.is_waiting = not opening.has_points()
            return RECALLED if is_recalled else MODELLED
        polish, bfgs = self.polish, self.polish.bfgs
        if polish.takes_turn():
            index, polish.sent = bfgs.send(bfgs.next_slot(), point), polish.sent + 1
            self.is_waiting = bfgs.sent == bfgs.wanted
            return POLISHING + index
        is_crowded = tickets.issued - tickets.latest > MOST_OUT
        if share > 0.0 and not is_crowded and self.board.rng.uniform() * self.claim < share:
            self.model(point, tickets.issued)
            self.batched += 1
            self.is_waiting = self.batched > self.age() // TRIALS_FOR_EACH_MORE
            return MODELLED
        if self.board.best_value < math.inf and not is_crowded:
            self.step(point)
        else:
            self.mutation.scatter(point)
        return STEP

    @kernel
    def model(self, point: Row, serial: int) -> None:
        surrogate, elites = self.surrogate, self.elites
        slot = elites.most_owed()
        if slot == NONE:
            is_new = surrogate.search(point, NO_AXIS, 0.0)
        else:
            self.of_option.take_from(surrogate, elites.axes[slot], elites.places[slot])
            is_new = self.of_option.search(point, elites.axes[slot], elites.places[slot])
        elites.pay(point)
        if is_new:
            surrogate.expect(point, serial)

    @kernel
    def observe(self, index: int, serial: int, point: Row, merit: float) -> float:
        self.elites.observe(point, merit)
        is_fresh, polish = self.board.measurement.is_fresh, self.polish
        if index >= POLISHING:
            polish.bfgs.receive(index - POLISHING, serial, merit)
        elif index == MODELLED:
            polish.stalled = 0 if merit < self.board.best_value else polish.stalled + 1
        if self.age() < LAST_MODELLED:
            self.opening.observe(point, index == RECALLED, is_fresh)
            copy(self.snapped, point)
            self.mutation.snap(self.snapped)
            is_expected = index in (MODELLED, RECALLED)
            if is_expected or is_fresh or merit < math.inf:  # Else its twin is still out.
                self.surrogate.observe(serial if is_expected else ANSWERED, self.snapped, merit)
        return merit

    @kernel
    def review(self) -> None:
        self.is_open = self.board.best_value < math.inf or self.share() > 0.0
        self.claim, self.batched = min(self.least_claim + self.share(), 1.0), 0
        self.has_failed = self.polish.learn()
        if self.share() > 0.0:
            self.polish.begin_if_due(self.age())
        if self.polish.is_running:  # A long run is more often a crawl than a sprint.
            self.claim = max(self.claim, LAST_MODELLED / (LAST_MODELLED + self.polish.sent))
