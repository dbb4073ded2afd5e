"""Which trial comes next: a side of the dither, or a visit to another option or hill."""

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.alternatives import NONE
from driftswarm.methods.tracker.online.choices import Choices
from driftswarm.methods.tracker.online.controller import Controller
from driftswarm.methods.tracker.online.explorer import CLIMB, Explorer
from driftswarm.methods.tracker.online.steering import Steering

# The kinds of trial. The explorer's come first, and then one for each option from OPTION on.
DITHER, TRANSIT, OPTION = range(CLIMB + 1, CLIMB + 4)


class Planner(Struct):
    rng: Random
    steering: Steering
    controller: Controller
    choices: Choices
    explorer: Explorer
    may_explore: bool
    target: Vector
    kind: int = DITHER  # Of the trial at `target`.
    side: int = 0  # Of the centre, for a dither.
    held: int = 0  # Trials so far on that side.
    is_reached: bool = True
    is_away: bool = False
    rest: int = 0  # Believed readings since the last visit.

    @inline
    def advance(self, tick: int) -> int:
        """Move the actuator one step towards the target, and return the kind of that trial."""
        if self.kind == DITHER or self.is_reached or self.held > c.LONGEST_WALK:
            self.plan(tick)
        self.held += 1
        self.is_reached = self.steering.actuator.approach(self.target)
        self.is_away = self.kind != DITHER or (self.is_away and not self.is_reached)
        return TRANSIT if self.is_away and not self.is_reached else self.kind

    @kernel
    def plan(self, tick: int) -> None:
        """Choose the kind of the next trial, and its target."""
        steering, share = self.steering, self.steering.model.lag.share()
        is_settled = self.held >= int(1.5 + share / (1.0 - share))
        is_done = is_settled and (self.is_reached or self.held >= c.LONGEST_HOLD)
        is_mirrored = self.side > 0 and not steering.hazards.starts_in_breach()
        if self.kind == DITHER and is_mirrored and is_done:
            self.side, self.held = -1, 0
        elif self.kind != DITHER or self.side == 0 or (is_done and not self.is_away):
            steering.may_widen, self.side, self.held = self.is_reached, 1, 0
            self.kind = self.plan_visit(tick)
            steering.dither.draw(self.rng)
        if self.kind == DITHER:
            steering.trial(self.side, self.target)

    @kernel
    def plan_visit(self, tick: int) -> int:
        controller, choices, explorer = self.controller, self.choices, self.explorer
        level, noise, is_lost = controller.level(), controller.noise(), controller.is_lost()
        is_climbing = self.kind != DITHER and self.steering.lateness < 0.5
        is_climbing &= explorer.may_climb()
        if not is_lost and (controller.is_holding() or (self.rest == 0 and not is_climbing)):
            return DITHER
        if self.rest >= c.OPTION_REST or (is_lost and self.kind == DITHER):
            k = choices.options.ahead(tick)
            if k == NONE:
                k = choices.options.most_due(tick, level, c.LEAST_GAP * noise, 0.0, 1.0)
            if k != NONE:
                copy(self.target, controller.centre)
                self.target[choices.variables[k]] = choices.places[k]
                choices.options.asked[k], self.rest = tick, 0
                return OPTION + k
        if not self.may_explore or (is_lost and self.rng.below(c.WINDOW) == 0):
            return DITHER
        visit = explorer.plan(tick, level, noise, is_lost, self.target)
        self.rest *= visit == NONE
        return DITHER if visit == NONE else visit
