"""The online tracker's loop: mostly dithering about the centre, and now and then a visit."""

import math
from typing import Any

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Row, Vector
from driftswarm.engine.box import Codec
from driftswarm.engine.method import UNASKED, Incumbent, Task, TicketState
from driftswarm.methods.tracker.max_step import MaxStep
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.actuator import Actuator
from driftswarm.methods.tracker.online.alternatives import NONE
from driftswarm.methods.tracker.online.choices import Choices
from driftswarm.methods.tracker.online.controller import Controller
from driftswarm.methods.tracker.online.explorer import Explorer
from driftswarm.methods.tracker.online.hazards import MOST_CONSTRAINTS
from driftswarm.methods.tracker.online.history import UNTOLD, History
from driftswarm.methods.tracker.online.planner import DITHER, OPTION, TRANSIT, Planner
from driftswarm.methods.tracker.online.probation import Probation
from driftswarm.methods.tracker.online.setbacks import ACTIONS
from driftswarm.methods.tracker.online.status import Status, activity_of
from driftswarm.methods.tracker.online.steering import Steering

# A ticket is tick * KINDS + the trial's kind.
KINDS = OPTION + c.MOST_OPTIONS * c.MOST_VARIABLES


class OnlineState(TicketState):
    max_constraints = MOST_CONSTRAINTS

    actuator: Actuator
    steering: Steering
    controller: Controller
    choices: Choices
    explorer: Explorer
    planner: Planner
    history: History
    probation: Probation
    played: Vector  # The point of the outcome that is being accepted, or of a repair.
    before: Vector  # The setting before the last.
    tick: int = 0
    answered: int = 0  # The latest tick that has an outcome.
    moved: int = 0  # The tick when the centre last changed to an alternative.
    strays: int = 0  # Trials in a row that were played far from where they were asked.
    last_reading: int = 0

    @classmethod
    def of(cls, task: Task, explore: bool | None, max_step: MaxStep) -> "OnlineState":
        dim = task.box.dim
        if dim > c.MOST_VARIABLES:
            raise ValueError(
                f"the online tracker takes at most {c.MOST_VARIABLES} variables, not {dim:,}"
            )
        actuator = Actuator.of(task, max_step)
        start = np.array(task.box.low + 0.5 if task.x0 is None else task.x0)
        for i in np.flatnonzero(actuator.is_whole).tolist():
            start[i] = actuator.cell_of(i, start[i])
        actuator.position[:] = start
        steering = Steering.of(actuator, task.rng, start)
        parts: dict[str, Any] = {
            "steering": steering,
            "controller": Controller.of(steering),
            "choices": Choices.of(actuator, start),
            "explorer": Explorer.of(actuator, task.rng, steering.centre),
        }
        may_explore = task.x0 is None if explore is None else explore
        return cls(
            **task.ticket_fields(batch_size=1) | parts,
            actuator=actuator,
            planner=Planner(**parts, rng=task.rng, may_explore=may_explore, target=start.copy()),
            history=History.of(steering.dither, start),
            probation=Probation.of(start, actuator.cells),
            played=start.copy(),
            before=start.copy(),
        )

    @kernel
    def propose(self, point: Row) -> int:
        self.heed_repair()
        self.tick += 1
        self.explorer.earn()
        copy(self.before, self.actuator.position)
        kind = self.planner.advance(self.tick)
        for i in range(self.box.dim):
            point[i] = self.actuator.in_box(i)
        return self.tick * KINDS + kind

    @kernel
    def heed_repair(self) -> None:
        for i in range(self.box.dim):
            self.played[i], self.repair[i] = self.planner.target[i] + self.repair[i], 0.0
        if self.planner.kind == DITHER:
            self.steering.rules.learn(self.planner.target, self.played)

    @kernel
    def accept(self, ticket: int, point: Row, value: float) -> None:
        measurement, played, history = self.measurement, self.played, self.history
        tick, kind = (self.tick, DITHER) if ticket == UNASKED else divmod(ticket, KINDS)
        for i in range(self.box.dim):
            played[i] = point[i]
        self.actuator.turn_towards(played, self.steering.centre)
        # The next step starts from where the plant really is, unless it has moved on since.
        self.answered = self.answered if ticket == UNASKED else max(self.answered, tick)
        if tick == self.answered == self.tick:
            copy(self.actuator.position, played if measurement.is_fresh else self.before)
        reading = measurement.value if abs(measurement.value) < c.LARGEST else math.inf
        is_next = ticket != UNASKED and tick > history.tick
        if is_next:
            history.reach(tick, self.steering.centre)
        if is_next and measurement.is_fresh:
            history.add(ticket, played, self.steering.centre)
            if history.note(reading, measurement.constraints):
                self.start_again(tick)
                return
            self.heed_dead_time()
        if history.delay() == 0 or not measurement.is_fresh:
            self.take(tick, kind, reading, measurement.constraints, max(reading, value) < math.inf)
        elif is_next:
            self.take_delayed()

    @inline
    def heed_dead_time(self) -> None:
        dead_time, lag = self.history.dead_time, self.steering.model.lag
        self.steering.belief = dead_time.belief() * self.probation.pace
        lag.estimate += c.LAG_PULL * (dead_time.likelier_share(lag.estimate) - lag.estimate)

    @kernel
    def start_again(self, tick: int) -> None:
        """Readings were put down to the wrong trials, so go back to one that really read well."""
        self.start_at(self.history.find_best(self.played))
        self.probation.renew(self.played)
        self.explorer.expect_change()
        self.steering.model.lag.forget()
        self.steering.lateness = self.tick - tick + self.history.delay()

    @kernel
    def take_delayed(self) -> None:
        history, delay = self.history, self.history.delay()
        ticket, breaches = history.tickets[history.row(delay)], history.pair(delay)
        if ticket != UNTOLD:
            copy(self.played, history.points[history.row(delay)])
            (tick, kind), reading = divmod(ticket, KINDS), history.paired[0]
            constraints = history.paired[1 : 1 + len(self.measurement.constraints)]
            self.take(tick, kind, reading, constraints, reading < math.inf and breaches == 0)

    @kernel
    def take(
        self, tick: int, kind: int, reading: float, constraints: Vector, is_usable: bool
    ) -> None:
        """Learn from the trial at `played`."""
        controller, played, probation = self.controller, self.played, self.probation
        is_proven = self.history.dead_time.is_proven()
        if tick < self.moved:
            return
        lateness = min(self.tick - tick, c.LONGEST_AGEING)
        self.steering.lateness += c.LATENESS_RATE * (lateness - self.steering.lateness)
        if kind != DITHER:
            self.accept_visit(kind, reading, is_usable)
        elif is_usable and probation.fails(controller.centre, reading, is_proven):
            controller.go_back(probation.start)
            self.moved = self.tick + 1
        elif controller.is_near(played):
            self.strays, controller.failures = 0, (controller.failures + 1) * (not is_usable)
            if controller.take(played, reading, constraints):
                self.planner.rest, self.last_reading = self.planner.rest + 1, self.evaluations
        else:
            self.strays += 1
            if self.strays >= c.WINDOW:
                self.relocate(reading)

    @kernel
    def accept_visit(self, kind: int, reading: float, is_usable: bool) -> None:
        controller, choices, explorer = self.controller, self.choices, self.explorer
        level = controller.level()
        if level == math.inf:  # Any setting that works is better than this one.
            if is_usable and kind != TRANSIT:
                self.relocate(reading)
            return
        gap, error = controller.gap(reading)
        if math.isnan(gap + error):
            return
        if not is_usable:
            gap = math.inf if kind < OPTION else c.SURPRISE * (error + 1e-6 * abs(level))
        if kind < OPTION:
            visit = NONE if kind == TRANSIT else kind
            if explorer.measure(visit, self.played, gap, error, self.tick, level):
                self.relocate(reading)
        elif choices.measure(kind - OPTION, gap, error, self.tick, level):
            k = kind - OPTION
            controller.switch(choices.variables[k], choices.places[k], choices.options.gaps[k])
            self.moved = self.tick + 1
            self.probation.begin(controller.centre)

    @kernel
    def relocate(self, reading: float) -> None:
        self.start_at(reading)
        self.probation.begin(self.played)

    @kernel
    def start_at(self, reading: float) -> None:
        """Start a new model at `played`, which reads this."""
        self.actuator.snap(self.played)
        self.controller.relocate(self.played)
        self.controller.model.level, self.last_reading = reading, self.evaluations
        self.choices.reopen(self.played)
        self.moved, self.strays, self.planner.rest = self.tick + 1, 0, 0

    @kernel
    def react(self) -> None:
        if self.controller.has_model:
            self.controller.model.loosen()
        self.explorer.expect_change()
        self.choices.reopen(self.controller.centre)
        self.planner.rest = 0

    @kernel
    def estimate(self, best: Incumbent) -> bool:
        for i in range(self.box.dim):
            best.point[i] = self.controller.centre[i]
        best.value, best.evaluation = self.controller.model.level, self.last_reading
        return bool(best.value < math.inf)

    def action_probabilities(self) -> dict[str, float]:
        return self.steering.setbacks.automaton.mean_probabilities(ACTIONS)

    def status(self, codec: Codec) -> Status:
        steering, drift = self.steering, np.zeros(len(codec.low))
        drift[codec.free] = steering.velocity * list(map(codec.slope, codec.free, steering.centre))
        activity = activity_of(self.controller, self.planner.is_away)
        return Status(activity, steering.model.noise, tuple(drift.tolist()), self.history.delay())
